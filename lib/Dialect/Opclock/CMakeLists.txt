opclock_mlir_library(OpclockCore SOURCES
  IR/Manifest.cpp
  IR/Ops.cpp
  Transforms/Counters.cpp
  Transforms/Divergence.cpp
  Transforms/InlineCallees.cpp
  Transforms/Instrument.cpp
  Transforms/KernelBody.cpp
  Transforms/ProbePlan.cpp
  Transforms/PlaceReads.cpp
  Transforms/Select.cpp
  Transforms/Stretch.cpp)
