#include "opclock/Runtime/Run.h"

#include "Fail.h"
#include "opclock/Runtime/Calibrate.h"
#include "opclock/Runtime/Driver.h"
#include "opclock/Runtime/KernelProfiler.h"
#include "opclock/Runtime/Timing.h"

#include <algorithm>
#include <cstring>

namespace opclock::rt {
namespace {

/// NaN in every float type, and no valid `Bool`.
constexpr uint8_t Poison = 0xff;
/// Tensors are revisited a piece at a time, to hold no second copy.
constexpr size_t PieceBytes = 1 << 20;

LaunchShape shapeOf(const Kernel &kernel) {
  return {kernel.grid, kernel.block, kernel.cooperative};
}

const KernelImage &imageFor(const Kernel &kernel, ProbeMode mode) {
  if (mode == ProbeMode::Ops && kernel.opProbes)
    return *kernel.opProbes;
  if (mode == ProbeMode::Grid && kernel.gridProbes)
    return *kernel.gridProbes;
  return kernel.plain;
}

void checkInputs(const Bundle &bundle, const std::vector<Tensor> &inputs) {
  if (inputs.size() != bundle.inputs.size())
    fail("{} takes {} inputs, but got {}", quote(bundle.name),
         bundle.inputs.size(), inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    const DeviceTensor &tensor = bundle.tensors[bundle.inputs[i]];
    if (inputs[i].type != tensor.type ||
        std::ssize(inputs[i].data) != byteSize(tensor.type))
      fail("{}input {} of {}: expected {}, got {} in {} bytes",
           prefix(tensor.location), i, quote(bundle.name),
           toString(tensor.type), toString(inputs[i].type),
           inputs[i].data.size());
  }
}

/// A bundle's tensors on the device.
class Workspace {
public:
  Workspace(const Device &device, const Stream &stream, const Bundle &bundle,
            std::vector<Tensor> inputs)
      : stream(stream), bundle(bundle) {
    for (const DeviceTensor &tensor : bundle.tensors) {
      Memory &added = memory.emplace_back(device, byteSize(tensor.type),
                                          "tensor " + quote(tensor.name));
      if (tensor.storage == Storage::Constant)
        added.upload(stream, tensor.data);
      else if (tensor.storage == Storage::Zeroed)
        added.fill(stream, 0);
    }
    for (size_t i = 0; i < inputs.size(); ++i) {
      Tensor input = std::move(inputs[i]);
      memory[bundle.inputs[i]].upload(stream, input.data);
    }
  }

  std::vector<uint64_t> arguments(const Kernel &kernel) const {
    std::vector<uint64_t> pointers;
    pointers.reserve(kernel.arguments.size() + 1);
    for (int position : kernel.arguments)
      pointers.push_back(memory[position].pointer());
    return pointers;
  }

  /// So that what an earlier launch left can't pass for a result.
  void poisonScratch() {
    for (size_t i = 0; i < memory.size(); ++i)
      if (bundle.tensors[i].storage == Storage::Scratch)
        memory[i].fill(stream, Poison);
  }

  /// Leaves inputs and constants as far from the SMs as they were at first.
  /// Without a warm-up, the kernels that run second would find them cached.
  void uploadAgain() {
    std::vector<std::byte> buffer(PieceBytes);
    for (size_t i = 0; i < memory.size(); ++i) {
      Storage storage = bundle.tensors[i].storage;
      if (storage != Storage::Input && storage != Storage::Constant)
        continue;
      for (size_t at = 0; at < memory[i].size(); at += PieceBytes) {
        std::span piece(buffer.data(),
                        std::min(PieceBytes, memory[i].size() - at));
        memory[i].download(stream, piece, at);
        memory[i].upload(stream, piece, at);
      }
    }
  }

  void checkFaults() const {
    if (!bundle.faultTensor)
      return;
    uint32_t word = 0;
    memory[*bundle.faultTensor].download(
        stream, std::as_writable_bytes(std::span(&word, 1)));
    if (word > bundle.faults.size())
      fail("a kernel of {} failed check {}, but it has {} checks",
           quote(bundle.name), word - 1, bundle.faults.size());
    if (word != 0)
      throw Error(bundle.faults[word - 1]);
  }

  std::vector<Tensor> outputs() const {
    std::vector<Tensor> tensors;
    for (int position : bundle.outputs) {
      tensors.push_back({bundle.tensors[position].type,
                         std::vector<std::byte>(memory[position].size())});
      memory[position].download(stream, tensors.back().data);
    }
    return tensors;
  }

  void requireSameBits(const std::vector<Tensor> &plain) const {
    std::vector<std::byte> buffer(PieceBytes);
    for (size_t i = 0; i < plain.size(); ++i) {
      const std::vector<std::byte> &expected = plain[i].data;
      for (size_t at = 0; at < expected.size(); at += buffer.size()) {
        std::span got(buffer.data(),
                      std::min(buffer.size(), expected.size() - at));
        memory[bundle.outputs[i]].download(stream, got, at);
        if (std::memcmp(got.data(), &expected[at], got.size()) == 0)
          continue;
        size_t same =
            std::mismatch(got.begin(), got.end(), &expected[at]).first -
            got.begin();
        const DeviceTensor &tensor = bundle.tensors[bundle.outputs[i]];
        fail("{}output {} ({}) differs between the plain and the probed "
             "kernels, first at element {}",
             prefix(tensor.location), i, quote(tensor.name),
             (at + same) / byteWidth(tensor.type.dtype));
      }
    }
  }

private:
  const Stream &stream;
  const Bundle &bundle;
  std::vector<Memory> memory;
};

/// One form of a kernel, ready to launch.
struct LoadedKernel {
  LoadedKernel(const Device &device, const Kernel &kernel,
               const KernelImage &image, std::vector<uint64_t> arguments)
      : module(device, image.cubin, image.ptx, "kernel " + quote(kernel.name)),
        function(module.function(kernel.name)), shape(shapeOf(kernel)),
        arguments(std::move(arguments)),
        action(fmt::format("run kernel {}{}", quote(kernel.name),
                           image.manifest ? " with probes" : "")) {
    // A driver that compiled the PTX itself may have used other registers.
    int registers = device.info().simulated
                        ? image.registers
                        : function.attribute(CU_FUNC_ATTRIBUTE_NUM_REGS);
    if (registers > 0)
      cost.registers = registers;
    cost.spillBytes = image.spillBytes;
    cost.sharedBytes = image.sharedBytes;
    cost.blocksPerSm = function.blocksPerSm(shape);
    uint32_t threads = shape.block[0] * shape.block[1] * shape.block[2];
    cost.warpsPerSm = cost.blocksPerSm * static_cast<int>((threads + 31) / 32);
  }

  Module module;
  Function function;
  LaunchShape shape;
  std::vector<uint64_t> arguments;
  std::string action;
  std::optional<KernelProfiler> profiler;
  KernelCost cost;
};

using Program = std::vector<LoadedKernel>;

class Runner {
public:
  Runner(const Device &device, const Bundle &bundle, std::vector<Tensor> inputs,
         const RunOptions &options)
      : device(device), bundle(bundle), options(options),
        warmUp(options.warmUp.value_or(!device.info().simulated)),
        stream(device), workspace(device, stream, bundle, std::move(inputs)) {}

  RunResult run() {
    Program plain = load(ProbeMode::None);
    TimingPlan plan = choosePlan(plain);
    measure(plain, plan);
    // Now, while the clock is as the kernels left it.
    if (options.probes != ProbeMode::None)
      calibration = calibrate(device);

    RunResult result;
    result.outputs = workspace.outputs();
    for (size_t i = 0; i < plain.size(); ++i)
      result.times.push_back(
          {bundle.kernels[i].name, plain[i].cost.timeUs.value_or(0)});
    if (options.probes == ProbeMode::None)
      return result;

    Program probed = load(options.probes);
    if (std::ranges::any_of(probed, [](const LoadedKernel &kernel) {
          return kernel.profiler.has_value();
        })) {
      if (!warmUp)
        workspace.uploadAgain();
      measure(probed, plan);
      workspace.requireSameBits(result.outputs);
    }
    Profile profile{bundle.name,    device.info(), bundle.toolchain,
                    options.probes, calibration,   {},
                    bundle.source};
    for (size_t i = 0; i < plain.size(); ++i)
      profile.kernels.push_back(describe(i, plain[i], probed[i], plan));
    result.profile = std::move(profile);
    return result;
  }

private:
  Program load(ProbeMode mode) const {
    Program program;
    for (const Kernel &kernel : bundle.kernels) {
      const KernelImage &image = imageFor(kernel, mode);
      LoadedKernel &loaded = program.emplace_back(device, kernel, image,
                                                  workspace.arguments(kernel));
      if (image.manifest)
        loaded.arguments.push_back(
            loaded.profiler.emplace(device, *image.manifest, calibration)
                .pointer());
    }
    return program;
  }

  std::vector<TimeStatistics> time(const Program &program,
                                   const TimingPlan &plan) {
    std::vector<TimedStep> steps;
    for (const LoadedKernel &kernel : program)
      steps.push_back({kernel.action, [&kernel](StreamRef on) {
                         kernel.function.launch(on, kernel.shape,
                                                kernel.arguments);
                       }});
    return timeSteps(device, stream, steps, plan,
                     [&] { workspace.poisonScratch(); });
  }

  TimingPlan choosePlan(const Program &program) {
    if (options.repeats > 0 || !warmUp)
      return planRepeats(program.size(), std::max(options.repeats, 1));
    // Single launches overstate a short kernel, so estimate again in batches.
    auto refine = [&](const TimingPlan &plan) {
      std::vector<double> estimates;
      for (const TimeStatistics &times : time(program, plan))
        estimates.push_back(times.median);
      return planFromEstimates(estimates);
    };
    return refine({refine(planRepeats(program.size(), 3)).front()});
  }

  void measure(Program &program, const TimingPlan &plan) {
    if (warmUp) {
      time(program, {plan.front()});
      for (LoadedKernel &kernel : program)
        if (kernel.profiler)
          kernel.profiler->reset(stream);
    }
    std::vector<TimeStatistics> times = time(program, plan);
    workspace.checkFaults();
    for (size_t i = 0; i < program.size(); ++i) {
      program[i].cost.timeUs = times[i].median;
      program[i].cost.repeats = times[i];
    }
  }

  KernelProfile describe(size_t index, const LoadedKernel &plain,
                         const LoadedKernel &probed,
                         const TimingPlan &plan) const {
    const Kernel &kernel = bundle.kernels[index];
    KernelProfile profile;
    if (probed.profiler) {
      profile = probed.profiler->collect(stream);
      profile.probed = probed.cost;
    }
    profile.name = kernel.name;
    profile.schedule = kernel.schedule;
    for (int position : kernel.arguments) {
      const DeviceTensor &tensor = bundle.tensors[position];
      profile.shapes.push_back({tensor.name, toString(tensor.type)});
    }
    profile.grid = kernel.grid;
    profile.block = kernel.block;
    profile.cooperative = kernel.cooperative;
    for (const std::vector<int> &pass : plan)
      profile.launches += pass[index];
    profile.plain = plain.cost;
    const KernelImage &image = imageFor(kernel, options.probes);
    profile.code = {image.source, image.ptx,
                    image.manifest ? image.manifest->lines
                                   : std::vector<SourceLines>()};
    return profile;
  }

  const Device &device;
  const Bundle &bundle;
  const RunOptions &options;
  bool warmUp;
  Stream stream;
  Workspace workspace;
  Calibration calibration;
};

} // namespace

std::vector<TensorType> inputTypes(const Bundle &bundle) {
  std::vector<TensorType> types;
  types.reserve(bundle.inputs.size());
  for (int position : bundle.inputs)
    types.push_back(bundle.tensors.at(position).type);
  return types;
}

RunResult run(const Device &device, const Bundle &bundle,
              std::vector<Tensor> inputs, const RunOptions &options) {
  if (options.repeats < 0 || options.repeats > MaxRepeats)
    fail("cannot repeat a kernel {} times; the limit is {}", options.repeats,
         MaxRepeats);
  validate(bundle);
  checkFits(device, bundle);
  checkInputs(bundle, inputs);
  return Runner(device, bundle, std::move(inputs), options).run();
}

} // namespace opclock::rt
