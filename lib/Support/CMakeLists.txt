add_library(OpclockSupport STATIC
  Csv.cpp FittedTable.cpp Html.cpp Programs.cpp Terminal.cpp Text.cpp)
target_include_directories(OpclockSupport PUBLIC include)
target_link_libraries(OpclockSupport PUBLIC OpclockRuntime)
opclock_embed(OpclockSupport web/base.css web/base.js web/shell.html)
