#include "Reducer.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace opclock;
using namespace opclock::fuser;
using kir::Combiner;
using vector::CombiningKind;
using Values = Reducer::Values;

/// Whether every thread can start from `initial` without counting it more than
/// once.
static bool isIdempotent(CombiningKind kind, TypedAttr initial) {
  if (kind == CombiningKind::ADD || kind == CombiningKind::XOR)
    return initial && (matchPattern(initial, m_Zero()) ||
                       matchPattern(initial, m_AnyZeroFloat()));
  if (kind == CombiningKind::MUL)
    return initial && (matchPattern(initial, m_One()) ||
                       matchPattern(initial, m_OneFloat()));
  return true;
}

Values Reducer::start() {
  Value initial = evaluator.valueOn(rows, reduction.initial);
  if (!reduction.combiner)
    return {initial};
  auto [form, kind] = *reduction.combiner;
  // The initial value stands before the first column, so it wins a tie.
  if (form == Combiner::Arg)
    return {initial, rows.spread(b.position(-1))};
  if (form == Combiner::Welford)
    return Values(reduction.arity(), b.real(initial.getType(), 0));
  if (isIdempotent(kind, reduction.initial->value))
    return {initial};
  Value isFirst = b.equal(b.add(place.member, place.part), 0);
  Value identity = b.constant(kir::identityOf(kind, reduction.result->type));
  return {arith::SelectOp::create(b, isFirst, initial, rows.spread(identity))};
}

/// Combines a tile's points into a value for each of the thread's rows.
Value Reducer::fold(Tile &tile, Value points, CombiningKind kind) {
  int64_t width = rows.size();
  if (tile.size() == width)
    return points;
  if (width == 1)
    return vector::ReductionOp::create(b, kind, points,
                                       arith::FastMathFlags::reassoc);
  auto chunk = [&](int64_t first) -> Value {
    return vector::ExtractStridedSliceOp::create(b, points, first, width, 1);
  };
  Value sum = chunk(0);
  for (int64_t first = width; first < tile.size(); first += width)
    sum = vector::makeArithReduction(b, b.getLoc(), kind, sum, chunk(first));
  return sum;
}

/// A thread meets its columns in order, so a tie changes nothing.
Values Reducer::findBest(Tile &tile, Value points, const Combiner &combiner,
                         ArrayRef<Value> state) {
  Values best = rows.unpack(state[0]);
  Values where = rows.unpack(state[1]);
  Values scalars = tile.unpack(points);
  for (auto [i, point, column] :
       llvm::enumerate(scalars, tile.columnsOfPoints())) {
    size_t row = i % best.size();
    where[row] = arith::SelectOp::create(b, combiner.beats(b, point, best[row]),
                                         column, where[row]);
    best[row] = vector::makeArithReduction(b, b.getLoc(), combiner.kind,
                                           best[row], point);
  }
  return {rows.pack(best), rows.pack(where)};
}

/// A tile is in registers, so two passes over it cost no traffic.
Values Reducer::momentsOf(Tile &tile, Value points) {
  Type element = reduction.result->type;
  Type type = rows.typeOf(element);
  auto masked = [&](Value value) {
    return tile.maskColumns(value, b.getFloatAttr(element, 0));
  };
  auto full =
      static_cast<double>(tile.size()) / static_cast<double>(rows.size());
  Value count = b.real(type, full);
  Value sum = fold(tile, points, CombiningKind::ADD);
  Value mean;
  if (tile.mayOvershoot()) {
    count =
        fold(tile, masked(tile.spread(b.real(element, 1))), CombiningKind::ADD);
    mean = arith::DivFOp::create(
        b, sum, arith::MaxNumFOp::create(b, count, b.real(type, 1)));
  } else {
    mean = arith::MulFOp::create(b, sum, b.real(type, 1 / full));
  }
  Value gaps = masked(arith::SubFOp::create(b, points, tile.spread(mean)));
  return {mean,
          fold(tile, arith::MulFOp::create(b, gaps, gaps), CombiningKind::ADD),
          count};
}

Values Reducer::add(Tile &tile, ArrayRef<Value> state) {
  Value points = evaluator.valueOn(tile, reduction.step);
  if (!reduction.combiner)
    return {points};
  const Combiner &combiner = *reduction.combiner;
  points = tile.maskColumns(
      points, kir::identityOf(combiner.kind, reduction.step->type));
  if (combiner.form == Combiner::Welford) {
    Values moments = momentsOf(tile, points);
    return state.empty() ? moments : combiner.combine(b, state, moments);
  }
  Values before = state.empty() ? start() : Values(state);
  if (combiner.form == Combiner::Arg)
    return findBest(tile, points, combiner, before);
  return combiner.combine(b, before, fold(tile, points, combiner.kind));
}

void Reducer::finish(ArrayRef<Value> state, int64_t columns) {
  Value result = state[0];
  if (reduction.partner) {
    Value partner = state[1];
    if (reduction.isWelford())
      result = arith::MulFOp::create(
          b, result, b.real(result.getType(), static_cast<double>(columns)));
    else if (b.positionType != reduction.partner->type)
      partner = arith::ExtSIOp::create(b, rows.typeOf(reduction.partner->type),
                                       partner);
    evaluator.values[reduction.partner] = partner;
  }
  evaluator.values[reduction.result] = result;
}
