#ifndef OPCLOCK_DIALECT_OPCLOCK_PIPELINE_H
#define OPCLOCK_DIALECT_OPCLOCK_PIPELINE_H

#include "opclock/Dialect/Opclock/Passes.h"

namespace opclock {

/// Adds `opclock-profile` to a pipeline on modules. It belongs where kernels
/// are in the gpu dialect, before they are converted for NVVM or ROCDL.
void buildProfilePipeline(mlir::OpPassManager &passes,
                          const OpclockProfileOptions &options);

} // namespace opclock

#endif
