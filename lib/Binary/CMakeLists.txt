add_library(OpclockBinary STATIC
  Audit.cpp
  Cubin.cpp
  Disassembler.cpp
  FlowGraph.cpp
  Json.cpp
  Measure.cpp
  Occupancy.cpp
  Opcodes.cpp
  Sass.cpp
  Settles.cpp
  Stretches.cpp
  Tables.cpp
  Verdict.cpp)
target_include_directories(OpclockBinary PUBLIC include)
target_link_libraries(OpclockBinary
  PUBLIC OpclockRuntime
  PRIVATE OpclockReport OpclockCudaHeaders fmt::fmt nlohmann_json::nlohmann_json)

set(nvdisasm "")
if(OPCLOCK_NVDISASM)
  set(nvdisasm "${OPCLOCK_NVDISASM}")
endif()
set_source_files_properties(Disassembler.cpp PROPERTIES
  COMPILE_DEFINITIONS "OPCLOCK_BUILD_NVDISASM=\"${nvdisasm}\"")
# An audit's time goes to nvdisasm, so formatting isn't worth optimising.
set_source_files_properties(Json.cpp Tables.cpp PROPERTIES COMPILE_OPTIONS -O0)
