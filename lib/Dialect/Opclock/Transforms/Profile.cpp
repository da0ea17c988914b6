#include "Kernels.h"
#include "Vendor.h"
#include "opclock/Dialect/Opclock/Ops.h"
#include "opclock/Dialect/Opclock/Pipeline.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/GPU/Transforms/Passes.h"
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
      if (!chip.empty() || StringRef(text).starts_with("#rocdl"))
        chips.insert(chip.empty() ? "gfx900" : chip.str());
    }
    return WalkResult::skip();
  });
  return chips;
}

class ProfilePass : public opclock::impl::OpclockProfileBase<ProfilePass> {
public:
  using OpclockProfileBase::OpclockProfileBase;

  void getDependentDialects(DialectRegistry &registry) const override {
    OpPassManager all(ModuleOp::getOperationName());
    addSelection(all);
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
    if (!hasOp(*copy, [](Operation *op) {
          return isa_and_nonnull<OpclockDialect>(op->getDialect());
        })) {
      if (usesDefault() && !hasOp(*copy, [](Operation *op) {
            return op->hasAttr(kManifestAttr);
          }))
        emitWarning(module.getLoc(),
                    "opclock-profile: found nothing to time in a GPU kernel");
      return markAllAnalysesPreserved();
    }
    if (failed(run([&](OpPassManager &passes) {
          addProbes(passes, *target, vendor->warpSize());
        })))
      return signalPassFailure();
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
    passes.nest<gpu::GPUModuleOp>().addPass(createLowerAffinePass());
    OpclockInstrumentOptions instrument;
    instrument.sample = sample;
    instrument.wide = wide;
    instrument.sumRegisters = sumRegisters;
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
