include(Embed.cmake)

add_library(OpclockReport STATIC
  Csv.cpp Diff.cpp DiffViews.cpp Exports.cpp Figures.cpp Findings.cpp FittedTable.cpp
  FusionTable.cpp Headings.cpp Html.cpp Listing.cpp Match.cpp Notes.cpp Perfetto.cpp
  ProfilePage.cpp SourceView.cpp Table.cpp Terminal.cpp Text.cpp View.cpp)
target_include_directories(OpclockReport PUBLIC include)
target_link_libraries(OpclockReport PUBLIC OpclockRuntime PRIVATE fmt::fmt)
opclock_embed(OpclockReport
  web/base.css web/base.js web/shell.html
  web/code.js web/flame.js web/profile.css web/profile.html web/profile.js web/scopes.js)
