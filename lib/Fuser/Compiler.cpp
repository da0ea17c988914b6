#include "opclock/Fuser/Compiler.h"

#include "Emit/CudaEmitter.h"
#include "HostPlan.h"
#include "Lowering.h"
#include "Nvrtc.h"
#include "Source.h"
#include "opclock/Binary/Cubin.h"
#include "opclock/Dialect/Kir/Ops.h"
#include "opclock/Dialect/Kir/Passes.h"
#include "opclock/Dialect/Opclock/Manifest.h"
#include "opclock/Dialect/Opclock/Ops.h"
#include "opclock/Dialect/Opclock/Passes.h"
#include "opclock/Fuser/Reference.h"
#include "opclock/Runtime/Error.h"

#include "mlir/Pass/PassManager.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace opclock;
using namespace opclock::fuser;
using rt::ProbeMode;

namespace {

/// How often a segment that spills is scheduled again with smaller tiles.
constexpr int kMaxCaution = 3;
/// A large GPU's SMs. A grid that fills them this many times over is sampled.
constexpr int64_t kAssumedSms = 132;
constexpr int64_t kManyWaves = 3;
/// Blocks that still record then, at the least.
constexpr int64_t kMinRecordingBlocks = 4 * kAssumedSms;

int64_t product(const std::array<uint32_t, 3> &sizes) {
  return static_cast<int64_t>(llvm::SaturatingMultiply<uint64_t>(
                                  uint64_t(sizes[0]) * sizes[1], sizes[2]) &
                              INT64_MAX);
}

/// How many blocks of an image an SM holds at once; 0 if that isn't known.
int blocksPerSm(const rt::KernelImage &image, const rt::Kernel &kernel) {
  binary::Cubin cubin = binary::parseCubin(image.cubin, kernel.name);
  return binary::blocksPerSm(cubin.sm, cubin.kernels.front(),
                             static_cast<int>(product(kernel.block)))
      .value_or(0);
}

/// A prime, so that the recording blocks fall on all SMs and all parts of rows.
unsigned defaultSample(const rt::Kernel &kernel) {
  int64_t blocks = product(kernel.grid);
  if (blocks >=
      kManyWaves * kAssumedSms * std::max(blocksPerSm(kernel.plain, kernel), 1))
    for (unsigned sample : {31, 13, 7, 5})
      if (blocks / sample >= kMinRecordingBlocks)
        return sample;
  return 1;
}

std::string print(ModuleOp module) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  module.print(stream, OpPrintingFlags().enableDebugInfo().useLocalScope());
  return text + "\n";
}

/// The module in one of its forms, and each launch's kernel from it.
struct Variant {
  OwningOpRef<ModuleOp> module;
  std::vector<gpu::GPUFuncOp> functions;
};

} // namespace

class Compiler::Steps {
public:
  Steps(const std::string &path, CompileOptions options)
      : options(std::move(options)), source(path),
        entry(source.entry(this->options.entry)),
        isFusion(source.module().getOps<gpu::GPUModuleOp>().empty()) {
    checkArch(this->options.arch);
    if (!isFusion) {
      compilePlain(source.module().clone());
      return;
    }
    program = take(importProgram(entry));
    segments = segment(program);
    std::vector<int> caution(segments.size());
    for (bool again = true; again;) {
      schedules.clear();
      for (auto [segment, level] : llvm::zip(segments, caution))
        schedules.push_back(chooseSchedule(*segment, level));
      compilePlain(lowerToKir(program, segments, schedules));
      again = false;
      for (auto [kernel, level] : llvm::zip(plan.bundle.kernels, caution))
        if (kernel.plain.spillBytes > 0 && level < kMaxCaution)
          again = ++level > 0;
    }
  }

  template <typename T>
  T take(FailureOr<T> result) {
    source.require(succeeded(result));
    return std::move(*result);
  }

  /// Schedules are fixed before this, so probes change none of them.
  Variant lower(ModuleOp from, ProbeMode mode) {
    Variant variant{from.clone()};
    PassManager passes(from.getContext());
    if (mode == ProbeMode::Ops)
      passes.addPass(createOpclockSelect());
    else
      dissolveScopes(variant.module->getBodyRegion());
    if (mode == ProbeMode::Grid && hasGridCollectives(from))
      passes.addPass(createOpclockSelect(
          {.marked = false, .ops = {"kir.grid_reduce", "kir.grid_sync"}}));
    passes.addPass(kir::createKirExpand());
    OpclockInstrumentOptions probes;
    probes.wide = options.wide;
    probes.pins = options.pins;
    passes.addPass(createOpclockInstrument(probes));
    source.require(succeeded(passes.run(*variant.module)));
    variant.functions = functionsOf(*variant.module);
    return variant;
  }

  rt::KernelImage compile(ArrayRef<gpu::GPUFuncOp> functions,
                          const std::string &name) {
    CudaSource cuda = take(emitCuda(functions));
    auto [entry, isNew] = compiled.try_emplace(cuda.text);
    if (isNew)
      entry->second = compileCuda(cuda.text, name, options.arch);
    rt::KernelImage image = entry->second;
    if (std::optional<std::string> json = getManifestJson(functions.front());
        json && functions.size() == 1) {
      image.manifest = rt::parseManifest(*json, name);
      image.manifest->lines = std::move(cuda.lines.front());
    }
    return image;
  }

  /// Adds the probed images to the bundle. Where probes would cost occupancy,
  /// it gives up the faster sums and holds ptxas to the plain kernel's blocks.
  Variant &probed(ProbeMode mode) {
    auto [known, isNew] = variants.try_emplace(mode);
    if (!isNew)
      return known->second;
    OwningOpRef<ModuleOp> marked = kir->clone();
    std::vector<gpu::GPUFuncOp> functions = functionsOf(*marked);
    Builder b(marked->getContext());
    auto setNumber = [&](Operation *op, StringRef name, int64_t value) {
      op->setAttr(name, b.getI64IntegerAttr(value));
    };
    for (auto [kernel, function] : llvm::zip(plan.bundle.kernels, functions))
      if (options.sample != 0 || !function->hasAttr(kSampleAttr))
        setNumber(function, kSampleAttr,
                  kernel.cooperative ? 1
                  : options.sample   ? options.sample
                                     : defaultSample(kernel));

    // 0 is the first choice, 1 has the bound, and 2 the bound and no sum in a
    // register.
    constexpr int kLastAttempt = 2;
    std::vector<bool> settled(functions.size());
    Variant &variant = known->second;
    for (int attempt = 0; attempt <= kLastAttempt + 1; ++attempt) {
      variant = lower(*marked, mode);
      for (auto [i, kernel] : llvm::enumerate(plan.bundle.kernels)) {
        if (settled[i] || !variant.functions[i]->hasAttr(kManifestAttr))
          continue;
        auto &image =
            mode == ProbeMode::Ops ? kernel.opProbes : kernel.gridProbes;
        image = compile(variant.functions[i], kernel.name);
        int blocks = blocksPerSm(kernel.plain, kernel);
        bool spills = image->spillBytes > kernel.plain.spillBytes;
        settled[i] = attempt > kLastAttempt ||
                     (blocksPerSm(*image, kernel) >= blocks && !spills) ||
                     (attempt == kLastAttempt && kernel.cooperative);
        if (settled[i])
          continue;
        // A spill distorts more than lost occupancy, so the bound goes again in
        // the end.
        if (attempt == kLastAttempt)
          functions[i]->removeAttr(kMinBlocksAttr);
        else
          setNumber(functions[i], kMinBlocksAttr, blocks);
        if (attempt == 1)
          setNumber(functions[i], kSumRegistersAttr, 0);
      }
      if (llvm::all_of(llvm::seq(functions.size()), [&](size_t i) {
            return settled[i] || !variant.functions[i]->hasAttr(kManifestAttr);
          }))
        break;
    }
    return variant;
  }

  CompileOptions options;
  Source source;
  func::FuncOp entry;
  bool isFusion;
  Program program;
  Segments segments;
  std::vector<Schedule> schedules;
  OwningOpRef<ModuleOp> kir;
  HostPlan plan;

private:
  static bool hasGridCollectives(ModuleOp module) {
    bool found = false;
    module.walk([&](Operation *op) {
      found |= isa<kir::GridReduceOp, kir::GridSyncOp>(op);
    });
    return found;
  }

  std::vector<gpu::GPUFuncOp> functionsOf(ModuleOp module) {
    SymbolTableCollection symbols;
    std::vector<gpu::GPUFuncOp> functions;
    for (SymbolRefAttr name : plan.kernels)
      functions.push_back(symbols.lookupSymbolIn<gpu::GPUFuncOp>(module, name));
    return functions;
  }

  void compilePlain(OwningOpRef<ModuleOp> module) {
    source.require(module.get() != nullptr);
    kir = std::move(module);
    plan = take(readHostPlan(kir->lookupSymbol<func::FuncOp>(entry.getName())));
    plan.bundle.arch = options.arch;
    plan.bundle.toolchain =
        llvm::formatv("opclock {0}, LLVM {1}, NVRTC {2}", OPCLOCK_VERSION,
                      LLVM_VERSION_STRING, nvrtcRelease());
    Variant &plain = variants[ProbeMode::None] = lower(*kir, ProbeMode::None);
    for (auto [kernel, function] :
         llvm::zip(plan.bundle.kernels, plain.functions)) {
      kernel.plain = compile(function, kernel.name);
      kernel.cooperative = function->hasAttr(kir::kCooperativeAttr);
    }
  }

  std::map<ProbeMode, Variant> variants;
  /// By source, since trying again changes only some of the kernels.
  llvm::StringMap<rt::KernelImage> compiled;
};

Compiler::Compiler(const std::string &path, CompileOptions options)
    : steps(std::make_unique<Steps>(path, std::move(options))) {}

Compiler::~Compiler() = default;

std::string Compiler::segments() {
  if (!steps->isFusion)
    throw rt::Error("the input already holds kernels, so it has no segments");
  return describeSegments(steps->program, steps->segments, steps->schedules);
}

std::string Compiler::kir() { return print(*steps->kir); }

std::string Compiler::instrumented(ProbeMode mode) {
  return print(*steps->probed(mode).module);
}

rt::KernelImage Compiler::image(ProbeMode mode, const std::string &name) {
  llvm::SetVector<gpu::GPUFuncOp> chosen;
  llvm::SetVector<StringRef> names;
  for (gpu::GPUFuncOp function : steps->probed(mode).functions) {
    names.insert(function.getName());
    if (name.empty() || function.getName() == name)
      chosen.insert(function);
  }
  if (names.empty())
    throw rt::Error("this program needs no kernel");
  if (chosen.empty())
    throw rt::Error("there is no kernel '" + name + "'; the kernels are " +
                    llvm::join(names, ", "));
  return steps->compile(chosen.getArrayRef(),
                        gpu::GPUFuncOp(chosen.front()).getName().str());
}

rt::Bundle Compiler::bundle(const std::vector<ProbeMode> &modes) {
  for (ProbeMode mode : modes)
    steps->probed(mode);
  return steps->plan.bundle;
}

bool Compiler::hasReference() const { return steps->isFusion; }

rt::Reference Compiler::reference(const std::vector<rt::Tensor> &inputs) {
  if (!hasReference())
    throw rt::Error("can't verify: the input holds kernels, not linalg that "
                    "the CPU could run");
  return steps->take(computeReference(steps->entry, inputs));
}
