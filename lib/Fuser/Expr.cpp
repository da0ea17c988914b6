#include "Expr.h"

#include "Program.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace opclock::fuser;

/// Higher powers are left to the math library, which rounds less.
static constexpr int64_t kMaxExpandedPower = 16;

const Expr *ExprPool::intern(Expr expr) {
  std::vector<const void *> key = {expr.type.getAsOpaquePointer(),
                                   expr.value.getAsOpaquePointer(),
                                   expr.index,
                                   expr.tensor.getAsOpaquePointer(),
                                   expr.attributes.getAsOpaquePointer(),
                                   expr.name ? expr.name->getAsOpaquePointer()
                                             : nullptr};
  llvm::append_range(key, expr.operands);
  const Expr *&known = interned[key];
  if (known)
    return known;
  expr.id = static_cast<int>(exprs.size());
  expr.variesInRow = expr.index && expr.index->dependsOn[kColumn];
  for (const Expr *operand : expr.operands) {
    expr.variesInRow |= operand->variesInRow;
    expr.phase = std::max(expr.phase, operand->phase);
  }
  return known = &exprs.emplace_back(std::move(expr));
}

const Expr *ExprPool::constant(TypedAttr value) {
  Type type = scalarTypeOf(value.getType());
  if (value.getType().isIndex())
    value = IntegerAttr::get(type, cast<IntegerAttr>(value).getValue());
  return intern({.kind = Expr::Constant, .type = type, .value = value});
}

const Expr *ExprPool::position(const Index *index, Operation *source) {
  auto type = IntegerType::get(source->getContext(), 64);
  if (index->terms.empty())
    return constant(IntegerAttr::get(type, index->constant));
  return intern(
      {.kind = Expr::Position, .type = type, .index = index, .source = source});
}

const Expr *ExprPool::load(Value tensor, const Index *index,
                           Operation *source) {
  return intern({.kind = Expr::Load,
                 .type = scalarTypeOf(tensor.getType()),
                 .index = index,
                 .tensor = tensor,
                 .source = source});
}

const Expr *ExprPool::reduced(Value tensor, int phase) {
  return &exprs.emplace_back(Expr{.kind = Expr::Reduced,
                                  .type = scalarTypeOf(tensor.getType()),
                                  .tensor = tensor,
                                  .source = tensor.getDefiningOp(),
                                  .id = static_cast<int>(exprs.size()),
                                  .phase = phase});
}

const Expr *ExprPool::accumulator(Value tensor) {
  reduced(tensor, 0);
  exprs.back().kind = Expr::Accumulator;
  exprs.back().variesInRow = true;
  return &exprs.back();
}

/// Folds an op of constants with the op's own folder.
static TypedAttr fold(const Expr &expr) {
  Block scratch;
  Location loc = expr.source->getLoc();
  OperationState state(loc, *expr.name);
  SmallVector<Attribute> values;
  for (const Expr *operand : expr.operands) {
    if (operand->kind != Expr::Constant)
      return {};
    values.push_back(operand->value);
    state.addOperands(scratch.addArgument(operand->type, loc));
  }
  // MLIR's folder refuses to round, and 1e-5 needs it.
  if (expr.is<arith::TruncFOp>())
    return FloatAttr::get(expr.type,
                          cast<FloatAttr>(values[0]).getValueAsDouble());
  state.addTypes(expr.type);
  state.addAttributes(expr.attributes.getValue());
  Operation *op = Operation::create(state);
  scratch.push_back(op);
  SmallVector<OpFoldResult> results;
  if (failed(op->fold(values, results)) || results.size() != 1)
    return {};
  Attribute folded = dyn_cast<Attribute>(results[0]);
  if (auto argument =
          dyn_cast_or_null<BlockArgument>(dyn_cast<Value>(results[0])))
    folded = values[argument.getArgNumber()];
  return isa_and_nonnull<IntegerAttr, FloatAttr>(folded)
             ? cast<TypedAttr>(folded)
             : TypedAttr();
}

const Expr *ExprPool::build(StringRef name, Type type, const Exprs &operands,
                            Operation *source, DictionaryAttr attributes) {
  MLIRContext *context = type.getContext();
  Expr expr{.kind = Expr::Compute,
            .type = type,
            .name = OperationName(name, context),
            .attributes =
                attributes ? attributes : DictionaryAttr::get(context),
            .operands = {operands.begin(), operands.end()},
            .source = source};
  if (TypedAttr folded = fold(expr))
    return constant(folded);
  return intern(std::move(expr));
}

const Expr *ExprPool::power(const Expr *base, int64_t exponent,
                            Operation *source) {
  const Expr *one = constant(FloatAttr::get(base->type, 1.0));
  if (exponent < 0)
    return build("arith.divf", base->type,
                 {one, power(base, -exponent, source)}, source);
  if (exponent <= 1)
    return exponent == 0 ? one : base;
  const Expr *half = power(base, exponent / 2, source);
  const Expr *square = build("arith.mulf", base->type, {half, half}, source);
  return exponent % 2 == 0
             ? square
             : build("arith.mulf", base->type, {square, base}, source);
}

static std::optional<int64_t> smallWholeNumber(const Expr *expr) {
  if (expr->kind != Expr::Constant)
    return std::nullopt;
  auto real = dyn_cast<FloatAttr>(expr->value);
  double value =
      real ? real.getValueAsDouble()
           : cast<IntegerAttr>(expr->value).getValue().signedRoundToDouble();
  if (std::abs(value) <= kMaxExpandedPower && value == std::floor(value))
    return static_cast<int64_t>(value);
  return std::nullopt;
}

/// The upper half of a full product, by long multiplication of half words.
const Expr *ExprPool::highProduct(const Expr *a, const Expr *b, bool isSigned,
                                  Operation *source) {
  Type type = a->type;
  unsigned bits = type.getIntOrFloatBitWidth();
  auto number = [&](uint64_t value) {
    return constant(IntegerAttr::get(type, APInt(bits, value)));
  };
  auto op = [&](StringRef name, const Expr *x, const Expr *y) {
    return build(name, type, {x, y}, source);
  };
  if (bits == 1)
    return number(0);
  auto low = [&](const Expr *x) {
    return op("arith.andi", x, number(llvm::maxUIntN(bits / 2)));
  };
  auto high = [&](const Expr *x) {
    return op("arith.shrui", x, number(bits / 2));
  };
  auto mulAdd = [&](const Expr *x, const Expr *y, const Expr *z) {
    return op("arith.addi", op("arith.muli", x, y), z);
  };
  const Expr *first =
      mulAdd(high(a), low(b), high(op("arith.muli", low(a), low(b))));
  const Expr *second = mulAdd(low(a), high(b), low(first));
  const Expr *result =
      op("arith.addi", mulAdd(high(a), high(b), high(first)), high(second));
  if (isSigned)
    for (auto [x, y] : {std::pair(a, b), std::pair(b, a)})
      result = op("arith.subi", result,
                  op("arith.andi", op("arith.shrsi", x, number(bits - 1)), y));
  return result;
}

bool ExprPool::isSplit(Operation *op) {
  return isa<math::SincosOp, arith::AddUIExtendedOp, arith::MulSIExtendedOp,
             arith::MulUIExtendedOp>(op);
}

const Expr *ExprPool::split(OpResult result, const Exprs &operands,
                            Operation *source) {
  Operation *op = result.getOwner();
  Type type = operands[0]->type;
  bool isFirst = result.getResultNumber() == 0;
  if (isa<math::SincosOp>(op))
    return build(isFirst ? "math.sin" : "math.cos", type, operands, source);
  if (!isa<arith::AddUIExtendedOp>(op))
    return isFirst ? build("arith.muli", type, operands, source)
                   : highProduct(operands[0], operands[1],
                                 isa<arith::MulSIExtendedOp>(op), source);
  const Expr *sum = build("arith.addi", type, operands, source);
  Builder b(op);
  NamedAttribute below(
      "predicate", arith::CmpIPredicateAttr::get(op->getContext(),
                                                 arith::CmpIPredicate::ult));
  return isFirst ? sum
                 : build("arith.cmpi", b.getI1Type(), {sum, operands[0]},
                         source, b.getDictionaryAttr(below));
}

const Expr *ExprPool::compute(Value result, const Exprs &operands,
                              Operation *source) {
  Operation *op = result.getDefiningOp();
  Type type = scalarTypeOf(result.getType());
  if (isSplit(op))
    return split(cast<OpResult>(result), operands, source);
  if (isa<math::FPowIOp, math::PowFOp>(op))
    if (std::optional<int64_t> exponent = smallWholeNumber(operands[1]))
      return power(operands[0], *exponent, source);
  if (isa<arith::IndexCastOp, arith::IndexCastUIOp>(op)) {
    if (type == operands[0]->type)
      return operands[0];
    StringRef widen =
        isa<arith::IndexCastOp>(op) ? "arith.extsi" : "arith.extui";
    return build(type.isInteger(64) ? widen : "arith.trunci", type, operands,
                 source);
  }
  // Flags only permit liberties that the fuser doesn't take.
  NamedAttrList attributes;
  if (Attribute predicate = op->getAttr("predicate"))
    attributes.set("predicate", predicate);
  return build(op->getName().getStringRef(), type, operands, source,
               attributes.getDictionary(op->getContext()));
}

Exprs opclock::fuser::collect(ArrayRef<const Expr *> roots,
                              function_ref<bool(const Expr *)> known) {
  llvm::SmallPtrSet<const Expr *, 32> seen;
  Exprs found;
  Exprs pending(roots);
  while (!pending.empty()) {
    const Expr *expr = pending.pop_back_val();
    if (!seen.insert(expr).second || (known && known(expr)))
      continue;
    found.push_back(expr);
    llvm::append_range(pending, expr->operands);
  }
  llvm::sort(found, [](const Expr *a, const Expr *b) { return a->id < b->id; });
  return found;
}
