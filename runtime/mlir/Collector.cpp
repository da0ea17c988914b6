#include "Collector.h"

#include "JsonReader.h"
#include "opclock/Runtime/Fail.h"

#include <cstring>
#include <map>

namespace opclock::rt {

static std::array<uint32_t, 3> narrow(const char *what,
                                      const std::array<int64_t, 3> &sizes) {
  std::array<uint32_t, 3> result = {};
  for (size_t axis = 0; axis < 3; ++axis) {
    if (sizes[axis] < 1 || sizes[axis] > INT32_MAX)
      fail("cannot launch a {} of {}x{}x{}: each size must be from 1 to {}",
           what, sizes[0], sizes[1], sizes[2], INT32_MAX);
    result[axis] = sizes[axis];
  }
  return result;
}

LaunchShape makeLaunchShape(const std::array<int64_t, 3> &grid,
                            const std::array<int64_t, 3> &block) {
  return {.grid = narrow("grid", grid), .block = narrow("block", block)};
}

Collector::Kernel &Collector::add(const char *manifestJson) {
  const std::string origin = "a probed kernel's manifest";
  Kernel kernel{.json = manifestJson};
  kernel.manifest = parseManifest(kernel.json, origin);
  JsonReader::open(kernel.json, origin, "manifest")
      .get("module", kernel.module);
  // At exit the driver's compiler, which this needs, may have shut down.
  if (kernels.empty())
    calibration = backend->calibrate();
  kernel.buffer = backend->allocate(kernel.manifest);
  return kernels.emplace_back(std::move(kernel));
}

void *Collector::launch(const char *manifestJson, const LaunchShape &shape) {
  if (!manifestJson)
    fail("opclockLaunchBuffer was given no manifest");
  const std::scoped_lock lock(mutex);
  Kernel *&kernel = byAddress[manifestJson];
  // A JIT may put new code where it has freed old.
  if (!kernel || std::strcmp(kernel->json.c_str(), manifestJson) != 0)
    kernel = &add(manifestJson);
  if (kernel->launches++ != 0)
    kernel->shapesDiffer |= shape.grid != kernel->latest.grid ||
                            shape.block != kernel->latest.block;
  kernel->latest = shape;
  return kernel->buffer;
}

KernelProfile Collector::collect(const Kernel &kernel) {
  KernelProfile result =
      decode(kernel.manifest, backend->read(kernel.manifest, kernel.buffer),
             calibration);
  result.grid = kernel.latest.grid;
  result.block = kernel.latest.block;
  result.launches = kernel.launches;
  if (kernel.shapesDiffer)
    result.schedule = "Launched with several shapes. Sums cover them all; the "
                      "grid, block and time are of the latest.";
  return result;
}

Profile Collector::collect(const CostOf &costOf) {
  const std::scoped_lock lock(mutex);
  Profile profile{.device = backend->info(),
                  .toolchain = "MLIR, probed by opclock " OPCLOCK_VERSION,
                  .calibration = calibration};
  if (kernels.empty())
    return profile;
  backend->synchronize();

  // Outlining gives all of a function's kernels one name, in several modules.
  std::map<std::string, int> bareNames, fullNames;
  for (const Kernel &kernel : kernels)
    ++bareNames[kernel.manifest.kernel];
  for (const Kernel &kernel : kernels) {
    KernelProfile &result = profile.kernels.emplace_back(collect(kernel));
    if (bareNames[result.name] > 1 && !kernel.module.empty())
      result.name.insert(0, kernel.module + "::");
    if (const int copy = ++fullNames[result.name]; copy > 1)
      result.name += fmt::format(" #{}", copy);
    if (costOf)
      result.probed = costOf(kernel.buffer);
  }
  return profile;
}

} // namespace opclock::rt
