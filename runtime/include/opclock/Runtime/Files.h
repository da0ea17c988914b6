#ifndef OPCLOCK_RUNTIME_FILES_H
#define OPCLOCK_RUNTIME_FILES_H

#include <initializer_list>
#include <string>
#include <string_view>

namespace opclock::rt {

/// All of a file or pipe. Throws an `Error` that names `path`.
std::string readFile(const std::string &path);

/// Replaces `path` in one step, so that a failure leaves what was there. A
/// symbolic link is followed; a pipe, terminal or /dev/stdout is written in
/// place. Throws an `Error` that names `path`.
void writeFile(const std::string &path, std::string_view bytes);
/// The same for contents that are too big to join first.
void writeFileParts(const std::string &path,
                    std::initializer_list<std::string_view> parts);

} // namespace opclock::rt

#endif
