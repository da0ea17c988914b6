#ifndef OPCLOCK_RUNTIME_MLIR_COLLECTOR_H
#define OPCLOCK_RUNTIME_MLIR_COLLECTOR_H

#include "Backend.h"
#include "opclock/Runtime/Resources.h"

#include <deque>
#include <mutex>
#include <unordered_map>

namespace opclock::rt {

/// Checks that the sizes, which MLIR passes as `index`, are fit for a launch.
LaunchShape makeLaunchShape(const std::array<int64_t, 3> &grid,
                            const std::array<int64_t, 3> &block);

/// Keeps a buffer for each probed kernel of a program. It copies all that it is
/// given, as JIT-compiled code and its constants are gone before the end.
/// Any thread may use it.
class Collector {
public:
  explicit Collector(std::unique_ptr<Backend> backend)
      : backend(std::move(backend)) {}

  /// Counts a launch, and returns its buffer. The manifest's address tells
  /// kernels apart. Only a kernel's first launch calls the driver.
  void *launch(const char *manifestJson, const LaunchShape &shape);

  /// What the kernel with this buffer takes, if that is known.
  using CostOf = std::function<std::optional<KernelCost>(void *buffer)>;
  /// Waits for the device. Kernels are in the order of their first launches.
  Profile collect(const CostOf &costOf);

private:
  struct Kernel {
    std::string json;
    Manifest manifest;
    std::string module;
    void *buffer = nullptr;
    uint64_t launches = 0;
    LaunchShape latest;
    bool shapesDiffer = false;
  };

  Kernel &add(const char *manifestJson);
  KernelProfile collect(const Kernel &kernel);

  std::mutex mutex;
  std::unique_ptr<Backend> backend;
  Calibration calibration;
  std::deque<Kernel> kernels;
  std::unordered_map<const char *, Kernel *> byAddress;
};

} // namespace opclock::rt

#endif
