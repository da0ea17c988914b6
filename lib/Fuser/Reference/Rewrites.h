#ifndef OPCLOCK_LIB_FUSER_REFERENCE_REWRITES_H
#define OPCLOCK_LIB_FUSER_REFERENCE_REWRITES_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace opclock::fuser::reference {

/// A copy of `entry`'s module in the form that the other rewrites expect: one
/// function, named `kEntryName`, with all its arithmetic on scalars and a
/// trailing i64 argument, the seed.
///
/// An integer division that would trap gives the seed instead. A seed that
/// changes between runs thus marks whatever depends on it as undefined.
mlir::FailureOr<mlir::OwningOpRef<mlir::ModuleOp>>
isolate(mlir::func::FuncOp entry);

/// The relative spacing of the narrowest float type in `module`, or the drift
/// of its longest reduction in f64 if that is more.
double roundingUnit(mlir::ModuleOp module);

/// Turns f32 into f64 everywhere, the signature too.
void widen(mlir::ModuleOp module);

/// Adds a trailing f64 argument, the amplitude, and scales float operands by
/// 1 + amplitude * n, where n is a hash of the seed and the operand with
/// 0.5 <= |n| < 1. Equal values thus stay equal.
void addNoise(mlir::ModuleOp module);

} // namespace opclock::fuser::reference

#endif
