#include "DefaultScopes.h"

#include "Kernels.h"
#include "opclock/Dialect/Opclock/Ops.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

#include <map>
#include <set>

using namespace mlir;
using namespace opclock;

/// More scopes than this cost more than they tell.
static constexpr size_t kMaxDefaultScopes = 256;
/// More loads than this aren't in flight together anyway, for want of
/// registers.
static constexpr size_t kMaxLoadsInGroup = 64;
static constexpr size_t kMaxNamedTensors = 4;

static bool isWait(Operation *op) {
  StringRef name = op->getName().getStringRef();
  return name == "nvgpu.warpgroup.mma" ||
         (llvm::is_contained({"nvgpu", "nvvm", "amdgpu", "rocdl"},
                             op->getName().getDialectNamespace()) &&
          name.contains("wait"));
}

StringRef opclock::kindOf(Operation *op) {
  if (isa<LoopLikeOpInterface>(op))
    return "loop";
  if (isBarrier(op))
    return "sync";
  if (isa<gpu::AllReduceOp, gpu::SubgroupReduceOp>(op))
    return "block_reduce";
  if (isa<CallOpInterface>(op))
    return "call";
  if (isWait(op))
    return "wait";
  if (isStore(op) || isLoad(op))
    return isStore(op) ? "store" : "load";
  return op->getNumRegions() == 0 && isMemoryEffectFree(op) ? "compute"
                                                            : "user";
}

bool opclock::canHoldScopes(Operation *op) {
  return isa<RegionBranchOpInterface>(op);
}

/// Whether later loads may be moved above all of `op`.
static bool onlyReads(Operation *op) {
  return !hasOp(op, [](Operation *inner) {
    if (inner->hasTrait<OpTrait::HasRecursiveMemoryEffects>())
      return false;
    auto effects = dyn_cast<MemoryEffectOpInterface>(inner);
    return !effects || !(effects.hasNoEffect() ||
                         effects.onlyHasEffect<MemoryEffects::Read>());
  });
}

/// A load, or a branch that only guards loads, which a back end predicates.
static bool isGroupedLoad(Operation *op) {
  if (op->getNumRegions() == 0)
    return isLoad(op) && onlyReads(op);
  return isa<scf::IfOp>(op) && op->getNumResults() != 0 && onlyReads(op) &&
         hasOp(op, isLoad) && !hasOp(op, llvm::IsaPred<LoopLikeOpInterface>);
}

static bool isAddressWork(Operation *op) {
  return isFree(op) || (op->getNumRegions() == 0 && isMemoryEffectFree(op) &&
                        llvm::none_of(op->getResultTypes(), [](Type type) {
                          return isa<FloatType>(getElementTypeOrSelf(type));
                        }));
}

/// Such as "load arg0, shared".
static std::string nameAccesses(StringRef verb,
                                ArrayRef<Operation *> accesses) {
  llvm::SetVector<std::string, std::vector<std::string>, std::set<std::string>>
      names;
  auto visit = [&](Operation *op) {
    for (Value operand :
         isLoad(op) || isStore(op) ? op->getOperands() : ValueRange()) {
      auto memory = dyn_cast<MemRefType>(operand.getType());
      auto argument = dyn_cast<BlockArgument>(baseOf(operand));
      if (memory && gpu::GPUDialect::hasWorkgroupMemoryAddressSpace(memory))
        names.insert("shared");
      else if (argument && !operand.getType().isIntOrIndexOrFloat() &&
               argument.getOwner()->isEntryBlock() &&
               isKernel(argument.getOwner()->getParentOp()))
        names.insert("arg" + std::to_string(argument.getArgNumber()));
    }
  };
  for (Operation *op : accesses)
    op->walk(visit);
  std::string list =
      llvm::join(names.getArrayRef().take_front(kMaxNamedTensors), ", ");
  return (verb + (list.empty() ? "" : " ") + list +
          (names.size() > kMaxNamedTensors ? ", ..." : ""))
      .str();
}

namespace {

class Chooser {
public:
  Chooser(FunctionOpInterface kernel, unsigned maxLoopDepth)
      : inCycles(blocksInCycles(kernel)), maxLoopDepth(maxLoopDepth) {}

  void visitRegions(Operation *op, unsigned depth) {
    for (Region &region : op->getRegions())
      for (Block &block : region) {
        bool repeats =
            isa<LoopLikeOpInterface>(op) || inCycles.contains(&block);
        if (depth + repeats > maxLoopDepth)
          continue;
        // A back end unrolls a loop that only reads, and overlaps its trips'
        // loads.
        bool overlaps =
            repeats && llvm::all_of(block, [](Operation &inner) {
              return onlyReads(&inner) && !isa<LoopLikeOpInterface>(inner);
            });
        if (!overlaps)
          visit(block, depth + repeats);
      }
  }

  std::vector<ScopeRun> runs;

private:
  void visit(Block &block, unsigned depth) {
    for (Operation *op = &block.front(); op; op = op->getNextNode()) {
      Operation *first = op;
      StringRef kind = kindOf(op);
      std::string name = op->getName().getStringRef().str();
      if (isGroupedLoad(op) || kind == "store") {
        SmallVector<Operation *> group =
            kind == "store" ? gatherStores(op) : gatherLoads(op);
        kind = kind == "store" ? "store" : "load";
        name = nameAccesses(kind, group);
        op = group.back();
      } else if (canHoldScopes(op)) {
        visitRegions(op, depth);
      }
      if (kind != "compute" && kind != "user" &&
          !op->hasTrait<OpTrait::IsTerminator>())
        runs.push_back({first, op, name, kind.str(), depth});
    }
  }

  static SmallVector<Operation *> gatherStores(Operation *first) {
    SmallVector<Operation *> group = {first};
    for (Operation *op = first->getNextNode(); op; op = op->getNextNode()) {
      if (kindOf(op) == "store")
        group.push_back(op);
      else if (!isAddressWork(op))
        break;
    }
    return group;
  }

  /// Lifts the loads that need nothing from the group, up to the next write,
  /// to stand with `first`. Their address work goes with them.
  static SmallVector<Operation *> gatherLoads(Operation *first) {
    SmallVector<Operation *> group = {first};
    // The ops after the group that need no loaded value, and those that do.
    DenseMap<Operation *, size_t> movable;
    DenseSet<Operation *> dependent = {first};
    constexpr size_t kMaxLookAhead = 512;
    size_t position = 0;
    for (Operation *op = first->getNextNode(), *next = nullptr;
         op && group.size() < kMaxLoadsInGroup && ++position < kMaxLookAhead;
         op = next) {
      next = op->getNextNode();
      bool load = isGroupedLoad(op);
      if (!load &&
          (op->getNumRegions() != 0 || !isMemoryEffectFree(op) || !next))
        break;
      if (llvm::any_of(sourcesOf(op), [&](Operation *source) {
            return dependent.contains(source);
          })) {
        dependent.insert(op);
        continue;
      }
      movable[op] = position;
      if (!load)
        continue;
      std::map<size_t, Operation *> slice;
      for (SmallVector<Operation *> pending = {op}; !pending.empty();)
        if (auto found = movable.find(pending.pop_back_val());
            found != movable.end()) {
          slice[found->second] = found->first;
          pending.append(sourcesOf(found->first));
          movable.erase(found);
        }
      Operation *end = group.back();
      for (auto [order, moved] : slice)
        moved->moveAfter(std::exchange(end, moved));
      group.push_back(op);
      dependent.insert(op);
    }
    return group;
  }

  /// The ops whose results `op` uses, itself or in its regions.
  static SmallVector<Operation *> sourcesOf(Operation *op) {
    SmallVector<Operation *> sources;
    op->walk([&](Operation *inner) {
      for (Value operand : inner->getOperands())
        if (Operation *source = operand.getDefiningOp())
          sources.push_back(source);
    });
    return sources;
  }

  DenseSet<Block *> inCycles;
  unsigned maxLoopDepth;
};

} // namespace

/// Gives each add that a scope would part from its multiply a copy of its own.
static void keepContractions(ArrayRef<ScopeRun> runs) {
  auto isOneOf = [](Operation *op, std::initializer_list<StringRef> names) {
    return op && llvm::is_contained(names, op->getName().getStringRef());
  };
  DenseSet<Operation *> ends;
  llvm::SetVector<Block *> blocks;
  for (const ScopeRun &run : runs) {
    ends.insert(run.last);
    blocks.insert(run.last->getBlock());
  }
  for (Block *block : blocks) {
    // For each op, how many scopes end before it.
    DenseMap<Operation *, size_t> stretch;
    size_t current = 0;
    for (Operation &op : *block) {
      for (OpOperand &use : op.getOpOperands()) {
        Operation *product = use.get().getDefiningOp();
        if (!isOneOf(&op,
                     {"arith.addf", "arith.subf", "llvm.fadd", "llvm.fsub"}) ||
            !isOneOf(product, {"arith.mulf", "llvm.fmul"}) ||
            stretch.lookup_or(product, current) == current)
          continue;
        use.set(OpBuilder(&op).clone(*product)->getResult(0));
        if (product->use_empty()) {
          stretch.erase(product);
          product->erase();
        }
      }
      stretch[&op] = current;
      current += ends.contains(&op);
    }
  }
}

std::vector<ScopeRun> opclock::chooseDefaultScopes(FunctionOpInterface kernel,
                                                   unsigned maxLoopDepth) {
  Chooser chooser(kernel, maxLoopDepth);
  chooser.visitRegions(kernel, 0);
  std::vector<ScopeRun> &runs = chooser.runs;
  if (size_t found = runs.size(); found > kMaxDefaultScopes) {
    // Accesses go first, then what is deepest in loops, then what comes last.
    auto rank = [&](size_t i) {
      return std::tuple(runs[i].kind == "load" || runs[i].kind == "store",
                        runs[i].loopDepth, i);
    };
    auto order = llvm::to_vector(llvm::seq(found));
    llvm::sort(order, [&](size_t a, size_t b) { return rank(a) < rank(b); });
    for (size_t i : llvm::drop_begin(order, kMaxDefaultScopes))
      runs[i].first = nullptr;
    std::erase_if(runs, [](const ScopeRun &run) { return !run.first; });
    emitWarning(kernel.getLoc())
        << "@" << kernel.getName() << " has " << found
        << " places worth timing; timing " << kMaxDefaultScopes
        << " of them. Choose others by op, location or loop depth";
  }
  keepContractions(runs);
  return std::move(runs);
}
