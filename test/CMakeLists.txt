add_subdirectory(unit)
if(NOT OPCLOCK_BUILD_COMPILER)
  return()
endif()

add_subdirectory(Fuser/Property)

# scripts/setup puts lit and NumPy there.
set(venv "${PROJECT_SOURCE_DIR}/.deps/venv/bin")
find_program(OPCLOCK_PYTHON python3 HINTS "${venv}")
find_program(OPCLOCK_LIT lit HINTS "${venv}" "${LLVM_TOOLS_BINARY_DIR}")
configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)
add_test(NAME lit COMMAND "${OPCLOCK_LIT}" --verbose --succinct "${CMAKE_CURRENT_BINARY_DIR}")
