#include "LaunchTimer.h"

#include "opclock/Runtime/Driver.h"

#include <algorithm>

namespace opclock::rt {

static bool same(const LaunchShape &a, const LaunchShape &b) {
  return a.grid == b.grid && a.block == b.block &&
         a.dynamicSharedBytes == b.dynamicSharedBytes;
}

static KernelCost resourcesOf(const Device &device, CUfunction function,
                              const LaunchShape &shape) {
  const ContextGuard cuda(device);
  auto attribute = [&](CUfunction_attribute which) {
    int value = 0;
    cuda->check(cuda->funcGetAttribute(&value, which, function),
                "read a kernel's attributes");
    return value;
  };
  KernelCost cost;
  // The simulator gives 0, as it has no ptxas to ask.
  if (const int registers = attribute(CU_FUNC_ATTRIBUTE_NUM_REGS)) {
    cost.registers = registers;
    cost.spillBytes = attribute(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES);
  }
  cost.sharedBytes = attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES) +
                     static_cast<int>(shape.dynamicSharedBytes);
  const auto threads =
      static_cast<int>(shape.block[0] * shape.block[1] * shape.block[2]);
  cuda->check(cuda->maxActiveBlocksPerSm(&cost.blocksPerSm, function, threads,
                                         shape.dynamicSharedBytes),
              "find a kernel's occupancy");
  cost.warpsPerSm = cost.blocksPerSm * ((threads + 31) / 32);
  return cost;
}

void LaunchTimer::time(CUfunction function, const LaunchShape &shape,
                       StreamRef stream, const std::function<void()> &launch) {
  const std::scoped_lock lock(mutex);
  if (samples.size() < KeptLaunches)
    samples.push_back({Event(device), Event(device)});
  Sample &sample = samples[launches % KeptLaunches];
  sample.shape = shape;
  sample.start.record(stream);
  launch();
  sample.stop.record(stream);
  if (launches++ == 0 || !same(shape, latest))
    resources = resourcesOf(device, function, shape);
  latest = shape;
}

KernelCost LaunchTimer::cost() {
  const std::scoped_lock lock(mutex);
  std::vector<double> times;
  for (const Sample &sample : samples)
    if (same(sample.shape, latest))
      times.push_back(sample.stop.microsecondsSince(sample.start));
  KernelCost result = resources;
  std::ranges::sort(times);
  // Of two in the middle, the longer may be the first launch, with cold caches.
  if (!times.empty())
    result.timeUs = times[(times.size() - 1) / 2];
  return result;
}

} // namespace opclock::rt
