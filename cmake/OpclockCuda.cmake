# Finds each part of the CUDA Toolkit on its own, in an installed toolkit first
# and then among the parts that scripts/setup fetched.
set(cuda_roots ${CUDAToolkit_ROOT} $ENV{CUDA_HOME} $ENV{CUDA_PATH} /usr/local/cuda
               "${PROJECT_SOURCE_DIR}/.deps/cuda")

find_path(OPCLOCK_CUDA_INCLUDE cuda.h HINTS ${cuda_roots} PATH_SUFFIXES include REQUIRED)
find_path(OPCLOCK_NVRTC_INCLUDE nvrtc.h HINTS ${cuda_roots} PATH_SUFFIXES include REQUIRED)
find_library(OPCLOCK_NVRTC NAMES nvrtc libnvrtc.so.13 libnvrtc.so.12
             HINTS ${cuda_roots} PATH_SUFFIXES lib64 lib REQUIRED)
find_program(OPCLOCK_PTXAS ptxas HINTS ${cuda_roots} PATH_SUFFIXES bin)
find_program(OPCLOCK_NVDISASM nvdisasm HINTS ${cuda_roots} PATH_SUFFIXES bin)

add_library(OpclockCudaHeaders INTERFACE)
target_include_directories(OpclockCudaHeaders SYSTEM INTERFACE "${OPCLOCK_CUDA_INCLUDE}")

add_library(OpclockNvrtc INTERFACE)
target_include_directories(OpclockNvrtc SYSTEM INTERFACE "${OPCLOCK_NVRTC_INCLUDE}")
target_link_libraries(OpclockNvrtc INTERFACE "${OPCLOCK_NVRTC}")
