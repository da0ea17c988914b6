#ifndef OPCLOCK_RUNTIME_MLIR_LAUNCHTIMER_H
#define OPCLOCK_RUNTIME_MLIR_LAUNCHTIMER_H

#include "opclock/Runtime/Resources.h"

#include <mutex>

namespace opclock::rt {

/// Times a kernel's latest launches with events, and never waits until asked
/// for the result. Any thread may use it.
class LaunchTimer {
public:
  explicit LaunchTimer(const Device &device) : device(device) {}

  /// `launch` puts `function` on `stream`.
  void time(CUfunc_st *function, const LaunchShape &shape, StreamRef stream,
            const std::function<void()> &launch);
  /// The time is the median of the kept launches that had the latest shape.
  /// The function need not exist any more.
  KernelCost cost();

private:
  static constexpr size_t KeptLaunches = 32;
  struct Sample {
    Event start, stop;
    LaunchShape shape;
  };

  const Device &device;
  std::mutex mutex;
  /// A ring.
  std::vector<Sample> samples;
  uint64_t launches = 0;
  LaunchShape latest;
  KernelCost resources;
};

} // namespace opclock::rt

#endif
