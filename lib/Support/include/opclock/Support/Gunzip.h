#ifndef OPCLOCK_SUPPORT_GUNZIP_H
#define OPCLOCK_SUPPORT_GUNZIP_H

#include <memory>
#include <span>
#include <string_view>

struct z_stream_s;

namespace opclock {

/// Unpacks gzip data piece by piece. The data may hold several members, and
/// zeros may follow each, as a tape or a block device pads them.
class Gunzip {
public:
  struct Step {
    size_t usedBytes = 0;
    size_t madeBytes = 0;
    /// Why the data can't be unpacked, or empty.
    std::string_view damage;
  };

  Gunzip();
  ~Gunzip();

  /// Unpacks some of `packed`. Neither it nor `into` may be empty.
  Step step(std::string_view packed, std::span<char> into);
  /// Whether the data may end here.
  bool isBetweenMembers() const { return betweenMembers; }

private:
  std::unique_ptr<z_stream_s> stream;
  bool betweenMembers = false;
};

} // namespace opclock

#endif
