// A compiler of GPU programs, from MLIR to the LLVM dialect with embedded PTX.
// Profiling adds one call to its pipeline.
#include "opclock/Dialect/Opclock/Pipeline.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/InitAllDialects.h"
#include "mlir/InitAllExtensions.h"
#include "mlir/InitAllPasses.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassRegistry.h"
#include "mlir/Target/LLVMIR/Dialect/All.h"
#include "llvm/Support/SourceMgr.h"

int main(int argc, char **argv) {
  bool profile = argc == 3 && llvm::StringRef(argv[1]) == "--profile";
  if (argc != 2 && !profile) {
    llvm::errs() << "usage: tinyc [--profile] PROGRAM.mlir\n";
    return 2;
  }

  mlir::DialectRegistry registry;
  mlir::registerAllDialects(registry);
  mlir::registerAllExtensions(registry);
  mlir::registerAllGPUToLLVMIRTranslations(registry);
  mlir::registerAllPasses();
  mlir::MLIRContext context(registry);
  llvm::SourceMgr sources;
  mlir::SourceMgrDiagnosticHandler diagnostics(sources, &context);
  auto module =
      mlir::parseSourceFile<mlir::ModuleOp>(argv[argc - 1], sources, &context);
  if (!module)
    return 1;

  mlir::PassManager passes(&context);
  if (profile)
    opclock::buildProfilePipeline(passes, {});
  if (failed(mlir::parsePassPipeline(
          "gpu-lower-to-nvvm-pipeline{cubin-chip=sm_90 cubin-features=+ptx80 "
          "cubin-format=isa}",
          passes)) ||
      failed(passes.run(*module)))
    return 1;
  llvm::outs() << *module << "\n";
  return 0;
}
