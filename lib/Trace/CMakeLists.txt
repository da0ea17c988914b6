add_library(OpclockTrace INTERFACE)
