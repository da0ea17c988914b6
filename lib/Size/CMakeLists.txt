find_package(LibArchive 3.4 REQUIRED)
find_package(ZLIB REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(OpclockCodecs REQUIRED IMPORTED_TARGET liblz4 libzstd)

add_library(OpclockSize STATIC
  Archive.cpp
  Export.cpp
  Fatbin.cpp
  Images.cpp
  OffloadBundle.cpp
  Scan.cpp
  Search.cpp
  Stream.cpp
  Summary.cpp
  Table.cpp
  Unpack.cpp
  Workers.cpp)
opclock_embed(OpclockSize web/size.css web/size.html web/size.js)
target_include_directories(OpclockSize PUBLIC include)
target_link_libraries(OpclockSize
  PUBLIC OpclockReport
  PRIVATE OpclockBinary LibArchive::LibArchive PkgConfig::OpclockCodecs Threads::Threads
          ZLIB::ZLIB fmt::fmt)
# These do little work of their own, and build faster unoptimised.
set_source_files_properties(Archive.cpp Scan.cpp Table.cpp Workers.cpp
  PROPERTIES COMPILE_OPTIONS -O0)
