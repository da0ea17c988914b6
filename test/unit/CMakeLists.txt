find_package(GTest REQUIRED)

# opclock_unit_test(<name> SOURCES <file>... LIBRARIES <target>...)
function(opclock_unit_test name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name} ${ARG_SOURCES})
  # Tests compile several times faster unoptimised, and do little work of their own.
  target_compile_options(${name} PRIVATE -O0)
  target_link_libraries(${name} PRIVATE ${ARG_LIBRARIES} GTest::gmock GTest::gtest_main)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/unit")
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1)
endfunction()

add_subdirectory(Binary)
add_subdirectory(CApi)
add_subdirectory(Report)
add_subdirectory(Runtime)
add_subdirectory(Sim)
add_subdirectory(Size)
