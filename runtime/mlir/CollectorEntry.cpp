// libopclock_collector.so: profiles kernels that another runtime launches.
#include "Collector.h"
#include "Process.h"

#include <cstdlib>
#include <dlfcn.h>

using namespace opclock::rt;

static std::unique_ptr<Backend> chooseBackend() {
  const char *wanted = std::getenv("OPCLOCK_DEVICE");
  if (wanted && std::string_view(wanted) == "hip")
    return makeHipBackend();
  DeviceChoice choice = deviceChoiceFromEnvironment();
  // The buffer must be where the kernel runs, so auto is never the simulator.
  if (choice.kind == DeviceChoice::Kind::Auto) {
    if (hipIsLoaded() && !::dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD))
      return makeHipBackend();
    choice.kind = DeviceChoice::Kind::Cuda;
  }
  return makeCudaBackend(std::make_shared<Device>(choice));
}

/// Never destroyed: the program's own destructors may still launch kernels.
static Collector &collector() {
  static Collector *const Instance = [] {
    auto *made = new Collector(chooseBackend());
    reportAtExit([made] { return made->collect(nullptr); });
    return made;
  }();
  return *Instance;
}

OPCLOCK_ENTRY void *opclockLaunchBuffer(const char *manifestJson, int64_t gridX,
                                        int64_t gridY, int64_t gridZ,
                                        int64_t blockX, int64_t blockY,
                                        int64_t blockZ) {
  return orExit([&] {
    return collector().launch(
        manifestJson,
        makeLaunchShape({gridX, gridY, gridZ}, {blockX, blockY, blockZ}));
  });
}
