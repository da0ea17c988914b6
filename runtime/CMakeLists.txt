add_library(OpclockRuntime STATIC
  lib/Bundle.cpp
  lib/Calibrate.cpp
  lib/CalibrationPtx.cpp
  lib/Cupti.cpp
  lib/Decode.cpp
  lib/Device.cpp
  lib/Driver.cpp
  lib/Files.cpp
  lib/Fit.cpp
  lib/JsonReader.cpp
  lib/KernelProfiler.cpp
  lib/Npy.cpp
  lib/Profile.cpp
  lib/ReadManifest.cpp
  lib/ReadProfile.cpp
  lib/ReadSections.cpp
  lib/Reference.cpp
  lib/Resources.cpp
  lib/Run.cpp
  lib/Tensor.cpp
  lib/Timing.cpp
  lib/WriteJson.cpp)
target_include_directories(OpclockRuntime PUBLIC include)
target_link_libraries(OpclockRuntime
  PUBLIC OpclockCudaHeaders
  PRIVATE fmt::fmt nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})

# Full optimisation of the JSON library costs more build time than it ever saves.
set_source_files_properties(lib/JsonReader.cpp lib/WriteJson.cpp PROPERTIES COMPILE_OPTIONS -O1)

add_subdirectory(capi)
