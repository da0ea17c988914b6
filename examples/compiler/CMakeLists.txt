# A project of its own: cmake -S examples/compiler -B DIR -DCMAKE_PREFIX_PATH=PREFIX
cmake_minimum_required(VERSION 3.22)
project(tinyc LANGUAGES CXX)
set(CMAKE_CXX_STANDARD 17)

find_package(opclock 0.1 REQUIRED COMPONENTS core)

add_executable(tinyc tinyc.cpp)
target_link_libraries(tinyc PRIVATE opclock::core)
