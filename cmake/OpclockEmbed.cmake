# opclock_embed(<target> <file>...)
#
# Lets the target's sources use a text file as a string literal:
#
#   constexpr std::string_view page =
#   #include "page.html.inc"
#       ;
if(CMAKE_SCRIPT_MODE_FILE)
  file(READ "${INPUT}" text)
  file(WRITE "${OUTPUT}" "R\"embedded(${text})embedded\"\n")
  return()
endif()

function(opclock_embed target)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/embedded")
  foreach(file IN LISTS ARGN)
    get_filename_component(input "${file}" ABSOLUTE)
    get_filename_component(name "${file}" NAME)
    add_custom_command(
      OUTPUT "${folder}/${name}.inc"
      COMMAND "${CMAKE_COMMAND}" "-DINPUT=${input}" "-DOUTPUT=${folder}/${name}.inc"
              -P "${CMAKE_CURRENT_FUNCTION_LIST_FILE}"
      DEPENDS "${input}" "${CMAKE_CURRENT_FUNCTION_LIST_FILE}"
      VERBATIM)
    target_sources(${target} PRIVATE "${folder}/${name}.inc")
  endforeach()
  target_include_directories(${target} PRIVATE "${folder}")
endfunction()
