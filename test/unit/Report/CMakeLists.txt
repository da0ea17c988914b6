opclock_unit_test(ReportTests
  SOURCES RunOptionsTest.cpp TableTest.cpp
  LIBRARIES OpclockToolSupport)
add_dependencies(ReportTests opclock_sim)
