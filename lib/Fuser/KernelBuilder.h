#ifndef OPCLOCK_FUSER_KERNELBUILDER_H
#define OPCLOCK_FUSER_KERNELBUILDER_H

#include "Schedule.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace opclock::fuser {

/// A tensor as a kernel sees it.
struct KernelTensor {
  /// A flat memref among the kernel's arguments.
  mlir::Value memory;
  /// Such as "arg0" or "out1".
  std::string name;
};

struct KernelMemory {
  llvm::DenseMap<mlir::Value, KernelTensor> tensors;
  /// For `kir.grid_reduce`.
  mlir::Value partials;
  mlir::Value tickets;
};

/// Fills the empty `kernel`: pass by pass along the rows, the loads of a tile,
/// each source op over the whole tile, the stores, and the reductions. Ops are
/// marked with the scopes that `opclock-select` may put them in.
void buildKernel(mlir::gpu::GPUFuncOp kernel, const Segment &segment,
                 const Schedule &schedule, const KernelMemory &memory);

} // namespace opclock::fuser

#endif
