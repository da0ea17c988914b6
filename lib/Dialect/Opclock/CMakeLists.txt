opclock_mlir_library(OpclockCore SOURCES
  IR/Manifest.cpp
  IR/Ops.cpp
  Transforms/Counters.cpp
  Transforms/DefaultScopes.cpp
  Transforms/Divergence.cpp
  Transforms/InlineCallees.cpp
  Transforms/Instrument.cpp
  Transforms/KernelBody.cpp
  Transforms/Kernels.cpp
  Transforms/Lower.cpp
  Transforms/PlaceReads.cpp
  Transforms/ProbePlan.cpp
  Transforms/Profile.cpp
  Transforms/Select.cpp
  Transforms/Stretch.cpp
  Transforms/Vendor.cpp)
