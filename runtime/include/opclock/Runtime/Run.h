#ifndef OPCLOCK_RUNTIME_RUN_H
#define OPCLOCK_RUNTIME_RUN_H

#include "opclock/Runtime/Bundle.h"
#include "opclock/Runtime/Device.h"

namespace opclock::rt {

inline constexpr int MaxRepeats = 100000;

struct RunOptions {
  ProbeMode probes = ProbeMode::None;
  /// Timed launches of each kernel. 0 takes 1 on the simulator, and on a GPU
  /// enough for a stable median.
  int repeats = 0;
  /// Run the kernels for a while before timing them, and choose `repeats` from
  /// that. By default a GPU does, and the simulator doesn't.
  std::optional<bool> warmUp;
};

struct KernelTime {
  std::string name;
  /// The plain kernel's median for one launch.
  double timeUs = 0;
};

struct RunResult {
  std::vector<Tensor> outputs;
  /// One for each kernel.
  std::vector<KernelTime> times;
  /// Absent without probes.
  std::optional<Profile> profile;
};

std::vector<TensorType> inputTypes(const Bundle &bundle);

/// Throws unless the tensors fit the device's free memory, and their copies the
/// host's. The error names the largest and its location. Call it before making
/// any inputs.
void checkFits(const Device &device, const Bundle &bundle);
void checkFits(const Device &device, const std::vector<DeviceTensor> &tensors);

/// Runs the plain kernels for outputs and times, then any probed ones, and
/// throws if their outputs differ in any bit. Move `inputs` in: each is freed
/// once it is on the device.
RunResult run(const Device &device, const Bundle &bundle,
              std::vector<Tensor> inputs, const RunOptions &options = {});

} // namespace opclock::rt

#endif
