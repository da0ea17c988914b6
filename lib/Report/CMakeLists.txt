include(Embed.cmake)

add_library(OpclockReport STATIC
  Csv.cpp
  Html.cpp
  JsonWriter.cpp
  Notes.cpp
  Table.cpp
  Terminal.cpp
  Text.cpp)
target_include_directories(OpclockReport PUBLIC include)
target_link_libraries(OpclockReport PUBLIC OpclockRuntime PRIVATE fmt::fmt)
opclock_embed(OpclockReport web/base.css web/base.js web/shell.html)
