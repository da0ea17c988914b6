opclock_unit_test(CApiTests
  SOURCES CApiTest.cpp FromC.c ScopesTest.cpp
  LIBRARIES opclock::runtime OpclockRuntime OpclockNvrtc Threads::Threads)
set_target_properties(CApiTests PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
add_dependencies(CApiTests opclock_sim)

add_test(NAME RuntimeLibrary COMMAND "${CMAKE_COMMAND}"
  "-DLIBRARY=$<TARGET_FILE:OpclockCApi>" "-DSTRIP=${CMAKE_STRIP}" "-DNM=${CMAKE_NM}"
  -P "${CMAKE_CURRENT_SOURCE_DIR}/CheckLibrary.cmake")
