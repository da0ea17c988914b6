find_package(GTest REQUIRED)

# An executable's own sources are built as PIE, and can't use the precompiled header.
add_library(ReferenceTestObjects OBJECT ReferenceTest.cpp)
target_link_libraries(ReferenceTestObjects PUBLIC OpclockReference GTest::gtest_main)
target_precompile_headers(ReferenceTestObjects REUSE_FROM OpclockPch)
opclock_mlir_options(ReferenceTestObjects)

add_executable(ReferenceTests)
target_link_libraries(ReferenceTests PRIVATE ReferenceTestObjects)
set_target_properties(ReferenceTests PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/unit")
add_test(NAME ReferenceTests COMMAND ReferenceTests --gtest_brief=1)
