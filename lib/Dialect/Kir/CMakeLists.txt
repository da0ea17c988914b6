opclock_mlir_library(OpclockKir SOURCES Builder.cpp Combiner.cpp Expand.cpp Ops.cpp LIBRARIES OpclockCore)
