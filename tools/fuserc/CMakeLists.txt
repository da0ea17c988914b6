add_executable(fuserc Main.cpp Requests.cpp)
target_link_libraries(fuserc PRIVATE OpclockFuser OpclockToolSupport)
# It only parses flags, and CLI11 is slow to optimise.
target_compile_options(fuserc PRIVATE -O0)
add_dependencies(fuserc opclock_sim)
