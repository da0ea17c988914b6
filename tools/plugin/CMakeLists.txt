add_library(OpclockPlugin MODULE Plugin.cpp)
# With the export macro, the precompiled header wouldn't match.
set_target_properties(OpclockPlugin PROPERTIES DEFINE_SYMBOL "")
opclock_use_mlir(OpclockPlugin OpclockCore)
