# libFuzzer targets. fuzz/run configures a build in which the libraries are instrumented too.
add_custom_target(fuzzers)
add_library(OpclockFuzzEntry OBJECT Entry.cpp)
target_include_directories(OpclockFuzzEntry PUBLIC ../runtime/include)

# opclock_fuzzer(<name> <source> <library>...)
function(opclock_fuzzer name source)
  add_executable(fuzz-${name} ${source})
  target_link_libraries(fuzz-${name} PRIVATE OpclockFuzzEntry ${ARGN})
  target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz-${name})
endfunction()

opclock_fuzzer(archive Scan.cpp OpclockSize)
opclock_fuzzer(buffer Buffer.cpp OpclockReport)
opclock_fuzzer(bundle Bundle.cpp OpclockRuntime)
opclock_fuzzer(cubin Cubin.cpp OpclockBinary)
opclock_fuzzer(fatbin Scan.cpp OpclockSize)
opclock_fuzzer(name Name.cpp OpclockBinary)
opclock_fuzzer(npy Npy.cpp OpclockRuntime)
opclock_fuzzer(profile Profile.cpp OpclockReport)
opclock_fuzzer(ptx Ptx.cpp opclock_sim OpclockCudaHeaders)
opclock_fuzzer(trace Trace.cpp OpclockTrace)
target_include_directories(fuzz-bundle PRIVATE ../runtime/lib)

# The sanitizers' functions are in the program, so the library can't resolve them by itself.
target_link_options(opclock_sim PRIVATE LINKER:-z,undefs)
