#include "KernelBuilder.h"

#include "ScopeNames.h"
#include "Tile.h"
#include "opclock/Dialect/Kir/Ops.h"
#include "opclock/Dialect/Opclock/Ops.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Iterators.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace opclock;
using namespace opclock::fuser;
using Values = kir::KernelOpBuilder::Values;
using vector::CombiningKind;

namespace {

/// Positions fit 32 bits below this, with room for the points past a row's end.
constexpr int64_t kMaxNarrowPosition = int64_t(1) << 30;

bool fitsNarrowPositions(const Segment &segment) {
  SmallVector<const Index *> pending;
  for (const Expr *expr : segment.allExprs())
    if (expr->index)
      pending.push_back(expr->index);
  DenseSet<const Index *> seen;
  while (!pending.empty()) {
    const Index *index = pending.pop_back_val();
    if (index->max - std::min<int64_t>(index->min, 0) > kMaxNarrowPosition)
      return false;
    for (const Term &term : index->terms)
      if (seen.insert(term.base).second)
        pending.push_back(term.base);
  }
  return segment.rows * segment.columns <= kMaxNarrowPosition;
}

/// For each add or subtract that takes a multiply with it, that multiply.
/// Deciding here, and not in the back end, keeps probes from changing the bits.
DenseMap<const Expr *, const Expr *> findContractions(const Segment &segment) {
  Exprs exprs = segment.allExprs();
  DenseMap<const Expr *, int> uses;
  for (const Expr *expr : exprs)
    for (const Expr *operand : expr->operands)
      ++uses[operand];
  for (const Reduction &reduction : segment.reductions)
    for (const Expr *root : {reduction.initial, reduction.step})
      ++uses[root];
  for (const Store &store : segment.stores)
    ++uses[store.value];
  DenseMap<const Expr *, const Expr *> products;
  for (const Expr *expr : exprs)
    if (expr->is<arith::AddFOp>() || expr->is<arith::SubFOp>())
      for (const Expr *operand : expr->operands)
        if (operand->is<arith::MulFOp>() && uses[operand] == 1 &&
            operand->variesInRow == expr->variesInRow)
          products.try_emplace(expr, operand);
  return products;
}

/// Whether every thread can start from the initial value without counting it
/// more than once.
bool isIdempotent(const Reduction &reduction) {
  TypedAttr value = reduction.initial->value;
  if (reduction.kind == CombiningKind::ADD ||
      reduction.kind == CombiningKind::XOR)
    return value && (matchPattern(value, m_Zero()) ||
                     matchPattern(value, m_AnyZeroFloat()));
  if (reduction.kind == CombiningKind::MUL)
    return value &&
           (matchPattern(value, m_One()) || matchPattern(value, m_OneFloat()));
  return true;
}

std::string namesOf(ArrayRef<const Reduction *> reductions) {
  return joinNames(llvm::map_to_vector(
      reductions, [](const Reduction *r) { return nameOf(*r); }));
}

class KernelBuilder {
public:
  KernelBuilder(gpu::GPUFuncOp kernel, const Segment &segment,
                const Schedule &schedule, const KernelMemory &memory)
      : b(kernel, IntegerType::get(kernel.getContext(),
                                   fitsNarrowPositions(segment) ? 32 : 64)),
        segment(segment), schedule(schedule), memory(memory),
        products(findContractions(segment)) {
    for (auto [sum, product] : products)
      contracted.insert(product);
  }

  void run() {
    b.setInsertionPointToStart(&b.kernel.getBody().front());
    b.setInsertionPoint(gpu::ReturnOp::create(b));
    auto setUp = b.track([&] {
      place.emplace(b, segment, schedule);
      rows.emplace(b, segment, schedule, *place, nullptr);
      if (schedule.trips == 1)
        tile.emplace(b, segment, schedule, *place, b.position(0));
    });
    for (int phase = 0; phase < segment.passes(); ++phase)
      buildPass(phase);
    b.when(isLastBlock, [&] { storeRows(); });
    joinNextScope(setUp);
  }

private:
  /// Marks the ops that `body` builds as one scope.
  void mark(const std::string &name, StringRef kind, Operation *source,
            function_ref<void()> body) {
    b.setLoc(source->getLoc());
    auto [first, last] = b.track(body);
    if (!first)
      return;
    Attribute group = b.getI32IntegerAttr(groups++);
    for (Operation &op : llvm::make_range(first->getIterator(),
                                          std::next(last->getIterator()))) {
      op.setAttr(kScopeAttr, b.getStringAttr(name));
      op.setAttr(kKindAttr, b.getStringAttr(kind));
      op.setAttr(kGroupAttr, group);
    }
  }

  /// Finding a tile's place takes too few instructions for a scope of its own.
  static void joinNextScope(std::pair<Operation *, Operation *> ops) {
    if (Operation *marked = ops.second ? ops.second->getNextNode() : nullptr)
      for (Operation *op = ops.first; op != marked; op = op->getNextNode())
        op->setDiscardableAttrs(marked->getDiscardableAttrDictionary());
  }

  Tile &tileOf(const Expr *expr) { return expr->variesInRow ? *tile : *rows; }

  Value valueOn(Tile &points, const Expr *expr) {
    return points.spread(expr->kind == Expr::Constant ? b.constant(expr->value)
                                                      : values.lookup(expr));
  }

  Exprs missing(ArrayRef<const Expr *> roots) {
    Exprs exprs = collect(roots, [&](const Expr *e) {
      return e->kind == Expr::Constant || values.contains(e);
    });
    llvm::erase_if(exprs,
                   [&](const Expr *e) { return contracted.contains(e); });
    return exprs;
  }

  Value contract(const Expr *sum, const Expr *product) {
    Tile &points = tileOf(sum);
    bool productFirst = sum->operands[0] == product;
    Value x = valueOn(points, product->operands[0]);
    Value y = valueOn(points, product->operands[1]);
    Value z = valueOn(points, sum->operands[productFirst ? 1 : 0]);
    if (sum->is<arith::SubFOp>()) {
      Value &negated = productFirst ? z : x;
      negated = arith::NegFOp::create(b, negated);
    }
    return math::FmaOp::create(b, x, y, z);
  }

  /// ptxas would merge a plain second extension with the first, and keep that
  /// alive. Negating on both sides is exact and free, and hides it.
  Value extendAgain(Value narrow, Type wide) {
    Value negated = kir::OpaqueOp::create(b, arith::NegFOp::create(b, narrow));
    return arith::NegFOp::create(b, arith::ExtFOp::create(b, wide, negated));
  }

  Value compute(const Expr *expr) {
    Tile &points = tileOf(expr);
    if (!expr->name)
      return points.positions(expr->index);
    if (const Expr *product = products.lookup(expr))
      return contract(expr, product);
    if (forgotten.contains(expr))
      return extendAgain(valueOn(points, expr->operands[0]),
                         points.typeOf(expr->type));
    OperationState state(b.getLoc(), *expr->name);
    for (const Expr *operand : expr->operands)
      state.addOperands(valueOn(points, operand));

    state.addTypes(points.typeOf(expr->type));
    state.addAttributes(expr->attributes.getValue());
    return b.OpBuilder::create(state)->getResult(0);
  }

  /// All loads share a scope, so that they are in flight together.
  void buildLoads(const Exprs &loads) {
    SmallVector<std::string> names;
    for (const Expr *load : loads)
      names.push_back(memory.tensors.at(load->tensor).name);
    mark("load " + joinNames(names), "load", loads.front()->source, [&] {
      for (const Expr *load : loads)
        values[load] = tileOf(load).load(memory.tensors.at(load->tensor).memory,
                                         load->index, load->type);
    });
  }

  void build(Exprs exprs) {
    auto isLoad = [](const Expr *e) { return e->kind == Expr::Load; };
    if (Exprs loads(llvm::make_filter_range(exprs, isLoad)); !loads.empty())
      buildLoads(loads);
    llvm::erase_if(exprs, isLoad);
    for (ArrayRef<const Expr *> rest = exprs; !rest.empty();) {
      const Expr *first = rest.front();
      ArrayRef<const Expr *> run = rest.take_while([&](const Expr *e) {
        return e == first || (e->source == first->source && !isCostly(*e) &&
                              !isCostly(*first));
      });
      rest = rest.drop_front(run.size());
      SmallVector<std::string> names;
      for (const Expr *expr : run)
        names.push_back((products.contains(expr) ? "mul+" : "") +
                        nameOf(*expr));
      mark(joinNames(names), "compute", first->source, [&] {
        for (const Expr *expr : run) {
          Value value = compute(expr);
          values[expr] = value;
        }
      });
    }
  }

  void buildStore(const Store &store, Tile &points,
                  function_ref<Value()> condition) {
    const KernelTensor &tensor = memory.tensors.at(store.tensor);
    mark("store " + tensor.name, "store", store.tensor.getDefiningOp(), [&] {
      points.store(valueOn(points, store.value), tensor.memory, store.index,
                   condition());
    });
  }

  void storeRows() {
    for (const Store &store : segment.stores) {
      if (store.variesInRow())
        continue;
      build(missing(store.value));
      buildStore(store, *rows, [&] {
        return schedule.columnThreads == 1 ? nullptr
                                           : b.equal(place->member, 0);
      });
    }
  }

  Value startOf(const Reduction &reduction) {
    Value initial = valueOn(*rows, reduction.initial);
    if (!reduction.kind || isIdempotent(reduction))
      return initial;
    Value isFirst = b.equal(b.add(place->member, place->part), 0);
    Value identity =
        b.constant(kir::identityOf(*reduction.kind, reduction.result->type));
    return arith::SelectOp::create(b, isFirst, initial, rows->spread(identity));
  }

  /// Combines the tile's points into a value for each of the thread's rows.
  Value accumulate(const Reduction &reduction, CombiningKind kind, Value sum) {
    Value points =
        tile->maskColumns(valueOn(*tile, reduction.step),
                          kir::identityOf(kind, reduction.step->type));
    auto combine = [&](Value x, Value y) {
      return vector::makeArithReduction(b, b.getLoc(), kind, x, y);
    };
    int64_t width = rows->size();
    if (tile->size() == width)
      return combine(sum, points);
    if (width == 1)
      return combine(sum, vector::ReductionOp::create(
                              b, kind, points, arith::FastMathFlags::reassoc));
    for (int64_t first = 0; first < tile->size(); first += width)
      sum = combine(sum, vector::ExtractStridedSliceOp::create(b, points, first,
                                                               width, 1));
    return sum;
  }

  /// One tile's share of a pass. Returns the reductions' new sums.
  Values buildTile(ArrayRef<const Expr *> roots, ArrayRef<const Store *> stores,
                   ArrayRef<const Reduction *> reductions, Values sums) {
    for (auto [reduction, sum] : llvm::zip(reductions, sums))
      if (reduction->accumulator)
        values[reduction->accumulator] = sum;
    build(missing(roots));
    for (const Store *store : stores)
      buildStore(*store, *tile, [] { return nullptr; });
    if (reductions.empty())
      return sums;
    // Siblings share a scope, as ptxas interleaves their independent chains.
    mark(namesOf(reductions) + " in thread", "compute",
         reductions.front()->result->source, [&] {
           for (auto [reduction, sum] : llvm::zip(reductions, sums))
             sum = reduction->kind ? accumulate(*reduction, *reduction->kind,
                                                sum ? sum : startOf(*reduction))
                                   : valueOn(*tile, reduction->step);
         });
    return sums;
  }

  void buildPass(int phase) {
    SmallVector<const Reduction *> reductions;
    SmallVector<const Store *> stores;
    Exprs roots;
    for (const Reduction &reduction : segment.reductions)
      if (reduction.phase() == phase) {
        reductions.push_back(&reduction);
        roots.append({reduction.initial, reduction.step});
      }
    for (const Store &store : segment.stores)
      if (store.variesInRow() && store.value->phase == phase) {
        stores.push_back(&store);
        roots.push_back(store.value);
      }
    if (roots.empty())
      return;
    Values sums(reductions.size());
    if (schedule.trips == 1) {
      sums = buildTile(roots, stores, reductions, sums);
      forgetExtensions();
    } else {
      sums = buildLoop(roots, stores, reductions);
    }
    if (!reductions.empty())
      reduceAcrossThreads(reductions, sums);
  }

  Values buildLoop(ArrayRef<const Expr *> roots, ArrayRef<const Store *> stores,
                   ArrayRef<const Reduction *> reductions) {
    Exprs invariants = missing(roots);
    llvm::erase_if(invariants, [](const Expr *e) { return e->variesInRow; });
    build(invariants);
    Operation *source = reductions.empty()
                            ? stores.front()->tensor.getDefiningOp()
                            : reductions.front()->result->source;
    Values sums;
    mark("loop along row", "loop", source, [&] {
      for (const Reduction *reduction : reductions)
        sums.push_back(startOf(*reduction));
      sums = b.repeat(
          schedule.trips, sums, [&](Value trip, const Values &carried) {
            auto setUp = b.track(
                [&] { tile.emplace(b, segment, schedule, *place, trip); });
            Values next = buildTile(roots, stores, reductions, carried);
            joinNextScope(setUp);
            return next;
          });
    });
    for (const Expr *expr : collect(roots))
      if (expr->variesInRow)
        values.erase(expr);
    return sums;
  }

  /// A widened copy of a tile doubles its registers and takes one instruction
  /// to make again, so it doesn't outlive a pass.
  void forgetExtensions() {
    for (const Expr *expr : segment.allExprs())
      if (expr->variesInRow && expr->is<arith::ExtFOp>() && values.erase(expr))
        forgotten.insert(expr);
  }

  /// Reduces all of a pass's sums together, with one barrier or one grid wait.
  void reduceAcrossThreads(ArrayRef<const Reduction *> reductions,
                           Values sums) {
    if (schedule.columnThreads > 1 || schedule.split > 1) {
      SmallVector<StringRef> kinds;
      Values scalars;
      for (auto [reduction, sum] : llvm::zip(reductions, sums)) {
        scalars.append(rows->unpack(sum));
        kinds.resize(scalars.size(),
                     vector::stringifyCombiningKind(
                         reduction->kind.value_or(CombiningKind::ADD)));
      }
      Values results = buildCollective(b.getStrArrayAttr(kinds), scalars,
                                       namesOf(reductions),
                                       reductions.front()->result->source);
      for (auto [i, sum] : llvm::enumerate(sums))
        sum =
            rows->pack(ArrayRef(results).slice(i * rows->size(), rows->size()));
    }
    for (auto [reduction, sum] : llvm::zip(reductions, sums))
      values[reduction->result] = sum;
  }

  Values buildCollective(ArrayAttr kinds, const Values &scalars,
                         const std::string &name, Operation *source) {
    auto size = static_cast<uint32_t>(schedule.columnThreads);
    auto stride = static_cast<uint32_t>(
        schedule.vectorAxis == kRow ? schedule.rowThreads : 1);
    TypeRange types = ValueRange(scalars).getTypes();
    Values results;
    if (schedule.split == 1) {
      mark("block " + name, "block_reduce", source, [&] {
        results =
            kir::BlockReduceOp::create(b, types, kinds, scalars, size, stride)
                .getResults();
      });
      return results;
    }
    mark("grid " + name, "grid_reduce", source, [&] {
      auto op = kir::GridReduceOp::create(b, b.getI1Type(), types, kinds,
                                          scalars, size, stride, schedule.split,
                                          memory.partials, memory.tickets);
      isLastBlock = op.getLast();
      results = op.getResults();
    });
    return results;
  }

  kir::KernelOpBuilder b;
  const Segment &segment;
  const Schedule &schedule;
  const KernelMemory &memory;
  DenseMap<const Expr *, const Expr *> products;
  DenseSet<const Expr *> contracted;
  DenseSet<const Expr *> forgotten;
  std::optional<ThreadPlace> place;
  std::optional<Tile> rows;
  std::optional<Tile> tile;
  DenseMap<const Expr *, Value> values;
  Value isLastBlock;
  int groups = 0;
};

} // namespace

void opclock::fuser::buildKernel(gpu::GPUFuncOp kernel, const Segment &segment,
                                 const Schedule &schedule,
                                 const KernelMemory &memory) {
  KernelBuilder(kernel, segment, schedule, memory).run();
  kernel.walk<WalkOrder::PostOrder, ReverseIterator>([](Operation *op) {
    if (isOpTriviallyDead(op))
      op->erase();
  });
}
