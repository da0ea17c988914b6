#include "ProbeTuner.h"

#include "Emit/CudaEmitter.h"
#include "opclock/Binary/Cubin.h"
#include "opclock/Dialect/Opclock/Ops.h"

using namespace mlir;
using namespace opclock;
using namespace opclock::fuser;

static constexpr int kMaxExtraRegisters = 8;
/// A large GPU's SMs. A grid that fills them this many times over is sampled.
static constexpr double kAssumedSms = 132;
static constexpr double kManyWaves = 3;
/// Blocks that still record then, at the least.
static constexpr double kMinRecordingBlocks = 4 * kAssumedSms;

static double product(const std::array<uint32_t, 3> &sizes) {
  return static_cast<double>(sizes[0]) * sizes[1] * sizes[2];
}

ProbeTuner::ProbeTuner(const rt::Kernel &kernel, Operation *function,
                       unsigned sample)
    : kernel(kernel) {
  if (kernel.cooperative)
    this->sample = 1;
  else if (sample != 0)
    this->sample = sample;
  else if (!function->hasAttr(kSampleAttr))
    this->sample = defaultSample();
  tries = {{kMaxExtraRegisters, 0}, {0, blocksPerSm(kernel.plain)}};
  if (int fewer = blocksPerSm(kernel.plain, kMaxExtraRegisters);
      fewer != tries.back().minBlocks)
    tries.push_back({0, fewer});
}

/// 0 if it isn't known.
int ProbeTuner::blocksPerSm(const rt::KernelImage &image,
                            int extraRegisters) const {
  binary::Cubin cubin = binary::parseCubin(image.cubin, kernel.name);
  cubin.kernels.front().registers += extraRegisters;
  return binary::blocksPerSm(cubin.sm, cubin.kernels.front(),
                             static_cast<int>(product(kernel.block)))
      .value_or(0);
}

/// A prime, so that the recording blocks fall on all SMs and all parts of rows.
unsigned ProbeTuner::defaultSample() const {
  double blocks = product(kernel.grid);
  if (blocks >=
      kManyWaves * kAssumedSms * std::max(blocksPerSm(kernel.plain), 1))
    for (unsigned every : {31, 13, 7, 5})
      if (blocks / every >= kMinRecordingBlocks)
        return every;
  return 1;
}

void ProbeTuner::apply(Operation *function) const {
  Builder b(function);
  if (sample)
    function->setAttr(kSampleAttr, b.getI64IntegerAttr(*sample));
  if (!function->hasAttr(kSumRegistersAttr))
    function->setAttr(kSumRegistersAttr,
                      b.getI64IntegerAttr(tries[current].sumRegisters));
  if (!function->hasAttr(kMinBlocksAttr) && tries[current].minBlocks > 0)
    function->setAttr(kMinBlocksAttr,
                      b.getI64IntegerAttr(tries[current].minBlocks));
}

bool ProbeTuner::wantsAnotherTry(const rt::KernelImage &image) {
  if (done)
    return false;
  // A spill distorts more than lost occupancy, but a cooperative grid must fit.
  int lostBlocks = std::max(blocksPerSm(kernel.plain) - blocksPerSm(image), 0);
  losses.push_back(
      {kernel.cooperative ? lostBlocks : 0,
       std::max(image.spillBytes - kernel.plain.spillBytes, 0), lostBlocks,
       std::max(image.registers - kernel.plain.registers - kMaxExtraRegisters,
                0)});
  size_t tried = current;
  done = losses.back() == Loss{} || losses.size() == tries.size();
  current = done ? llvm::min_element(losses) - losses.begin() : losses.size();
  return current != tried;
}
