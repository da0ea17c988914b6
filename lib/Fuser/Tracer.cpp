#include "Tracer.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace opclock::fuser;

const Expr *Tracer::element(Value tensor, const Index *flat, Operation *user) {
  if (auto known = elements.find({tensor, flat}); known != elements.end())
    return known->second;
  const Expr *expr = define(tensor, flat, user);
  return elements[{tensor, flat}] = expr;
}

const Expr *Tracer::define(Value tensor, const Index *flat, Operation *user) {
  if (auto home = homes.find(tensor); home != homes.end()) {
    if (home->second < number)
      return segment.exprs.load(tensor, flat, user);
    for (const Store &store : segment.stores)
      if (store.tensor == tensor && store.index == flat)
        return store.value;
    return nullptr;
  }
  Operation *op = tensor.getDefiningOp();
  if (!op)
    return segment.exprs.load(tensor, flat, user);
  if (auto constant = dyn_cast<arith::ConstantOp>(op)) {
    if (auto splat = dyn_cast<SplatElementsAttr>(constant.getValue()))
      return segment.exprs.constant(splat.getSplatValue<TypedAttr>());
    return segment.exprs.load(tensor, flat, user);
  }
  if (isa<tensor::EmptyOp>(op))
    return segment.exprs.constant(
        Builder(op).getZeroAttr(scalarTypeOf(tensor.getType())));
  if (isa<tensor::ExpandShapeOp, tensor::CollapseShapeOp, tensor::CastOp>(op))
    return element(op->getOperand(0), flat, user);
  if (const LoopNest *nest = program.nestOf(op))
    return ofNest(*nest, cast<OpResult>(tensor).getResultNumber(), flat);

  Exprs operands;
  for (Value input : op->getOperands())
    operands.push_back(isa<TensorType>(input.getType())
                           ? element(input, flat, op)
                           : scalar(input, outside));
  return llvm::is_contained(operands, nullptr)
             ? nullptr
             : segment.exprs.compute(tensor, operands, op);
}

const Expr *Tracer::ofNest(const LoopNest &nest, unsigned result,
                           const Index *flat) {
  unsigned init = nest.firstInit() + result;
  if (nest.columns == 0)
    return element(nest.op->getOperand(init), flat, nest.op);
  Frame frame{&nest, Indices(nest.extents.size(), segment.indices.constant(0))};
  ArrayRef<int64_t> shape = tensorTypeOf(nest.op->getResult(result)).getShape();
  for (auto [expr, size, index] :
       llvm::zip(nest.maps[init].getResults(), shape,
                 segment.indices.unflatten(flat, shape)))
    if (size != 1)
      frame.loops[cast<AffineDimExpr>(expr).getPosition()] = index;
  return scalar(nest.body().getTerminator()->getOperand(result), frame);
}

const Index *Tracer::offset(const Frame &frame, unsigned position) {
  Indices indices;
  for (AffineExpr expr : frame.nest->maps[position].getResults())
    indices.push_back(segment.indices.apply(expr, frame.loops));
  return segment.indices.flatten(
      indices, tensorTypeOf(frame.nest->op->getOperand(position)).getShape());
}

const Expr *Tracer::operand(const Frame &frame, unsigned position) {
  Value value = frame.nest->op->getOperand(position);
  if (!isa<TensorType>(value.getType()))
    return scalar(value, outside);
  return element(value, offset(frame, position), frame.nest->op);
}

const Expr *Tracer::scalar(Value root, Frame &inner) {
  auto frameOf = [&](Value value) -> Frame & {
    return inner.nest && value.getParentBlock() == &inner.nest->body()
               ? inner
               : outside;
  };
  // With a stack of its own, as a chain of scalar ops can be very long.
  SmallVector<Value> pending = {root};
  while (!pending.empty()) {
    Value value = pending.back();
    Frame &frame = frameOf(value);
    if (frame.values.contains(value)) {
      pending.pop_back();
      continue;
    }
    Operation *op = value.getDefiningOp();
    Operation *source = frame.nest ? frame.nest->op : op;
    const Expr *expr = nullptr;
    if (!op) {
      expr = operand(frame, cast<BlockArgument>(value).getArgNumber());
    } else if (auto constant = dyn_cast<arith::ConstantOp>(op)) {
      expr = segment.exprs.constant(constant.getValue());
    } else if (std::optional<unsigned> loop = indexedLoop(op)) {
      expr = segment.exprs.position(frame.loops[*loop], source);
    } else {
      size_t waiting = pending.size();
      Exprs operands;
      for (Value input : llvm::reverse(op->getOperands())) {
        operands.insert(operands.begin(), frameOf(input).values.lookup(input));
        if (!operands.front())
          pending.push_back(input);
      }
      if (pending.size() > waiting)
        continue;
      expr = segment.exprs.compute(value, operands, source);
    }
    if (!expr)
      return nullptr;
    frame.values[value] = expr;
  }
  return frameOf(root).values.lookup(root);
}

Indices Tracer::loopsOf(const LoopNest &nest) {
  Indices loops(nest.extents.size());
  for (Axis axis : {kRow, kColumn}) {
    ArrayRef<unsigned> members =
        axis == kRow ? nest.rowLoops : nest.columnLoops;
    SmallVector<int64_t> shape;
    for (unsigned loop : members)
      shape.push_back(nest.extents[loop]);
    for (auto [loop, index] : llvm::zip(
             members,
             segment.indices.unflatten(segment.indices.axis(axis), shape)))
      loops[loop] = index;
  }
  return loops;
}

SmallVector<std::pair<Reduction, Store>>
Tracer::reductions(const LoopNest &nest) {
  Frame frame{&nest, loopsOf(nest)};
  bool inOrder = nest.combiners.empty();
  SmallVector<std::pair<Reduction, Store>> made(nest.liveResults.size());
  for (auto [result, entry] : llvm::zip(nest.liveResults, made)) {
    unsigned init = nest.firstInit() + result;
    entry.second = {nest.op->getResult(result), offset(frame, init)};
    if (inOrder)
      entry.first.accumulator = segment.exprs.accumulator(entry.second.tensor);
    if (inOrder && init < nest.body().getNumArguments())
      frame.values[nest.body().getArgument(init)] = entry.first.accumulator;
  }
  for (auto [i, result] : llvm::enumerate(nest.liveResults)) {
    auto &[reduction, store] = made[i];
    if (!inOrder)
      reduction.kind = nest.combiners[i].kind;
    reduction.initial = operand(frame, nest.firstInit() + result);
    reduction.step =
        scalar(inOrder ? nest.body().getTerminator()->getOperand(result)
                       : nest.combiners[i].operand,
               frame);
    if (!reduction.initial || !reduction.step)
      return {};
    int phase = std::max(reduction.initial->phase, reduction.step->phase);
    reduction.result = store.value =
        segment.exprs.reduced(store.tensor, phase + 1);
  }
  return made;
}
