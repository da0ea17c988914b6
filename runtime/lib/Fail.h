#ifndef OPCLOCK_RUNTIME_LIB_FAIL_H
#define OPCLOCK_RUNTIME_LIB_FAIL_H

#include "opclock/Runtime/Error.h"

#include <fmt/core.h>

namespace opclock::rt {

template <typename... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args &&...args) {
  throw Error(fmt::format(format, std::forward<Args>(args)...));
}

/// "location: ", or nothing if the location is unknown.
inline std::string prefix(const std::string &location) {
  return location.empty() ? "" : location + ": ";
}

/// Text from a file, made fit for a message: quoted, short, and with control
/// characters escaped.
inline std::string quote(std::string_view text) {
  constexpr size_t Longest = 80;
  std::string result = "'";
  for (char c : text.substr(0, Longest)) {
    auto byte = static_cast<unsigned char>(c);
    result += byte < 0x20 || byte == 0x7f ? fmt::format("\\x{:02x}", byte)
                                          : std::string(1, c);
  }
  return result + (text.size() > Longest ? "...'" : "'");
}

} // namespace opclock::rt

#endif
