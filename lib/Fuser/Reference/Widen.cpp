#include "CpuProgram.h"
#include "Rewrites.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/AttrTypeSubElements.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

#include <cfloat>
#include <cmath>

using namespace mlir;

namespace opclock::fuser::reference {
namespace {

APFloat toDouble(APFloat value) {
  bool losesInfo = false;
  value.convert(APFloat::IEEEdouble(), APFloat::rmNearestTiesToEven,
                &losesInfo);
  return value;
}

void replaceF32(ModuleOp module) {
  Type f64 = Float64Type::get(module.getContext());
  // Keeps the replacer from changing an attribute's type without its payload.
  auto whole = [](Attribute attr) {
    return std::make_pair(attr, WalkResult::skip());
  };
  AttrTypeReplacer replacer;
  replacer.addReplacement([&](Float32Type) { return f64; });
  replacer.addReplacement([&](FloatAttr attr) {
    return whole(attr.getType().isF32()
                     ? FloatAttr::get(f64, toDouble(attr.getValue()))
                     : attr);
  });
  replacer.addReplacement([&](DenseFPElementsAttr attr) {
    if (!attr.getElementType().isF32())
      return whole(attr);
    return whole(attr.mapValues(f64, [](const APFloat &value) {
      return toDouble(value).bitcastToAPInt();
    }));
  });
  replacer.recursivelyReplaceElementsIn(module, /*replaceAttrs=*/true,
                                        /*replaceLocs=*/false,
                                        /*replaceTypes=*/true);
}

/// Whether what `op` means depends on its operand or result being f32.
bool needsF32(Operation *op) {
  return isa<arith::BitcastOp>(op) && (op->getOperand(0).getType().isF32() ||
                                       op->getResult(0).getType().isF32());
}

void restoreF32(Operation *op) {
  ImplicitLocOpBuilder b(op->getLoc(), op);
  Value operand = op->getOperand(0), result = op->getResult(0);
  if (operand.getType().isF64())
    op->setOperand(0, arith::TruncFOp::create(b, b.getF32Type(), operand));
  if (result.getType().isF64()) {
    result.setType(b.getF32Type());
    b.setInsertionPointAfter(op);
    auto wide = arith::ExtFOp::create(b, b.getF64Type(), result);
    result.replaceAllUsesExcept(wide, wide);
  }
}

/// Whether `operand` is the running value of a plain sum or product. A kernel
/// forms those as trees, so noise at each step would excuse far more error than
/// it has.
bool isPlainAccumulator(OpOperand &operand) {
  Operation *op = operand.getOwner();
  auto argument = dyn_cast<BlockArgument>(operand.get());
  auto parent = dyn_cast<linalg::LinalgOp>(op->getParentOp());
  if (!isa<arith::AddFOp, arith::MulFOp>(op) || !argument || !parent ||
      parent.getNumReductionLoops() == 0)
    return false;
  Operation *yield = op->getBlock()->getTerminator();
  return llvm::is_contained(
      llvm::zip(parent.getRegionOutputArgs(), yield->getOperands()),
      std::make_tuple(argument, Value(op->getResult(0))));
}

bool takesNoise(OpOperand &operand) {
  Operation *op = operand.getOwner();
  if (!operand.get().getType().isF64() ||
      !isa_and_present<arith::ArithDialect, math::MathDialect>(
          op->getDialect()))
    return false;
  // These pass a value on unchanged, and must, for x == max(x) to hold.
  if (isa<arith::SelectOp, arith::MaximumFOp, arith::MinimumFOp,
          arith::MaxNumFOp, arith::MinNumFOp, arith::NegFOp, math::AbsFOp,
          math::CopySignOp>(op))
    return false;
  if (isa<arith::CmpFOp>(op))
    return true;
  return !matchPattern(operand.get(), m_Constant()) &&
         !isPlainAccumulator(operand);
}

Value withNoise(ImplicitLocOpBuilder &b, Value value, Value seed,
                Value amplitude) {
  auto integer = [&](uint64_t bits) -> Value {
    return arith::ConstantOp::create(
        b, b.getI64IntegerAttr(static_cast<int64_t>(bits)));
  };
  Value bits = arith::BitcastOp::create(b, b.getI64Type(), value);
  Value hash = arith::MulIOp::create(b, bits, seed);
  hash = arith::XOrIOp::create(b, hash,
                               arith::ShRUIOp::create(b, hash, integer(32)));
  hash = arith::MulIOp::create(b, hash, seed);
  // A random sign and mantissa, under the exponent of 0.5.
  hash = arith::AndIOp::create(b, hash, integer(0x800F'FFFF'FFFF'FFFF));
  hash = arith::OrIOp::create(b, hash, integer(0x3FE0'0000'0000'0000));
  Value noise = arith::MulFOp::create(
      b, arith::BitcastOp::create(b, b.getF64Type(), hash), amplitude);
  Value noisy =
      arith::AddFOp::create(b, value, arith::MulFOp::create(b, value, noise));

  // A value with a short mantissa, such as an index or an infinity, was most
  // likely never rounded, and noise would blur its floor or its comparisons.
  Value tail = arith::AndIOp::create(b, bits, integer((1ULL << 36) - 1));
  Value exact =
      arith::CmpIOp::create(b, arith::CmpIPredicate::eq, tail, integer(0));
  return arith::SelectOp::create(b, exact, value, noisy);
}

} // namespace

double roundingUnit(ModuleOp module) {
  double unit = DBL_EPSILON;
  auto include = [&](TypeRange types) {
    for (Type type : types)
      if (auto real = dyn_cast<FloatType>(getElementTypeOrSelf(type)))
        unit = std::max(unit, std::ldexp(2.0, -static_cast<int>(
                                                  real.getFPMantissaWidth())));
  };
  module.walk([&](Operation *op) {
    include(op->getOperandTypes());
    auto structured = dyn_cast<linalg::LinalgOp>(op);
    if (!structured)
      return;
    double steps = 1;
    for (auto [size, iterator] : llvm::zip(structured.getStaticLoopRanges(),
                                           structured.getIteratorTypesArray()))
      if (iterator == utils::IteratorType::reduction)
        steps *= static_cast<double>(std::max<int64_t>(size, 1));
    unit = std::max(unit, DBL_EPSILON * steps / 8);
  });
  return unit;
}

void widen(ModuleOp module) {
  SmallVector<Operation *> narrow, casts;
  module.walk([&](Operation *op) {
    if (needsF32(op))
      narrow.push_back(op);
    else if (isa<arith::ExtFOp, arith::TruncFOp>(op))
      casts.push_back(op);
  });
  replaceF32(module);
  for (Operation *op : narrow)
    restoreF32(op);
  for (Operation *op : casts) {
    if (op->getOperand(0).getType() != op->getResult(0).getType())
      continue;
    op->getResult(0).replaceAllUsesWith(op->getOperand(0));
    op->erase();
  }
}

void addNoise(ModuleOp module) {
  auto function = module.lookupSymbol<func::FuncOp>(kEntryName);
  Value seed = function.getArguments().back();
  (void)function.insertArgument(function.getNumArguments(),
                                Float64Type::get(module.getContext()), {},
                                function.getLoc());
  Value amplitude = function.getArguments().back();

  SmallVector<OpOperand *> operands;
  function.walk([&](Operation *op) {
    for (OpOperand &operand : op->getOpOperands())
      if (takesNoise(operand))
        operands.push_back(&operand);
  });
  for (OpOperand *operand : operands) {
    ImplicitLocOpBuilder b(operand->getOwner()->getLoc(), operand->getOwner());
    operand->set(withNoise(b, operand->get(), seed, amplitude));
  }
}

} // namespace opclock::fuser::reference
