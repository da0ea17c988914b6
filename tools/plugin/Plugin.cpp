// The entry points of --load-dialect-plugin and --load-pass-plugin.
#include "opclock/Dialect/Opclock/Ops.h"
#include "opclock/Dialect/Opclock/Passes.h"

#include "mlir/Tools/Plugins/DialectPlugin.h"
#include "mlir/Tools/Plugins/PassPlugin.h"

extern "C" mlir::DialectPluginLibraryInfo mlirGetDialectPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "opclock", OPCLOCK_VERSION,
          [](mlir::DialectRegistry *registry) {
            registry->insert<opclock::OpclockDialect>();
          }};
}

extern "C" mlir::PassPluginLibraryInfo mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "opclock", OPCLOCK_VERSION,
          [] { opclock::registerOpclockPasses(); }};
}
