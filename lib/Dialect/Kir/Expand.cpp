#include "opclock/Dialect/Kir/Builder.h"
#include "opclock/Dialect/Kir/Ops.h"
#include "opclock/Dialect/Kir/Passes.h"
#include "opclock/Dialect/Opclock/Ops.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace opclock::kir {
#define GEN_PASS_DEF_KIREXPAND
#include "opclock/Dialect/Kir/Passes.h.inc"
} // namespace opclock::kir

using namespace mlir;
using namespace opclock;
using namespace opclock::kir;
using Values = KernelOpBuilder::Values;

namespace {

constexpr int64_t kWarpSize = 32;
/// Up to this many warps' results, reading them all beats more shuffles.
constexpr int64_t kMaxDirectReads = 8;
/// How many partials of a value a thread of the last block loads at once.
constexpr int64_t kPartialsInFlight = 4;

/// Who combines what.
struct Teams {
  template <typename Op>
  explicit Teams(Op op) : size(op.getSize()), stride(op.getStride()) {
    for (StringRef name : op.getKinds().template getAsValueRange<StringAttr>())
      kinds.push_back(vector::symbolizeCombiningKind(name).value_or(
          vector::CombiningKind::ADD));
  }

  int64_t size;
  int64_t stride;
  SmallVector<vector::CombiningKind> kinds;
};

class Expander {
public:
  explicit Expander(gpu::GPUFuncOp kernel)
      : b(kernel, IntegerType::get(kernel.getContext(), 32)) {}

  void expand(Operation *op) {
    b.setInsertionPoint(op);
    b.setLoc(op->getLoc());
    timed = isa<ScopeOp>(op->getParentOp());
    inLoop = op->getParentOfType<LoopLikeOpInterface>() ||
             op->getBlock()->isReachable(op->getBlock());
    auto [first, last] = b.track([&] {
      if (auto reduce = dyn_cast<BlockReduceOp>(op))
        op->replaceAllUsesWith(blockReduce(Teams(reduce), reduce.getValues()));
      else if (auto reduce = dyn_cast<GridReduceOp>(op))
        op->replaceAllUsesWith(gridReduce(reduce));
      else
        gridSync(cast<GridSyncOp>(op));
    });
    // Marks that no selection has used still name the code.
    for (Operation *made = first; made && made != op;
         made = made->getNextNode())
      for (NamedAttribute mark : op->getDiscardableAttrs())
        made->setDiscardableAttr(mark.getName(), mark.getValue());
    op->erase();
    // Last, since a scope's results are the values that are used outside it.
    for (auto [ops, name, kind] : std::exchange(phases, {}))
      if (timed && ops.first)
        wrapInScope(ops.first, ops.second, name, kind);
  }

private:
  void phase(StringRef name, StringRef kind, function_ref<void()> body) {
    auto ops = b.track(body);
    phases.emplace_back(ops, name, kind);
  }

  int64_t knownSize(StringRef name) {
    return b.kernel->getAttrOfType<DenseI32ArrayAttr>(name)[0];
  }

  Value sharedArray(int64_t length, Type element) {
    auto space = gpu::AddressSpaceAttr::get(b.getContext(),
                                            gpu::AddressSpace::Workgroup);
    return b.kernel.addWorkgroupAttribution(
        MemRefType::get({length}, element, MemRefLayoutAttrInterface(), space),
        b.getLoc());
  }

  Values combine(const Teams &teams, const Values &left, const Values &right) {
    Values results;
    for (auto [kind, x, y] : llvm::zip(teams.kinds, left, right))
      results.push_back(vector::makeArithReduction(b, b.getLoc(), kind, x, y));
    return results;
  }

  Values combineAll(const Teams &teams, ArrayRef<Values> parts) {
    if (parts.size() == 1)
      return parts.front();
    Values left = combineAll(teams, parts.take_front(parts.size() / 2));
    return combine(teams, left,
                   combineAll(teams, parts.drop_front(parts.size() / 2)));
  }

  /// A butterfly over the lanes whose ids differ in the bits from `first` up
  /// to `end`. Each kind commutes, so all of them get the same result.
  Values shuffleReduce(const Teams &teams, Values values, int64_t first,
                       int64_t end) {
    for (int64_t offset = first; offset < end; offset *= 2) {
      Values others;
      for (Value value : values)
        others.push_back(gpu::ShuffleOp::create(b, value, b.position(offset),
                                                b.position(kWarpSize),
                                                gpu::ShuffleMode::XOR)
                             .getShuffleResult());
      values = combine(teams, values, others);
    }
    return values;
  }

  Values blockReduce(const Teams &teams, Values values) {
    int64_t stride = teams.stride;
    int64_t span = teams.size * stride;
    values = shuffleReduce(teams, values, stride, std::min(span, kWarpSize));
    // Each run of `unit` threads now holds one result for each of its teams.
    int64_t unit = std::max(kWarpSize, stride);
    int64_t parts = span / unit;
    if (parts <= 1)
      return values;

    int64_t threads = knownSize("known_block_size");
    Values arrays;
    for (Value value : values)
      arrays.push_back(sharedArray(threads / unit * stride, value.getType()));
    Value thread = b.threadId();
    Value team = b.rem(thread, stride);
    b.when(b.less(b.rem(thread, unit), stride), [&] {
      Value slot = b.toIndex(b.add(b.mul(b.div(thread, unit), stride), team));
      for (auto [value, array] : llvm::zip(values, arrays))
        memref::StoreOp::create(b, value, array, slot);
    });
    gpu::BarrierOp::create(b);

    Value first = span == threads ? b.position(0)
                                  : b.mul(b.div(thread, span), parts * stride);
    auto read = [&](Value offset) {
      Value slot = b.toIndex(b.add(first, offset));
      Values loaded;
      for (Value array : arrays)
        loaded.push_back(memref::LoadOp::create(b, array, slot));
      return loaded;
    };
    if (parts > kMaxDirectReads && parts * stride <= kWarpSize) {
      values = shuffleReduce(teams, read(b.rem(thread, parts * stride)), stride,
                             parts * stride);
    } else {
      SmallVector<Values> loaded;
      for (int64_t part = 0; part < parts; ++part)
        loaded.push_back(read(b.add(team, part * stride)));
      values = combineAll(teams, loaded);
    }
    // The next trip must not overwrite what a slow warp has yet to read.
    if (inLoop)
      gpu::BarrierOp::create(b);
    return values;
  }

  Value toWord(Value value) {
    unsigned bits = value.getType().getIntOrFloatBitWidth();
    if (isa<FloatType>(value.getType()))
      value = arith::BitcastOp::create(b, b.getIntegerType(bits), value);
    return bits == 64 ? value
                      : arith::ExtUIOp::create(b, b.getI64Type(), value);
  }

  Value fromWord(Value word, Type type) {
    unsigned bits = type.getIntOrFloatBitWidth();
    if (bits != 64)
      word = arith::TruncIOp::create(b, b.getIntegerType(bits), word);
    return isa<FloatType>(type) ? arith::BitcastOp::create(b, type, word)
                                : word;
  }

  /// Takes a ticket for the block, and tells all of its threads whether that
  /// was the last of `blocks`. The first barrier orders the block's writes
  /// before the ticket's release, and the second its reads after the acquire.
  Value arrivesLast(Value tickets, Value run, int64_t blocks) {
    Value flag = sharedArray(1, b.getI32Type());
    Value zero = b.toIndex(b.position(0));
    gpu::BarrierOp::create(b);
    b.when(b.equal(b.threadId(), 0), [&] {
      Value ticket = ArriveOp::create(b, tickets, b.toIndex(run));
      Value place =
          arith::TruncIOp::create(b, b.getI32Type(), b.rem(ticket, blocks));
      memref::StoreOp::create(b, place, flag, zero);
    });
    gpu::BarrierOp::create(b);
    return b.equal(memref::LoadOp::create(b, flag, zero), blocks - 1);
  }

  Values gridReduce(GridReduceOp op) {
    Teams teams(op);
    int64_t span = teams.size * teams.stride;
    int64_t blocks = op.getBlocks();
    int64_t perBlock = knownSize("known_block_size") / teams.size;
    int64_t perValue = perBlock * knownSize("known_grid_size");
    Values values;
    phase("block reduce", "block_reduce",
          [&] { values = blockReduce(teams, op.getValues()); });

    Value team;
    Value member;
    auto slot = [&](size_t value, Value block) {
      return b.toIndex(b.add(b.add(b.mul(block, perBlock), team),
                             static_cast<int64_t>(value) * perValue));
    };
    phase("write partials", "store", [&] {
      Value thread = b.threadId();
      team = perBlock == 1 ? b.position(0)
                           : b.add(b.mul(b.div(thread, span), teams.stride),
                                   b.rem(thread, teams.stride));
      member = b.rem(b.div(thread, teams.stride), teams.size);
      b.when(b.equal(member, 0), [&] {
        for (auto [i, value] : llvm::enumerate(values))
          memref::StoreOp::create(b, toWord(value), op.getPartials(),
                                  slot(i, b.blockId()));
      });
    });

    auto runOfBlock = [&] {
      return blocks == knownSize("known_grid_size")
                 ? b.position(0)
                 : b.div(b.blockId(), blocks);
    };
    Value last;
    phase("grid wait", "sync",
          [&] { last = arrivesLast(op.getTickets(), runOfBlock(), blocks); });

    Values identities;
    for (auto [kind, value] : llvm::zip(teams.kinds, values))
      identities.push_back(b.constant(identityOf(kind, value.getType())));
    auto loadPartials = [&](Value position) {
      Value block =
          b.add(b.mul(runOfBlock(), blocks), b.min(position, blocks - 1));
      Value exists = b.less(position, blocks);
      Values loaded;
      for (auto [i, identity] : llvm::enumerate(identities)) {
        Value word =
            memref::LoadOp::create(b, op.getPartials(), slot(i, block));
        loaded.push_back(arith::SelectOp::create(
            b, exists, fromWord(word, identity.getType()), identity));
      }
      return loaded;
    };

    auto branch = scf::IfOp::create(b, ValueRange(values).getTypes(), last,
                                    /*withElseRegion=*/true);
    b.setInsertionPointToStart(branch.elseBlock());
    scf::YieldOp::create(b, identities);
    b.setInsertionPointToStart(branch.thenBlock());
    phase("final reduce", "block_reduce", [&] {
      int64_t each = llvm::divideCeilSigned(blocks, teams.size);
      int64_t atOnce = std::min(each, kPartialsInFlight);
      auto trip = [&](Value count, const Values &sums) {
        Value first = b.add(b.mul(count, atOnce * teams.size), member);
        SmallVector<Values> parts;
        for (int64_t i = 0; i < atOnce; ++i)
          parts.push_back(loadPartials(b.add(first, i * teams.size)));
        Values sum = combineAll(teams, parts);
        return each == atOnce ? sum : combine(teams, sums, sum);
      };
      values = blockReduce(teams, b.repeat(llvm::divideCeilSigned(each, atOnce),
                                           identities, trip));
    });
    scf::YieldOp::create(b, values);

    Values results = {last};
    llvm::append_range(results, branch.getResults());
    return results;
  }

  void gridSync(GridSyncOp op) {
    b.kernel->setAttr(kCooperativeAttr, b.getUnitAttr());
    int64_t blocks = knownSize("known_grid_size");
    Value zero = b.toIndex(b.position(0));
    gpu::BarrierOp::create(b);
    b.when(b.equal(b.threadId(), 0), [&] {
      // Tickets only grow, so each use of the barrier has its own run of them.
      Value ticket = ArriveOp::create(b, op.getTickets(), zero);
      Value goal = b.mul(b.add(b.div(ticket, blocks), 1), blocks);
      auto wait = scf::WhileOp::create(b, TypeRange(), ValueRange());
      b.createBlock(&wait.getBefore());
      Value arrived = AcquireOp::create(b, op.getTickets(), zero);
      scf::ConditionOp::create(
          b, arith::CmpIOp::create(b, arith::CmpIPredicate::slt, arrived, goal),
          ValueRange());
      b.createBlock(&wait.getAfter());
      scf::YieldOp::create(b);
    });
    gpu::BarrierOp::create(b);
  }

  KernelOpBuilder b;
  bool timed = false;
  bool inLoop = false;
  SmallVector<
      std::tuple<std::pair<Operation *, Operation *>, StringRef, StringRef>>
      phases;
};

struct ExpandPass : kir::impl::KirExpandBase<ExpandPass> {
  void runOnOperation() override {
    getOperation().walk([](gpu::GPUFuncOp kernel) {
      SmallVector<Operation *> collectives;
      kernel.walk([&](Operation *op) {
        if (isa<BlockReduceOp, GridReduceOp, GridSyncOp>(op))
          collectives.push_back(op);
      });
      for (Operation *op : collectives)
        Expander(kernel).expand(op);
    });
  }
};

} // namespace
