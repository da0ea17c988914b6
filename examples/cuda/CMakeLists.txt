# Built with opclock's tests. docs/cuda-header.md has the commands for a build of your own.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/examples")

# The simulator stands in for libcuda, so run it with OPCLOCK_DEVICE=sim.
add_executable(nvrtc-example nvrtc.cpp)
target_link_libraries(nvrtc-example PRIVATE
  opclock::runtime opclock_sim OpclockCudaHeaders OpclockNvrtc)
target_compile_options(nvrtc-example PRIVATE -O0)
