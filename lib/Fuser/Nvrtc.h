#ifndef OPCLOCK_FUSER_NVRTC_H
#define OPCLOCK_FUSER_NVRTC_H

#include "opclock/Runtime/Bundle.h"

namespace opclock::fuser {

/// Compiles CUDA C++ to PTX and a cubin for `arch`, such as "sm_90". The
/// image's registers, spills and shared memory are the most of any kernel.
/// `name` is for errors and the line table. Throws an `rt::Error`.
rt::KernelImage compileCuda(std::string source, const std::string &name,
                            const std::string &arch);

/// Throws an `rt::Error` that lists the choices unless kernels can be compiled
/// for `arch`.
void checkArch(const std::string &arch);

/// Such as "13.0".
std::string nvrtcRelease();

} // namespace opclock::fuser

#endif
