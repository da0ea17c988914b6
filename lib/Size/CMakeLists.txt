add_library(OpclockSize INTERFACE)
