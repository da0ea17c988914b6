# A compiler that takes the core alone, and checks that nothing else came with it.
cmake_minimum_required(VERSION 3.22)
project(parent VERSION 1.0 LANGUAGES C CXX)
set(CMAKE_CXX_STANDARD 17)
find_package(MLIR REQUIRED CONFIG)

function(describe_settings result)
  get_directory_property(options COMPILE_OPTIONS)
  get_directory_property(definitions COMPILE_DEFINITIONS)
  get_directory_property(link_options LINK_OPTIONS)
  set(${result} "${options} ${definitions} ${link_options} ${CMAKE_CXX_FLAGS} ${CMAKE_BUILD_TYPE} \
${CMAKE_CXX_STANDARD} ${CMAKE_CXX_COMPILER_LAUNCHER} ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}" PARENT_SCOPE)
endfunction()

describe_settings(before)
set(OPCLOCK_CORE_ONLY ON)
add_subdirectory("${OPCLOCK_SOURCE}" opclock)
describe_settings(after)
if(NOT before STREQUAL after)
  message(FATAL_ERROR "the settings changed from '${before}' to '${after}'")
endif()

add_executable(parent parent.cpp)
target_link_libraries(parent PRIVATE opclock::core)
get_target_property(libraries OpclockMlir INTERFACE_LINK_LIBRARIES)
message(STATUS "the core links ${libraries}.")
