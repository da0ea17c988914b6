#include "opclock/Dialect/Opclock/Pipeline.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/PassManager.h"

int main() {
  mlir::MLIRContext context;
  mlir::OwningOpRef<mlir::ModuleOp> module =
      mlir::ModuleOp::create(mlir::UnknownLoc::get(&context));
  mlir::PassManager passes(&context);
  opclock::buildProfilePipeline(passes, {});
  return failed(passes.run(*module));
}
