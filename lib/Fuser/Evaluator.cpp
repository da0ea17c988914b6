#include "Evaluator.h"

#include "ScopeNames.h"
#include "opclock/Dialect/Kir/Ops.h"
#include "opclock/Dialect/Opclock/Ops.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace opclock;
using namespace opclock::fuser;

/// Deciding here, and not in the back end, keeps probes from changing the bits.
static DenseMap<const Expr *, const Expr *>
findContractions(const Segment &segment) {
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

Evaluator::Evaluator(kir::KernelOpBuilder &b, const Segment &segment,
                     const KernelMemory &memory)
    : b(b), segment(segment), memory(memory),
      products(findContractions(segment)) {
  contracted.insert_range(llvm::make_second_range(products));
}

/// NVRTC would sink each load to its first use, and so wait for them in turn.
/// This opens the scope after theirs, where it doesn't hide them from a settle.
void Evaluator::holdLoads() {
  for (const Expr *load : std::exchange(inFlight, {}))
    if (Value &value = values[load]; PinOp::accepts(value.getType()))
      value = kir::OpaqueOp::create(b, value);
}

void Evaluator::mark(const std::string &name, StringRef kind, Operation *source,
                     function_ref<void()> body) {
  b.setLoc(source->getLoc());
  auto [first, last] = b.track([&] {
    holdLoads();
    body();
  });
  if (!first)
    return;
  Attribute group = b.getI32IntegerAttr(groups++);
  for (Operation &op :
       llvm::make_range(first->getIterator(), std::next(last->getIterator()))) {
    op.setAttr(kScopeAttr, b.getStringAttr(name));
    op.setAttr(kKindAttr, b.getStringAttr(kind));
    op.setAttr(kGroupAttr, group);
  }
}

void Evaluator::joinNextScope(std::pair<Operation *, Operation *> ops) {
  if (Operation *marked = ops.second ? ops.second->getNextNode() : nullptr)
    for (Operation *op = ops.first; op != marked; op = op->getNextNode())
      op->setDiscardableAttrs(marked->getDiscardableAttrDictionary());
}

Tile &Evaluator::tileOf(const Expr *expr) {
  return expr->variesInRow
             ? *(elsewhere.contains(expr) ? elsewhere[expr] : &*tile)
             : *rows;
}

Tile &Evaluator::tileForIndex(const Expr *expr) {
  Tile &points = tileOf(expr);
  for (const Expr *data : expr->operands)
    points.give(data, valueOn(points, data));
  return points;
}

Value Evaluator::valueOn(Tile &points, const Expr *expr) {
  if (expr->kind == Expr::Constant)
    return points.spread(b.constant(expr->value));
  // Loaded halves stay two to a register until their first use.
  Value value = values.lookup(expr);
  if (isHalf(getElementTypeOrSelf(value))) {
    Value narrow = value;
    auto vector = dyn_cast<VectorType>(narrow.getType());
    value = arith::ExtFOp::create(
        b, vector ? vector.clone(expr->type) : expr->type, narrow);
    if (narrow.getParentBlock() == b.getBlock())
      values[expr] = value;
  }
  return points.spread(value);
}

Exprs Evaluator::missing(ArrayRef<const Expr *> roots) const {
  Exprs exprs = collect(roots, [&](const Expr *e) {
    return e->kind == Expr::Constant || values.contains(e);
  });
  llvm::erase_if(exprs, [&](const Expr *e) { return contracted.contains(e); });
  return exprs;
}

Value Evaluator::contract(const Expr *sum, const Expr *product) {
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
static Value extendAgain(kir::KernelOpBuilder &b, Value narrow, Type wide) {
  Value negated = kir::OpaqueOp::create(b, arith::NegFOp::create(b, narrow));
  return arith::NegFOp::create(b, arith::ExtFOp::create(b, wide, negated));
}

Value Evaluator::check(const Expr *expr) {
  Tile &points = tileOf(expr);
  Value holds = valueOn(points, expr->operands[1]);
  if (isa<VectorType>(holds.getType()))
    holds = vector::ReductionOp::create(b, vector::CombiningKind::AND, holds);
  Value number =
      b.constant(b.getI32IntegerAttr(memory.faultNumbers.at(expr->message)));
  Value none = b.constant(b.getI32IntegerAttr(0));
  fault = arith::SelectOp::create(b, holds, fault ? fault : none, number);
  faultSource = expr->source;
  return valueOn(points, expr->operands[0]);
}

/// One branch serves all the checks that were built together.
void Evaluator::reportFault() {
  Value number = std::exchange(fault, nullptr);
  mark("store faults", "store", faultSource, [&] {
    Value none = b.constant(b.getI32IntegerAttr(0));
    b.when(arith::CmpIOp::create(b, arith::CmpIPredicate::ne, number, none),
           [&] {
             memref::StoreOp::create(b, number, memory.faults,
                                     b.toIndex(b.position(0)));
           });
  });
}

Value Evaluator::compute(const Expr *expr) {
  Tile &points = tileOf(expr);
  Type type = points.typeOf(expr->type);
  if (expr->kind == Expr::Position)
    return tileForIndex(expr).positions(expr->index);
  if (expr->kind == Expr::Check)
    return check(expr);
  if (!expr->name) {
    Value narrow = arith::TruncFOp::create(b, points.typeOf(expr->narrow),
                                           valueOn(points, expr->operands[0]));
    return arith::ExtFOp::create(b, type, narrow);
  }
  if (const Expr *product = products.lookup(expr))
    return contract(expr, product);
  if (forgotten.contains(expr))
    return extendAgain(b, valueOn(points, expr->operands[0]), type);
  OperationState state(b.getLoc(), *expr->name);
  for (const Expr *operand : expr->operands)
    state.addOperands(valueOn(points, operand));
  state.addTypes(type);
  state.addAttributes(expr->attributes.getValue());
  return b.OpBuilder::create(state)->getResult(0);
}

/// They share a scope, so that they are in flight together.
void Evaluator::buildLoads(const Exprs &loads) {
  SmallVector<std::string> names;
  for (const Expr *load : loads)
    names.push_back(memory.tensors.at(load->tensor).name);
  bool gathers = !loads.front()->operands.empty();
  mark((gathers ? "gather " : "load ") + joinNames(names), "load",
       loads.front()->source, [&] {
         for (const Expr *load : loads) {
           Value value = tileForIndex(load).load(
               memory.tensors.at(load->tensor).memory, load->index, load->type);
           values[load] = value;
         }
       });
  if (loads.size() > 1)
    inFlight = loads;
}

void Evaluator::buildOps(ArrayRef<const Expr *> exprs) {
  while (!exprs.empty()) {
    const Expr *first = exprs.front();
    // Rounding an op's result is a part of the op.
    ArrayRef<const Expr *> run = exprs.take_while([&](const Expr *e) {
      return e == first ||
             (e->source == first->source &&
              (e->kind == Expr::Round || (!isCostly(*e) && !isCostly(*first))));
    });
    exprs = exprs.drop_front(run.size());
    SmallVector<std::string> names;
    for (const Expr *expr : run)
      if (expr == first || expr->kind != Expr::Round)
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

void Evaluator::build(Exprs exprs) {
  auto isKnown = [&](const Expr *e) {
    return e->kind == Expr::Constant || values.contains(e);
  };
  auto isLoad = [](const Expr *e) { return e->kind == Expr::Load; };
  while (true) {
    Exprs ready(llvm::make_filter_range(exprs, [&](const Expr *e) {
      return isLoad(e) && llvm::all_of(e->operands, isKnown);
    }));
    if (!ready.empty())
      buildLoads(ready);
    llvm::erase_if(exprs, isKnown);
    Exprs gathers(llvm::make_filter_range(exprs, isLoad));
    if (gathers.empty())
      break;
    // Their indices come first, as far as those don't wait for a gather too.
    DenseSet<const Expr *> waiting;
    Exprs indices;
    for (const Expr *expr : collect(gathers, isKnown))
      if (isLoad(expr) || llvm::any_of(expr->operands, [&](const Expr *e) {
            return waiting.contains(e);
          }))
        waiting.insert(expr);
      else if (!contracted.contains(expr))
        indices.push_back(expr);
    buildOps(indices);
  }
  buildOps(exprs);
  if (fault)
    reportFault();
}

void Evaluator::store(const Store &store, Tile &points,
                      function_ref<Value()> condition) {
  const KernelTensor &tensor = memory.tensors.at(store.tensor);
  mark("store " + tensor.name, "store", store.tensor.getDefiningOp(), [&] {
    Value value = values.lookup(store.value);
    if (!value ||
        getElementTypeOrSelf(value) != getElementTypeOrSelf(tensor.memory))
      value = valueOn(points, store.value);
    points.store(value, tensor.memory, store.index,
                 condition ? condition() : nullptr);
  });
}

void Evaluator::forgetExtensions() {
  for (const Expr *expr : segment.allExprs())
    if (expr->variesInRow && expr->is<arith::ExtFOp>() && values.erase(expr))
      forgotten.insert(expr);
}
