#include "Counters.h"
#include "InlineCallees.h"
#include "KernelBody.h"
#include "PlaceReads.h"
#include "opclock/Dialect/Opclock/Passes.h"
#include "opclock/buffer.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace opclock {
#define GEN_PASS_DEF_OPCLOCKINSTRUMENT
#include "opclock/Dialect/Opclock/Passes.h.inc"
} // namespace opclock

using namespace mlir;
using namespace opclock;

namespace {

/// The sampling test multiplies two remainders in 32 bits.
constexpr unsigned kMaxSample = 32768;

struct Kernel {
  gpu::GPUFuncOp function;
  SmallVector<gpu::LaunchFuncOp> launches;
};

/// Whether the first `axes` sizes of the kernel's blocks are known to multiply
/// to whole warps.
bool hasWholeWarps(Kernel &kernel, size_t axes) {
  auto whole = [&](auto sizes) {
    int64_t threads = 1;
    for (size_t axis = 0; axis < axes; ++axis)
      threads = threads * (sizes[axis] % kWarpSize) % kWarpSize;
    return threads == 0;
  };
  if (auto known = kernel.function.getKnownBlockSize())
    return whole(*known);
  return !kernel.launches.empty() &&
         llvm::all_of(kernel.launches, [&](gpu::LaunchFuncOp launch) {
           auto size = [](Value v) {
             return getConstantIntValue(v).value_or(1);
           };
           gpu::KernelDim3 block = launch.getBlockSizeOperandValues();
           return whole(
               std::array{size(block.x), size(block.y), size(block.z)});
         });
}

/// The last block of a grid collective does work that no other does, and which
/// block that will be isn't known at the start.
bool hasGridCollective(gpu::GPUFuncOp function) {
  bool found = false;
  function.walk([&](ScopeOp scope) {
    found |= scope.getKind() == "grid_reduce" || scope.getKind() == "grid_sync";
  });
  return found;
}

unsigned attrOr(Operation *op, StringRef name, unsigned otherwise) {
  auto attr = op->getAttrOfType<IntegerAttr>(name);
  return attr ? attr.getValue().getZExtValue() : otherwise;
}

Value addBufferArgument(gpu::GPUFuncOp function, int words) {
  auto type = MemRefType::get({opclockBufferWords(words)},
                              IntegerType::get(function.getContext(), 64));
  unsigned position = function.getNumArguments();
  (void)function.insertArgument(position, type, {}, function.getLoc());
  return function.getArgument(position);
}

class InstrumentPass
    : public opclock::impl::OpclockInstrumentBase<InstrumentPass> {
public:
  using OpclockInstrumentBase::OpclockInstrumentBase;

  void runOnOperation() override {
    ScopedCalls calls;
    FailureOr<SmallVector<Kernel>> kernels = findKernels(calls);
    if (failed(kernels) || failed(checkScopesAreInGpuCode()))
      return signalPassFailure();
    for (Kernel &kernel : *kernels)
      calls.inlineInto(kernel.function);
    for (Kernel &kernel : *kernels)
      instrument(kernel);
    dissolveScopes(getOperation().getBodyRegion());
  }

private:
  LogicalResult checkScopesAreInGpuCode() {
    auto check = [](ScopeOp scope) -> WalkResult {
      auto function = scope->getParentOfType<FunctionOpInterface>();
      if (!function || !isa<gpu::GPUModuleOp>(function->getParentOp()))
        return scope.emitOpError("must be in a function of a gpu.module; "
                                 "outline gpu.launch ops first");
      if (!isa<gpu::GPUFuncOp>(function) && function->hasAttr("gpu.kernel"))
        return scope.emitOpError("must be in a kernel that is a gpu.func");
      if (function->hasAttr(kManifestAttr))
        return scope.emitOpError("is in a kernel that is already instrumented");
      return WalkResult::advance();
    };
    return failure(getOperation().walk(check).wasInterrupted());
  }

  FailureOr<SmallVector<Kernel>> findKernels(ScopedCalls &calls) {
    SymbolTableCollection symbols;
    DenseMap<Operation *, SmallVector<gpu::LaunchFuncOp>> launches;
    getOperation().walk([&](gpu::LaunchFuncOp launch) {
      launches[symbols.lookupNearestSymbolFrom(launch, launch.getKernel())]
          .push_back(launch);
    });
    SmallVector<Kernel> kernels;
    auto visit = [&](gpu::GPUFuncOp function) -> WalkResult {
      if (!function.isKernel())
        return WalkResult::advance();
      FailureOr<int64_t> scopes = calls.countScopes(function);
      if (failed(scopes))
        return WalkResult::interrupt();
      if (*scopes == 0)
        return WalkResult::advance();
      unsigned every = attrOr(function, kSampleAttr, sample);
      if (every < 1 || every > kMaxSample)
        return emitError(function.getLoc())
               << "expected a sample from 1 to " << kMaxSample << ", but got "
               << every;
      kernels.push_back({function, launches.lookup(function)});
      return WalkResult::advance();
    };
    if (getOperation().walk(visit).wasInterrupted())
      return failure();
    return kernels;
  }

  void instrument(Kernel &kernel) {
    gpu::GPUFuncOp function = kernel.function;
    ProbeOptions options;
    options.sample =
        hasGridCollective(function) ? 1 : attrOr(function, kSampleAttr, sample);
    options.sumRegisters = attrOr(function, kSumRegistersAttr, sumRegisters);
    options.wide = wide;
    options.pins = pins;
    options.wholeWarps = hasWholeWarps(kernel, 3);
    options.earlyExits = mergeExits(function);

    Block &body = options.sample > 1
                      ? *splitForSampling(function, options.sample)
                      : function.getBody().front();
    ProbePlan plan;
    placeReads(body, Divergence(function, hasWholeWarps(kernel, 1)), options,
               plan);
    placeCounters(plan, options);
    Value buffer = addBufferArgument(function, plan.words);
    buildCounters(body, buffer, plan, options);
    function->setAttr(kManifestAttr,
                      buildManifest(plan, options, function.getNameAttr()));

    for (gpu::LaunchFuncOp launch : kernel.launches) {
      OpBuilder builder(launch);
      launch.getKernelOperandsMutable().append(
          BufferOp::create(builder, launch.getLoc(), buffer.getType(),
                           launch.getKernel())
              .getResult());
    }
    ++numKernels;
  }
};

} // namespace
