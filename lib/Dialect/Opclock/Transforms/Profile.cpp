#include "Kernels.h"
#include "Vendor.h"
#include "opclock/Dialect/Opclock/Ops.h"
#include "opclock/Dialect/Opclock/Pipeline.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/GPU/Transforms/Passes.h"
#include "mlir/Dialect/LLVMIR/LLVMTypes.h"
#include "mlir/Pass/PassManager.h"

#include <set>

namespace opclock {
#define GEN_PASS_DEF_OPCLOCKPROFILE
#include "opclock/Dialect/Opclock/Passes.h.inc"
} // namespace opclock

using namespace mlir;
using namespace opclock;

namespace {

/// The chips that the module's `gpu.module`s are to be compiled for.
std::set<std::string> attachedChips(ModuleOp module) {
  std::set<std::string> chips;
  module.walk<WalkOrder::PreOrder>([&](gpu::GPUModuleOp gpuModule) {
    for (Attribute target : gpuModule.getTargets().value_or(
             ArrayAttr::get(module.getContext(), {}))) {
      // By its text, which spares the vendor dialects' headers.
      std::string text;
      llvm::raw_string_ostream(text) << target;
      StringRef chip =
          StringRef(text).split("chip = \"").second.split('"').first;
      // A target's text leaves out its default chip.
      if (!chip.empty())
        chips.insert(chip.str());
      else if (StringRef(text).starts_with("#rocdl"))
        chips.insert("gfx900");
      else if (StringRef(text).starts_with("#nvvm"))
        chips.insert("sm_50");
    }
    return WalkResult::skip();
  });
  return chips;
}

/// Probes put an op's operands where the affine dialect doesn't allow them.
LogicalResult lowerAffineOnDevice(ModuleOp module) {
  PassManager passes(module.getContext());
  passes.enableVerifier(false);
  passes.addPass(createLowerAffinePass());
  auto isAffine = [](Operation *op) {
    return op->getName().getDialectNamespace() == "affine";
  };
  for (FunctionOpInterface function : deviceFunctions(module))
    if (hasOp(function, isAffine) && failed(passes.run(function)))
      return failure();
  return success();
}

/// Upstream turns a TMA descriptor into a pointer before it outlines launches,
/// and can't once the descriptor is a kernel's argument.
void passDescriptorsAsPointers(ModuleOp module) {
  auto convert = [](OpBuilder builder, Value value, Type type) {
    return UnrealizedConversionCastOp::create(builder, value.getLoc(), type,
                                              value);
  };
  auto isDescriptor = [](Value value) {
    return value.getType().getAbstractType().getName() ==
           "nvgpu.tensormap.descriptor";
  };
  auto pointer = [&] {
    return LLVM::LLVMPointerType::get(module.getContext());
  };
  SymbolTableCollection symbols;
  module.walk([&](gpu::LaunchFuncOp launch) {
    auto kernel = symbols.lookupNearestSymbolFrom<gpu::GPUFuncOp>(
        launch, launch.getKernel());
    if (!kernel)
      return;
    for (auto [operand, argument] :
         llvm::zip(launch.getKernelOperandsMutable(), kernel.getArguments())) {
      if (isDescriptor(operand.get()))
        operand.set(
            convert(OpBuilder(launch), operand.get(), pointer()).getResult(0));
      if (!isDescriptor(argument))
        continue;
      auto back = convert(OpBuilder::atBlockBegin(&kernel.front()), argument,
                          argument.getType());
      argument.replaceAllUsesExcept(back.getResult(0), back);
      argument.setType(pointer());
      SmallVector<Type> types(kernel.getArgumentTypes());
      types[argument.getArgNumber()] = pointer();
      kernel.setFunctionType(FunctionType::get(module.getContext(), types, {}));
    }
  });
}

class ProfilePass : public opclock::impl::OpclockProfileBase<ProfilePass> {
public:
  using OpclockProfileBase::OpclockProfileBase;

  void getDependentDialects(DialectRegistry &registry) const override {
    OpPassManager all(ModuleOp::getOperationName());
    addSelection(all);
    all.addPass(createLowerAffinePass());
    addProbes(all, "", 32);
    all.getDependentDialects(registry);
  }

  /// It works on a copy, so a failure or an empty selection changes nothing.
  void runOnOperation() override {
    ModuleOp module = getOperation();
    FailureOr<std::string> target = chooseChip();
    if (failed(target))
      return signalPassFailure();
    std::unique_ptr<Vendor> vendor = Vendor::forChip(*target);
    if (!vendor) {
      emitError(module.getLoc()) << "opclock-profile: expected the chip sm_N, "
                                    "gfx90a or gfx942, but got '"
                                 << *target << "'";
      return signalPassFailure();
    }

    OwningOpRef<ModuleOp> copy = module.clone();
    // Affine ops may not verify inside scopes, but are lowered before the end.
    auto run = [&](function_ref<void(OpPassManager &)> add) {
      PassManager passes(&getContext());
      passes.enableVerifier(false);
      add(passes);
      return passes.run(*copy);
    };
    if (failed(run([&](OpPassManager &passes) { addSelection(passes); })))
      return signalPassFailure();
    if (!hasOp(*copy, isOpclockOp)) {
      if ((usesDefault() || llvm::is_contained(presets, "default")) &&
          !hasOp(*copy,
                 [](Operation *op) { return op->hasAttr(kManifestAttr); }))
        emitWarning(module.getLoc(),
                    "opclock-profile: found nothing to time in a GPU kernel");
      return markAllAnalysesPreserved();
    }
    if (failed(lowerAffineOnDevice(*copy)) ||
        failed(run([&](OpPassManager &passes) {
          addProbes(passes, *target, vendor->warpSize());
        })))
      return signalPassFailure();
    passDescriptorsAsPointers(*copy);
    module->setAttrs(copy.get()->getAttrDictionary());
    module.getBodyRegion().takeBody(copy->getBodyRegion());
  }

private:
  FailureOr<std::string> chooseChip() {
    if (!chip.empty())
      return chip.getValue();
    std::set<std::string> chips = attachedChips(getOperation());
    if (chips.size() == 1)
      return *chips.begin();
    if (llvm::all_of(chips,
                     [](StringRef name) { return name.starts_with("sm_"); }))
      return std::string();
    return emitError(getOperation().getLoc())
           << "opclock-profile: one set of probes can't serve the chips "
           << llvm::join(chips, ", ");
  }

  bool usesDefault() const {
    return ops.empty() && locations.empty() && presets.empty();
  }

  void addSelection(OpPassManager &passes) const {
    passes.addPass(createGpuKernelOutliningPass());
    OpclockSelectOptions select;
    select.ops.assign(ops.begin(), ops.end());
    select.locations.assign(locations.begin(), locations.end());
    select.presets.assign(presets.begin(), presets.end());
    select.kernels.assign(kernels.begin(), kernels.end());
    select.loopDepth = loopDepth;
    select.orDefault = usesDefault();
    passes.addPass(createOpclockSelect(select));
  }

  void addProbes(OpPassManager &passes, const std::string &target,
                 unsigned warpSize) const {
    OpclockInstrumentOptions instrument;
    instrument.sample = sample;
    instrument.wide = wide;
    instrument.tagWork = false;
    instrument.sumRegisters = sumRegisters;
    instrument.timeline = timeline;
    instrument.timelineCapacity = timelineCapacity;
    instrument.warpSize = warpSize;
    passes.addPass(createOpclockInstrument(instrument));
    passes.addPass(createOpclockLower({target, manifestDir}));
  }
};

} // namespace

void opclock::buildProfilePipeline(OpPassManager &passes,
                                   const OpclockProfileOptions &options) {
  passes.addPass(createOpclockProfile(options));
}
