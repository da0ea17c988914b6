#ifndef OPCLOCK_FUSER_PROGRAM_H
#define OPCLOCK_FUSER_PROGRAM_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace opclock::fuser {

/// A result that is `accumulator <kind> operand`, in any order of the steps.
struct Combiner {
  mlir::vector::CombiningKind kind;
  /// A value of the op's body that depends on no accumulator.
  mlir::Value operand;
};

/// A linalg op, as loops round a body of scalar ops.
struct LoopNest {
  mlir::Operation *op = nullptr;
  llvm::SmallVector<int64_t> extents;
  /// For each operand. The last operands are the results' initial values.
  llvm::SmallVector<mlir::AffineMap> maps;
  /// The loops that index the results, and the others.
  llvm::SmallVector<unsigned> rowLoops;
  llvm::SmallVector<unsigned> columnLoops;
  int64_t rows = 1;
  int64_t columns = 1;
  /// The results that the program needs.
  llvm::SmallVector<unsigned> liveResults;
  /// For each of those; empty unless all are known to be associative.
  llvm::SmallVector<Combiner> combiners;

  mlir::Block &body() const { return op->getRegion(0).front(); }
  unsigned firstInit() const {
    return op->getNumOperands() - op->getNumResults();
  }
  /// With one column a reduction is pointwise, and with none it is a copy.
  bool reduces() const { return columns > 1 && rows > 0; }
};

/// A function that the fuser can compile, less what its results don't need.
struct Program {
  mlir::func::FuncOp entry;
  /// In program order.
  std::vector<mlir::Operation *> liveOps;
  /// Tensors and scalars, those in the bodies of linalg ops too.
  llvm::DenseSet<mlir::Value> liveValues;
  llvm::DenseMap<mlir::Operation *, LoopNest> nests;

  mlir::OperandRange outputs() const {
    return mlir::func::FuncOp(entry).front().getTerminator()->getOperands();
  }
  const LoopNest *nestOf(mlir::Operation *op) const {
    auto found = nests.find(op);
    return found == nests.end() ? nullptr : &found->second;
  }
};

/// Reports a located error for anything that the fuser can't compile.
mlir::FailureOr<Program> importProgram(mlir::func::FuncOp entry);

/// The loop that a `linalg.index` asks for; none for any other op.
std::optional<unsigned> indexedLoop(mlir::Operation *op);

/// The element type that kernels compute in: that of `type`, with i64 for
/// index.
mlir::Type scalarTypeOf(mlir::Type type);

inline mlir::RankedTensorType tensorTypeOf(mlir::Value tensor) {
  return llvm::cast<mlir::RankedTensorType>(tensor.getType());
}

} // namespace opclock::fuser

#endif
