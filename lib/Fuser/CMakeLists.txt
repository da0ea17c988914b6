add_subdirectory(Reference)

opclock_mlir_library(OpclockFuser
  SOURCES
    Compiler.cpp
    Emit/CodeWriter.cpp
    Emit/CudaEmitter.cpp
    Emit/Prelude.cpp
    Emit/ScalarOps.cpp
    Expr.cpp
    HostPlan.cpp
    Index.cpp
    KernelBuilder.cpp
    Lowering.cpp
    Nvrtc.cpp
    ProbeTuner.cpp
    Program.cpp
    Schedule.cpp
    ScopeNames.cpp
    Segment.cpp
    Source.cpp
    Tile.cpp
    Tracer.cpp
  LIBRARIES OpclockBinary OpclockKir OpclockNvrtc OpclockReference)
