#ifndef OPCLOCK_FUSER_SEGMENT_H
#define OPCLOCK_FUSER_SEGMENT_H

#include "Expr.h"
#include "Program.h"

namespace opclock::fuser {

struct Reduction {
  /// None if it must run in order.
  std::optional<mlir::vector::CombiningKind> kind;
  const Expr *initial = nullptr;
  /// What is combined into the accumulator; in order, what replaces it.
  const Expr *step = nullptr;
  /// Set if it runs in order.
  const Expr *accumulator = nullptr;
  const Expr *result = nullptr;

  int phase() const { return result->phase - 1; }
};

struct Store {
  mlir::Value tensor;
  const Index *index = nullptr;
  const Expr *value = nullptr;

  bool variesInRow() const { return index->dependsOn[kColumn]; }
};

/// What one kernel does.
struct Segment {
  Segment(int64_t rows, int64_t columns)
      : rows(rows), columns(columns), indices(rows, columns) {}

  int64_t rows;
  int64_t columns;
  IndexPool indices;
  ExprPool exprs;
  llvm::SmallVector<Reduction> reductions;
  llvm::SmallVector<Store> stores;

  bool isSerial() const {
    return !reductions.empty() && !reductions.front().kind;
  }
  /// All expressions that the kernel evaluates.
  Exprs allExprs() const;
  /// How many times the kernel goes along a row.
  int passes() const;
};

/// Whether adjacent rows, rather than columns, are adjacent in what `exprs`
/// load.
bool prefersRows(const Exprs &exprs);

/// The value of an output that is one number, if it is known without a kernel.
mlir::TypedAttr foldScalarOutput(const Program &program, mlir::Value output);

using Segments = std::vector<std::unique_ptr<Segment>>;

/// Splits a program into kernels, in the order in which they must run. They
/// store every output that isn't an argument or a constant.
Segments segment(const Program &program);

} // namespace opclock::fuser

#endif
