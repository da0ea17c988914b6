opclock_mlir_tool(opclock-opt SOURCES Main.cpp LIBRARIES OpclockKir)
