#ifndef OPCLOCK_DIALECT_OPCLOCK_PASSES_H
#define OPCLOCK_DIALECT_OPCLOCK_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace opclock {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "opclock/Dialect/Opclock/Passes.h.inc"

} // namespace opclock

#endif
