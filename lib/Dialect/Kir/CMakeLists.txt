opclock_mlir_library(OpclockKir SOURCES Builder.cpp Expand.cpp Ops.cpp LIBRARIES OpclockCore)
