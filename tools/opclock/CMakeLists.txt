add_executable(opclock Audit.cpp Main.cpp Report.cpp Run.cpp)
target_link_libraries(opclock PRIVATE OpclockBinary OpclockToolSupport)
# These files only parse flags. Unoptimised, with CLI11 parsed once, they build in seconds.
target_compile_options(opclock PRIVATE -O0)
target_precompile_headers(opclock PRIVATE <CLI/CLI.hpp>)
