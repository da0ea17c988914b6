add_library(OpclockReport STATIC Notes.cpp Table.cpp Text.cpp)
target_include_directories(OpclockReport PUBLIC include)
target_link_libraries(OpclockReport PUBLIC OpclockRuntime PRIVATE fmt::fmt)
