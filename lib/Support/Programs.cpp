#include "opclock/Support/Programs.h"

#include <algorithm>
#include <sys/stat.h>
#include <unistd.h>

namespace opclock {

bool isProgram(const std::string &path) {
  struct stat status = {};
  return ::stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
         ::access(path.c_str(), X_OK) == 0;
}

std::optional<std::string> findOnPath(const std::string &name,
                                      const std::string &folders) {
  for (size_t start = 0, end = 0; start <= folders.size(); start = end + 1) {
    end = std::min(folders.find(':', start), folders.size());
    std::string path =
        (end == start ? "." : folders.substr(start, end - start)) + "/" + name;
    if (isProgram(path))
      return path;
  }
  return std::nullopt;
}

std::vector<char *> pointersTo(const std::vector<std::string> &words) {
  std::vector<char *> pointers(words.size() + 1);
  for (size_t i = 0; i < words.size(); ++i)
    pointers[i] = const_cast<char *>(words[i].c_str());
  return pointers;
}

} // namespace opclock
