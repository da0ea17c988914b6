#ifndef OPCLOCK_FUSER_EXPR_H
#define OPCLOCK_FUSER_EXPR_H

#include "Index.h"

#include "mlir/IR/Operation.h"

#include <deque>

namespace opclock::fuser {

/// A scalar that a kernel computes at each point of its domain.
struct Expr {
  enum Kind : uint8_t {
    Constant,    ///< `value`
    Position,    ///< `index`, as an i64
    Load,        ///< `tensor` at `index`
    Compute,     ///< the op `name`, with `attributes`, of `operands`
    Reduced,     ///< the row's element of `tensor`, which this kernel reduces
    Accumulator, ///< that element so far, in a reduction that runs in order
  };

  Kind kind = Constant;
  mlir::Type type;
  mlir::TypedAttr value;
  const Index *index = nullptr;
  mlir::Value tensor;
  std::optional<mlir::OperationName> name;
  mlir::DictionaryAttr attributes;
  llvm::SmallVector<const Expr *, 2> operands;
  /// The op of the input function that it comes from.
  mlir::Operation *source = nullptr;

  /// Greater than the ids of the operands.
  int id = 0;
  /// Otherwise it has one value for a whole row.
  bool variesInRow = false;
  /// How many rounds of reductions must finish before it is known.
  int phase = 0;

  template <typename Op>
  bool is() const {
    return name && name->getStringRef() == Op::getOperationName();
  }
};

using Exprs = llvm::SmallVector<const Expr *>;

/// Owns expressions. It folds constants, and makes equal expressions once.
class ExprPool {
public:
  const Expr *constant(mlir::TypedAttr value);
  const Expr *position(const Index *index, mlir::Operation *source);
  const Expr *load(mlir::Value tensor, const Index *index,
                   mlir::Operation *source);
  /// The scalar form of `result`, which comes from an op of arith or math.
  const Expr *compute(mlir::Value result, const Exprs &operands,
                      mlir::Operation *source);
  /// Whether `compute` turns `op` into several simpler ops.
  static bool isSplit(mlir::Operation *op);
  const Expr *reduced(mlir::Value tensor, int phase);
  const Expr *accumulator(mlir::Value tensor);

private:
  const Expr *intern(Expr expr);
  const Expr *build(llvm::StringRef name, mlir::Type type,
                    const Exprs &operands, mlir::Operation *source,
                    mlir::DictionaryAttr attributes = {});
  const Expr *power(const Expr *base, int64_t exponent,
                    mlir::Operation *source);

  const Expr *highProduct(const Expr *a, const Expr *b, bool isSigned,
                          mlir::Operation *source);
  const Expr *split(mlir::OpResult result, const Exprs &operands,
                    mlir::Operation *source);

  std::deque<Expr> exprs;
  std::map<std::vector<const void *>, const Expr *> interned;
};

/// All that `roots` are made from, operands first. Stops at expressions for
/// which `known` holds, and leaves them out.
Exprs collect(llvm::ArrayRef<const Expr *> roots,
              llvm::function_ref<bool(const Expr *)> known = nullptr);

} // namespace opclock::fuser

#endif
