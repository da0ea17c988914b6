add_subdirectory(Opclock)
add_subdirectory(Kir)
