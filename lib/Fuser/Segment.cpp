// Pointwise ops and views are recomputed by whichever kernel uses them, so only
// three things need a place: reductions, outputs, and tensors whose inlining
// has grown too long. Each joins an earlier segment if one thread there knows
// all that it needs, and otherwise starts a new one.
#include "Segment.h"

#include "Tracer.h"

using namespace mlir;
using namespace opclock::fuser;

/// Bounds what inlining one tensor can cost, in ops. It keeps recomputation,
/// and the tracer's recursion, linear in the program.
static constexpr int64_t kMaxInlinedOps = 96;
/// Bounds on a segment that has been joined, for registers and compile time.
static constexpr size_t kMaxExprs = 512;
static constexpr int64_t kMaxLoads = 16;
static constexpr size_t kMaxReductions = 8;
/// How many of the latest segments a tensor tries to join.
static constexpr size_t kMaxCandidates = 8;
/// A block that goes along its row twice can't share the row with others. That
/// starves the device if rows are both longer and fewer than this.
static constexpr int64_t kLongRow = 32768;
static constexpr int64_t kFewRows = 32;

Exprs Segment::allExprs() const {
  Exprs roots;
  for (const Reduction &reduction : reductions)
    roots.append({reduction.initial, reduction.step});
  for (const Store &store : stores)
    roots.push_back(store.value);
  return collect(roots);
}

int Segment::passes() const {
  int last = 0;
  for (const Reduction &reduction : reductions)
    last = std::max(last, reduction.phase());
  for (const Store &store : stores)
    if (store.variesInRow())
      last = std::max(last, store.value->phase);
  return last + 1;
}

bool opclock::fuser::prefersRows(const Exprs &exprs) {
  std::array<int64_t, 2> elements = {};
  for (const Expr *expr : exprs)
    if (expr->kind == Expr::Load && expr->variesInRow)
      for (const Term &term : expr->index->terms)
        if (term.base->variable && term.divisor == 1 && term.scale == 1)
          elements[*term.base->variable] +=
              tensorTypeOf(expr->tensor).getNumElements();
  return elements[kRow] > elements[kColumn];
}

TypedAttr opclock::fuser::foldScalarOutput(const Program &program,
                                           Value output) {
  if (tensorTypeOf(output).getNumElements() != 1)
    return {};
  llvm::SetVector<Value> sources;
  sources.insert(output);
  for (size_t i = 0; i < sources.size(); ++i) {
    Operation *op = sources[i].getDefiningOp();
    const LoopNest *nest = program.nestOf(op);
    if ((nest && nest->reduces()) || std::ssize(sources) > kMaxInlinedOps)
      return {};
    if (op)
      for (Value operand : op->getOperands())
        if (program.liveValues.contains(operand))
          sources.insert(operand);
  }
  Segment scratch(1, 1);
  Homes none;
  return Tracer(program, none, scratch, 0)
      .element(output, scratch.indices.constant(0), output.getDefiningOp())
      ->value;
}

namespace {

class Segmenter {
public:
  explicit Segmenter(const Program &program) : program(program) {}

  Segments run() {
    for (Operation *op : program.liveOps) {
      const LoopNest *nest = program.nestOf(op);
      if (nest && nest->reduces())
        placeReduction(*nest);
      else
        weigh(op);
    }
    for (Value output : program.outputs())
      if (needsStore(output) && !foldScalarOutput(program, output))
        placeStore(output);
    dropUnused();
    return std::move(segments);
  }

private:
  bool needsStore(Value tensor) const {
    return !homes.contains(tensor) && !isa<BlockArgument>(tensor) &&
           !tensor.getDefiningOp<arith::ConstantOp>() &&
           tensorTypeOf(tensor).getNumElements() != 0;
  }

  void weigh(Operation *op) {
    const LoopNest *nest = program.nestOf(op);
    int64_t weight =
        nest ? std::max<int64_t>(llvm::range_size(nest->body()) - 1, 1) : 1;
    DenseSet<std::pair<Value, AffineMap>> seen;
    for (auto [i, operand] : llvm::enumerate(op->getOperands())) {
      bool unread = nest && nest->columns != 0 &&
                    i < nest->body().getNumArguments() &&
                    !program.liveValues.contains(nest->body().getArgument(i));
      if (!unread &&
          seen.insert({operand, nest ? nest->maps[i] : AffineMap()}).second)
        weight += weights.lookup(operand);
    }
    for (Value result : op->getResults()) {
      if (!isa<TensorType>(result.getType()) ||
          !program.liveValues.contains(result))
        continue;
      if (weight > kMaxInlinedOps && needsStore(result))
        placeStore(result);
      else
        weights[result] = weight;
    }
  }

  size_t open(int64_t rows, int64_t columns) {
    segments.push_back(std::make_unique<Segment>(rows, columns));
    tracers.emplace_back(program, homes, *segments.back(), segments.size() - 1);
    return segments.size() - 1;
  }

  auto candidates() const {
    size_t end = segments.size();
    return llvm::reverse(llvm::seq(end - std::min(end, kMaxCandidates), end));
  }

  /// Whether the segment stays a good kernel if it also evaluates `added` along
  /// its rows in the pass `phase`.
  static bool hasRoom(const Segment &segment, const Exprs &added, int phase) {
    if (phase > 0 && segment.columns > kLongRow && segment.rows < kFewRows)
      return false;
    Exprs before = segment.allExprs();
    Exprs after = collect(
        llvm::to_vector(llvm::concat<const Expr *const>(before, added)));
    auto isTileLoad = [](const Expr *e) {
      return e->kind == Expr::Load && e->variesInRow;
    };
    return after.size() <= kMaxExprs &&
           llvm::count_if(after, isTileLoad) <=
               std::max<int64_t>(kMaxLoads, llvm::count_if(before, isTileLoad));
  }

  /// Whether `expr` uses something that the segment loads or reduces anyway.
  static bool sharesWork(const Segment &segment, const Expr *expr) {
    Exprs present = segment.allExprs();
    return llvm::any_of(collect(expr), [&](const Expr *part) {
      return part->kind == Expr::Reduced || (part->kind != Expr::Constant &&
                                             llvm::is_contained(present, part));
    });
  }

  bool tryReduction(size_t number, const LoopNest &nest) {
    Segment &segment = *segments[number];
    auto made = tracers[number].reductions(nest);
    if (made.empty())
      return false;
    if (!segment.stores.empty()) {
      Exprs added;
      int phase = 0;
      for (auto &[reduction, store] : made) {
        added.append({reduction.initial, reduction.step});
        phase = std::max(phase, reduction.phase());
      }
      bool related = llvm::any_of(
          added, [&](const Expr *e) { return sharesWork(segment, e); });
      if (!hasRoom(segment, added, phase) ||
          segment.reductions.size() + made.size() > kMaxReductions ||
          (!related &&
           prefersRows(collect(added)) != prefersRows(segment.allExprs())))
        return false;
    }
    for (auto &[reduction, store] : made) {
      segment.reductions.push_back(reduction);
      segment.stores.push_back(store);
      homes[store.tensor] = number;
    }
    return true;
  }

  void placeReduction(const LoopNest &nest) {
    if (!nest.combiners.empty())
      for (size_t number : candidates()) {
        Segment &segment = *segments[number];
        if (segment.rows == nest.rows && segment.columns == nest.columns &&
            !segment.isSerial() && tryReduction(number, nest))
          return;
      }
    // All that a new segment needs is in earlier ones, so this can't fail.
    tryReduction(open(nest.rows, nest.columns), nest);
  }

  /// The ways in which a tensor of `elements` may lie over a segment: as its
  /// reductions' results or operands do, or in the segment's own order.
  Indices layoutsFor(size_t number, int64_t elements) {
    Segment &segment = *segments[number];
    IndexPool &pool = segment.indices;
    Indices layouts;
    if (elements == segment.rows) {
      for (const Store &store : segment.stores)
        if (!store.variesInRow())
          layouts.push_back(store.index);
    } else if (elements == segment.rows * segment.columns &&
               !segment.isSerial()) {
      for (const Reduction &reduction : segment.reductions) {
        const LoopNest &nest = *program.nestOf(reduction.result->source);
        layouts.push_back(
            pool.flatten(tracers[number].loopsOf(nest), nest.extents));
      }
      layouts.push_back(
          pool.add(pool.axis(kColumn), pool.axis(kRow), segment.columns));
      layouts.push_back(
          pool.add(pool.axis(kRow), pool.axis(kColumn), segment.rows));
    }
    return layouts;
  }

  void addStore(size_t number, const Store &store) {
    segments[number]->stores.push_back(store);
    homes[store.tensor] = number;
  }

  bool tryStore(size_t number, Value tensor, bool mustShare) {
    Segment &segment = *segments[number];
    for (const Index *index :
         layoutsFor(number, tensorTypeOf(tensor).getNumElements())) {
      Store store{
          tensor, index,
          tracers[number].element(tensor, index, tensor.getDefiningOp())};
      if (store.value &&
          hasRoom(segment, {store.value},
                  store.variesInRow() ? store.value->phase : 0) &&
          (mustShare ? sharesWork(segment, store.value)
                     : segment.reductions.empty())) {
        addStore(number, store);
        return true;
      }
    }
    return false;
  }

  void placeStore(Value tensor) {
    for (bool mustShare : {true, false})
      for (size_t number : candidates())
        if (tryStore(number, tensor, mustShare))
          return;
    size_t number = open(1, tensorTypeOf(tensor).getNumElements());
    const Index *index = segments[number]->indices.axis(kColumn);
    addStore(number,
             {tensor, index,
              tracers[number].element(tensor, index, tensor.getDefiningOp())});
  }

  /// Keeps only the stores that are outputs or that a later kernel loads.
  void dropUnused() {
    DenseSet<Value> needed(llvm::from_range, program.outputs());
    for (auto &segment : llvm::reverse(segments)) {
      llvm::erase_if(segment->stores, [&](const Store &s) {
        return !needed.contains(s.tensor);
      });
      for (const Expr *expr : segment->allExprs())
        if (expr->kind == Expr::Load && !segment->stores.empty())
          needed.insert(expr->tensor);
    }
    tracers.clear();
    llvm::erase_if(segments,
                   [](auto &segment) { return segment->stores.empty(); });
  }

  const Program &program;
  Homes homes;
  /// What inlining each tensor costs; nothing for those that are loaded.
  DenseMap<Value, int64_t> weights;
  Segments segments;
  std::deque<Tracer> tracers;
};

} // namespace

Segments opclock::fuser::segment(const Program &program) {
  return Segmenter(program).run();
}
