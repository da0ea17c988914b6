#include "Process.h"

#include "opclock/Report/Table.h"
#include "opclock/Runtime/Files.h"

#include <cstdio>
#include <cstdlib>
#include <cxxabi.h>
#include <filesystem>
#include <mutex>
#include <new>
#include <thread>
#include <unistd.h>

namespace opclock::rt {
namespace {

struct Report {
  std::function<Profile()> collect;
  std::string path;
  pid_t process = ::getpid();

  void write() const {
    Profile profile = collect();
    if (profile.kernels.empty()) {
      if (!path.empty())
        std::fputs("opclock: warning: no probed kernel ran, so OPCLOCK_PROFILE "
                   "was not written; is opclock-profile in the pipeline?\n",
                   stderr);
      return;
    }
    std::fflush(stdout);
    std::fputs(report::renderTable(profile, terminalOf(stderr)).c_str(),
               stderr);
    if (!path.empty())
      writeFile(path, toJson(profile));
  }
};

void finish(void *argument) {
  const std::unique_ptr<Report> report(static_cast<Report *>(argument));
  // A forked child can't use its parent's device.
  if (::getpid() != report->process)
    return;
  // Drivers keep thread-local objects, and this thread's are destroyed by now.
  orExit(
      [&] { std::thread([&] { orExit([&] { report->write(); }); }).join(); });
}

} // namespace

void exitWithError(const char *message) {
  // After a fault all threads fail, and one message is enough.
  static std::mutex first;
  first.lock();
  std::fflush(nullptr);
  std::fprintf(stderr, "opclock: error: %s\n", message);
  // Exit handlers would call the failed driver, or wait for this thread.
  std::_Exit(1);
}

void reportAtExit(std::function<Profile()> collect) {
  auto report = std::make_unique<Report>(Report{std::move(collect)});
  // The program may change its folder later.
  if (const char *path = std::getenv("OPCLOCK_PROFILE"); path && *path)
    report->path = std::filesystem::absolute(path);
  if (abi::__cxa_atexit(finish, report.release(), nullptr) != 0)
    throw std::bad_alloc();
}

} // namespace opclock::rt
