opclock_unit_test(RuntimeTest
  SOURCES BundleTest.cpp DecodeTest.cpp DeviceTest.cpp FilesTest.cpp JsonTest.cpp Kernels.cpp
          RunTest.cpp TensorTest.cpp
  LIBRARIES OpclockRuntime fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})
target_include_directories(RuntimeTest PRIVATE "${PROJECT_SOURCE_DIR}/runtime/lib")
target_precompile_headers(RuntimeTest PRIVATE <gtest/gtest.h> <filesystem> <random> <thread>)
add_dependencies(RuntimeTest opclock_sim)
