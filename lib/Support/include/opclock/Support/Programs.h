// What starting another program takes.
#ifndef OPCLOCK_SUPPORT_PROGRAMS_H
#define OPCLOCK_SUPPORT_PROGRAMS_H

#include <optional>
#include <string>
#include <vector>

namespace opclock {

/// Whether `path` is a file that this process may run.
bool isProgram(const std::string &path);

/// Looks in `folders`, which is written as $PATH is.
std::optional<std::string> findOnPath(const std::string &name,
                                      const std::string &folders);

/// An argument list for `posix_spawn`. It points into `words`.
std::vector<char *> pointersTo(const std::vector<std::string> &words);

} // namespace opclock

#endif
