#ifndef OPCLOCK_RUNTIME_LIB_INPUTFILE_H
#define OPCLOCK_RUNTIME_LIB_INPUTFILE_H

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>

namespace opclock::rt {

/// A file or pipe that is read once, from the start.
class InputFile {
public:
  explicit InputFile(const std::string &path);
  ~InputFile();
  InputFile(const InputFile &) = delete;
  InputFile &operator=(const InputFile &) = delete;

  /// None for a pipe or device.
  std::optional<uint64_t> size() const { return fileSize; }

  /// The next `count` bytes, or fewer at the end. Memory follows what is there,
  /// so `count` may come from an unchecked header.
  template <typename Bytes = std::string>
  Bytes read(uint64_t count) {
    Bytes bytes;
    // One byte more than the file holds finds its end without growing again.
    uint64_t step = fileSize.value_or(0) + 1;
    for (size_t used = 0; used < count; step = std::max<uint64_t>(used, 4096)) {
      bytes.resize(used + std::min(step, count - used));
      used += readInto(bytes.data() + used, bytes.size() - used);
      if (used < bytes.size()) {
        bytes.resize(used);
        break;
      }
    }
    return bytes;
  }

  /// Returns how many bytes it read, which is `count` unless the file ends.
  size_t readInto(void *to, size_t count);

private:
  std::string path;
  int descriptor;
  std::optional<uint64_t> fileSize;
};

} // namespace opclock::rt

#endif
