// The host memory behind an allocation.
#ifndef OPCLOCK_SIM_PAGES_H
#define OPCLOCK_SIM_PAGES_H

#include <cstddef>
#include <cstdint>

namespace opclock::sim {

/// Repeats the four bytes of `pattern` over a range.
void fillBytes(std::byte *bytes, size_t size, uint32_t pattern);

/// In a large allocation, the pages that a fill covers all share one copy of
/// its pattern, and zeros that are copied in take no page at all. So a tensor
/// of many gigabytes costs only what kernels and other copies write to it.
class Pages {
public:
  /// Aligned to 256 bytes, with unspecified contents.
  explicit Pages(size_t size);
  ~Pages();
  Pages(const Pages &) = delete;
  Pages &operator=(const Pages &) = delete;

  std::byte *data() const { return bytes; }
  /// `at` must be a multiple of the pattern's period.
  void fill(std::byte *at, size_t count, uint32_t pattern) const;
  void copyIn(std::byte *at, const std::byte *from, size_t count) const;

private:
  bool isMapped() const;

  std::byte *bytes;
  size_t size;
};

} // namespace opclock::sim

#endif
