#ifndef OPCLOCK_FUSER_INDEX_H
#define OPCLOCK_FUSER_INDEX_H

#include "mlir/IR/AffineExpr.h"

#include <array>
#include <map>
#include <vector>

namespace opclock::fuser {

/// A kernel's domain is rows by columns, and it reduces along columns.
enum Axis : uint8_t { kRow, kColumn };

struct Index;

/// `scale` times the digit (base / divisor) % extent.
struct Term {
  const Index *base;
  int64_t divisor;
  int64_t extent;
  int64_t scale;

  /// Whether the remainder does anything.
  bool wraps() const;
};

/// A position that depends on the row and column: a constant plus scaled
/// digits. Transposes and reshapes only regroup digits, so undoing one gives
/// the very same object, and equal positions compare as equal pointers.
struct Index {
  int id = 0;
  /// Set for the row or the column itself, which digits are taken from.
  std::optional<Axis> variable;
  int64_t constant = 0;
  std::vector<Term> terms;
  int64_t min = 0;
  int64_t max = 0;
  std::array<bool, 2> dependsOn = {};
};

using Indices = llvm::SmallVector<const Index *>;

/// Owns the indices of one domain.
class IndexPool {
public:
  IndexPool(int64_t rows, int64_t columns);
  IndexPool(const IndexPool &) = delete;
  IndexPool &operator=(const IndexPool &) = delete;

  const Index *axis(Axis axis);
  const Index *constant(int64_t value) { return make(value, {}); }
  /// a + scale * b
  const Index *add(const Index *a, const Index *b, int64_t scale = 1);
  /// The quotient, rounded down, and the remainder. `divisor` is positive.
  std::pair<const Index *, const Index *> divide(const Index *a,
                                                 int64_t divisor);

  const Index *flatten(llvm::ArrayRef<const Index *> indices,
                       llvm::ArrayRef<int64_t> shape);
  Indices unflatten(const Index *flat, llvm::ArrayRef<int64_t> shape);
  /// `expr` is pure affine, has no symbols, and divides by positive numbers.
  const Index *apply(mlir::AffineExpr expr, llvm::ArrayRef<const Index *> dims);

private:
  const Index *make(int64_t constant, std::vector<Term> terms);

  std::array<Index, 2> variables;
  std::map<std::vector<int64_t>, Index> interned;
};

/// How an index moves over `width` steps of one axis that start at a multiple
/// of `width`.
struct Walk {
  enum Kind : uint8_t { Stays, Contiguous, Scattered };
  Kind kind = Scattered;
  /// If contiguous: a power of two, up to `width`, that divides the start.
  int64_t alignment = 1;
};
Walk walkAlong(const Index *index, Axis axis, int64_t width);

} // namespace opclock::fuser

#endif
