#include "Program.h"

#include "Emit/ScalarOps.h"
#include "Expr.h"

#include "mlir/Dialect/Linalg/IR/LinalgInterfaces.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/DialectResourceBlobManager.h"

using namespace mlir;
using namespace opclock::fuser;
using vector::CombiningKind;

/// Far beyond any device's memory, and far from overflowing 64-bit positions.
static constexpr int64_t kMaxElements = int64_t(1) << 48;
static constexpr int64_t kMaxMapConstant = int64_t(1) << 31;
static constexpr size_t kMaxRank = 32;
static constexpr size_t kMaxBodyOps = 2000;

std::optional<unsigned> opclock::fuser::indexedLoop(Operation *op) {
  if (op->getName().getStringRef() != "linalg.index")
    return std::nullopt;
  return op->getAttrOfType<IntegerAttr>("dim").getInt();
}

Type opclock::fuser::scalarTypeOf(Type type) {
  Type element = getElementTypeOrSelf(type);
  return element.isIndex() ? IntegerType::get(type.getContext(), 64) : element;
}

static bool isTooLarge(ArrayRef<int64_t> shape) {
  int64_t count = 1;
  for (int64_t size : shape)
    if (llvm::MulOverflow(count, std::max<int64_t>(size, 1), count) ||
        count > kMaxElements)
      return true;
  return false;
}

static LogicalResult checkType(Type type, Location loc) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (isa<TensorType>(type) &&
      (!tensor || !tensor.hasStaticShape() || tensor.getEncoding()))
    return emitError(loc) << "unsupported type " << type
                          << ": tensors must be dense, with a static shape";
  Type element = tensor ? tensor.getElementType() : type;
  if (!element.isF32() && !element.isF64() && !element.isIndex() &&
      !element.isSignlessInteger(1) && !element.isSignlessInteger(32) &&
      !element.isSignlessInteger(64))
    return emitError(loc)
           << "unsupported type " << type
           << ": elements must be f32, f64, i1, i32, i64 or index";
  if (tensor &&
      (tensor.getShape().size() > kMaxRank || isTooLarge(tensor.getShape())))
    return emitError(loc) << type << " is too large: the limits are "
                          << kMaxRank << " dimensions and 2^48 elements";
  return success();
}

static LogicalResult checkConstant(arith::ConstantOp op) {
  auto type = dyn_cast<RankedTensorType>(op.getType());
  if (!type || isa<DenseElementsAttr>(op.getValue()))
    return success();
  auto resource = dyn_cast<DenseResourceElementsAttr>(op.getValue());
  if (!resource)
    return op.emitError(
        "unsupported constant: expected dense or dense_resource");
  AsmResourceBlob *blob = resource.getRawHandle().getBlob();
  size_t bytes =
      type.getNumElements() *
      llvm::divideCeil(scalarTypeOf(type).getIntOrFloatBitWidth(), 8);
  size_t found = blob ? blob->getData().size() : 0;
  if (found != bytes)
    return op.emitError() << "the resource '"
                          << resource.getRawHandle().getKey() << "' holds "
                          << found << " bytes, but " << type << " needs "
                          << bytes;
  return success();
}

static LogicalResult checkOp(Operation *op) {
  bool nested = isa<linalg::LinalgOp>(op->getParentOp());
  bool isScalarOp = hasCudaForm(op) || ExprPool::isSplit(op) ||
                    isa<arith::ConstantOp>(op) || indexedLoop(op);
  bool isTensorOp =
      isa<linalg::LinalgOp, tensor::EmptyOp, tensor::ExpandShapeOp,
          tensor::CollapseShapeOp, tensor::CastOp>(op);
  if (!isScalarOp && (nested || !isTensorOp))
    return emitError(op->getLoc())
           << "unsupported op '" << op->getName() << "'";
  for (Type type :
       llvm::concat<Type>(op->getOperandTypes(), op->getResultTypes()))
    if (failed(checkType(type, op->getLoc())))
      return failure();
  auto constant = dyn_cast<arith::ConstantOp>(op);
  return constant ? checkConstant(constant) : success();
}

/// The least and greatest value of `expr`, or looser bounds; none if it isn't
/// an expression that the fuser handles.
static std::optional<std::pair<double, double>>
boundsOf(AffineExpr expr, ArrayRef<int64_t> extents) {
  using Bounds = std::pair<double, double>;
  if (auto dim = dyn_cast<AffineDimExpr>(expr))
    return Bounds(0, extents[dim.getPosition()] - 1);
  if (auto number = dyn_cast<AffineConstantExpr>(expr)) {
    if (number.getValue() > kMaxMapConstant ||
        number.getValue() < -kMaxMapConstant)
      return std::nullopt;
    return Bounds(number.getValue(), number.getValue());
  }
  auto binary = dyn_cast<AffineBinaryOpExpr>(expr);
  auto left = binary ? boundsOf(binary.getLHS(), extents) : std::nullopt;
  auto right = binary ? boundsOf(binary.getRHS(), extents) : std::nullopt;
  if (!left || !right)
    return std::nullopt;
  auto [low, high] = *left;
  double n = right->first;
  if (expr.getKind() == AffineExprKind::Add)
    return Bounds(low + n, high + right->second);
  if (!isa<AffineConstantExpr>(binary.getRHS()))
    return std::nullopt;
  if (expr.getKind() == AffineExprKind::Mul)
    return n < 0 ? Bounds(high * n, low * n) : Bounds(low * n, high * n);
  if (n <= 0)
    return std::nullopt;
  if (expr.getKind() == AffineExprKind::Mod)
    return Bounds(0, low >= 0 ? std::min(high, n - 1) : n - 1);
  if (expr.getKind() == AffineExprKind::CeilDiv)
    return Bounds(std::ceil(low / n), std::ceil(high / n));
  return Bounds(std::floor(low / n), std::floor(high / n));
}

/// MLIR's verifier checks the ends of each loop; a mixed map can leave the
/// tensor in between.
static LogicalResult checkMaps(const LoopNest &nest) {
  if (llvm::is_contained(nest.extents, 0))
    return success();
  for (auto [number, operand, map] :
       llvm::enumerate(nest.op->getOperands(), nest.maps))
    for (auto [axis, expr] : llvm::enumerate(map.getResults())) {
      auto bounds = boundsOf(expr, nest.extents);
      if (!bounds || bounds->first < 0 ||
          bounds->second >=
              static_cast<double>(tensorTypeOf(operand).getDimSize(axis)))
        return emitError(nest.op->getLoc())
               << "unsupported indexing map " << AffineMapAttr::get(map)
               << ": it may reach outside operand " << number;
    }
  return success();
}

/// Finds the loops that index the results. A unit dimension is the same whether
/// its map says 0 or names a loop.
static LogicalResult splitLoops(LoopNest &nest) {
  std::optional<llvm::SmallBitVector> shared;
  for (Value result : nest.op->getResults()) {
    AffineMap map =
        nest.maps[nest.firstInit() + cast<OpResult>(result).getResultNumber()];
    llvm::SmallBitVector used(nest.extents.size());
    bool fits = true;
    for (auto [expr, size] :
         llvm::zip(map.getResults(), tensorTypeOf(result).getShape())) {
      auto dim = dyn_cast<AffineDimExpr>(expr);
      if (size == 1)
        continue;
      fits &= dim && !used[dim.getPosition()];
      if (dim)
        used.set(dim.getPosition());
    }
    if (!fits || shared.value_or(used) != used)
      return emitError(nest.op->getLoc())
             << "unsupported output map " << AffineMapAttr::get(map)
             << ": each dimension must be a loop of its own, and all results "
                "must use the same loops";
    shared = used;
  }
  for (auto [loop, extent] : llvm::enumerate(nest.extents)) {
    bool isRow = shared && (*shared)[loop];
    (isRow ? nest.rowLoops : nest.columnLoops).push_back(loop);
    (isRow ? nest.rows : nest.columns) *= extent;
  }
  return success();
}

static FailureOr<LoopNest> readNest(linalg::LinalgOp op) {
  LoopNest nest;
  nest.op = op;
  nest.extents = op.getStaticLoopRanges();
  nest.maps = op.getIndexingMapsArray();
  if (isTooLarge(nest.extents))
    return emitError(op.getLoc(), "this op has more than 2^48 steps");
  if (llvm::hasNItemsOrMore(nest.body(), kMaxBodyOps))
    return emitError(op.getLoc())
           << "this op's body has " << kMaxBodyOps << " or more ops";
  if (failed(checkMaps(nest)) || failed(splitLoops(nest)))
    return failure();
  return nest;
}

static std::optional<CombiningKind> associativeKind(Operation *op) {
  return llvm::TypeSwitch<Operation *, std::optional<CombiningKind>>(op)
      .Case<arith::AddFOp, arith::AddIOp>(
          [](auto) { return CombiningKind::ADD; })
      .Case<arith::MulFOp, arith::MulIOp>(
          [](auto) { return CombiningKind::MUL; })
      .Case([](arith::MaximumFOp) { return CombiningKind::MAXIMUMF; })
      .Case([](arith::MinimumFOp) { return CombiningKind::MINIMUMF; })
      .Case([](arith::MaxNumFOp) { return CombiningKind::MAXNUMF; })
      .Case([](arith::MinNumFOp) { return CombiningKind::MINNUMF; })
      .Case([](arith::MaxSIOp) { return CombiningKind::MAXSI; })
      .Case([](arith::MinSIOp) { return CombiningKind::MINSI; })
      .Case([](arith::MaxUIOp) { return CombiningKind::MAXUI; })
      .Case([](arith::MinUIOp) { return CombiningKind::MINUI; })
      .Case([](arith::AndIOp) { return CombiningKind::AND; })
      .Case([](arith::OrIOp) { return CombiningKind::OR; })
      .Case([](arith::XOrIOp) { return CombiningKind::XOR; })
      .Default([](Operation *) { return std::nullopt; });
}

static void findCombiners(LoopNest &nest) {
  Block &body = nest.body();
  DenseSet<Value> carried;
  for (BlockArgument argument :
       body.getArguments().drop_front(nest.firstInit()))
    carried.insert(argument);
  for (Operation &op : body)
    if (llvm::any_of(op.getOperands(),
                     [&](Value v) { return carried.contains(v); }))
      carried.insert_range(op.getResults());

  for (unsigned result : nest.liveResults) {
    Operation *step = body.getTerminator()->getOperand(result).getDefiningOp();
    std::optional<CombiningKind> kind =
        step ? associativeKind(step) : std::nullopt;
    unsigned position = nest.firstInit() + result;
    if (!kind || position >= body.getNumArguments())
      return nest.combiners.clear();
    Value accumulator = body.getArgument(position);
    Value other = step->getOperand(step->getOperand(0) == accumulator ? 1 : 0);
    if (!llvm::is_contained(step->getOperands(), accumulator) ||
        carried.contains(other))
      return nest.combiners.clear();
    nest.combiners.push_back({*kind, other});
  }
}

/// Adds the values that `value` is made from to `needed`.
static LogicalResult findSources(Program &program, Value value,
                                 SmallVector<Value> &needed) {
  if (auto argument = dyn_cast<BlockArgument>(value)) {
    const LoopNest *nest = program.nestOf(argument.getOwner()->getParentOp());
    if (!nest)
      return success();
    unsigned position = argument.getArgNumber();
    needed.push_back(nest->op->getOperand(position));
    // An accumulator is what the previous step yielded.
    if (position >= nest->firstInit() && nest->reduces())
      needed.push_back(nest->op->getResult(position - nest->firstInit()));
    return success();
  }
  Operation *op = value.getDefiningOp();
  if (failed(checkOp(op)))
    return failure();
  auto structured = dyn_cast<linalg::LinalgOp>(op);
  if (!structured) {
    llvm::append_range(needed, op->getOperands());
    return success();
  }
  if (!program.nestOf(op)) {
    FailureOr<LoopNest> nest = readNest(structured);
    if (failed(nest))
      return failure();
    program.nests[op] = std::move(*nest);
  }
  LoopNest &nest = program.nests[op];
  unsigned result = cast<OpResult>(value).getResultNumber();
  nest.liveResults.insert(llvm::lower_bound(nest.liveResults, result), result);
  needed.push_back(nest.body().getTerminator()->getOperand(result));
  if (nest.columns != 1)
    needed.push_back(op->getOperand(nest.firstInit() + result));
  return success();
}

static LogicalResult checkSignature(func::FuncOp entry) {
  if (!entry.getBody().hasOneBlock())
    return emitError(entry.getLoc())
           << "@" << entry.getName() << " must have a body of one block";
  auto check = [&](Value value) -> LogicalResult {
    if (!isa<TensorType>(value.getType()))
      return emitError(value.getLoc())
             << "unsupported type " << value.getType()
             << ": arguments and results must be tensors";
    return checkType(value.getType(), value.getLoc());
  };
  for (Value value : entry.getArguments())
    if (failed(check(value)))
      return failure();
  for (Value value : entry.front().getTerminator()->getOperands())
    if (failed(check(value)))
      return failure();
  // An op with effects can't be dropped for being unused.
  auto checkEffects = [](Operation *op) -> WalkResult {
    if (op->hasTrait<OpTrait::IsTerminator>() || wouldOpBeTriviallyDead(op) ||
        op->getName().getStringRef() == "ml_program.global_load")
      return WalkResult::advance();
    return emitError(op->getLoc())
           << "unsupported op '" << op->getName() << "'";
  };
  return failure(entry.getBody().walk(checkEffects).wasInterrupted());
}

FailureOr<Program> opclock::fuser::importProgram(func::FuncOp entry) {
  if (failed(checkSignature(entry)))
    return failure();
  Program program;
  program.entry = entry;
  SmallVector<Value> needed(program.outputs());
  while (!needed.empty()) {
    Value value = needed.pop_back_val();
    if (program.liveValues.insert(value).second &&
        failed(findSources(program, value, needed)))
      return failure();
  }
  for (Operation &op : entry.front())
    if (llvm::any_of(op.getResults(),
                     [&](Value v) { return program.liveValues.contains(v); }))
      program.liveOps.push_back(&op);
  for (auto &[op, nest] : program.nests)
    if (nest.reduces())
      findCombiners(nest);
  return program;
}
