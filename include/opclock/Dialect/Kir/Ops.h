#ifndef OPCLOCK_DIALECT_KIR_OPS_H
#define OPCLOCK_DIALECT_KIR_OPS_H

#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include "opclock/Dialect/Kir/Dialect.h.inc"

#define GET_OP_CLASSES
#include "opclock/Dialect/Kir/Ops.h.inc"

namespace opclock::kir {

inline constexpr llvm::StringLiteral kScheduleAttr = "kir.schedule";
inline constexpr llvm::StringLiteral kCooperativeAttr = "kir.cooperative";

/// The value that leaves any other unchanged when combined with it.
mlir::TypedAttr identityOf(mlir::vector::CombiningKind kind, mlir::Type type);

} // namespace opclock::kir

#endif
