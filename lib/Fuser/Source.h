#ifndef OPCLOCK_FUSER_SOURCE_H
#define OPCLOCK_FUSER_SOURCE_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace opclock::fuser {

/// A parsed and verified input file, and the diagnostics about it.
class Source {
public:
  /// Throws an `rt::Error` if the file can't be read or isn't valid MLIR.
  explicit Source(const std::string &path);

  mlir::ModuleOp module() { return *parsed; }
  /// The function `name`, or the only public one if that is empty.
  mlir::func::FuncOp entry(const std::string &name);

  /// Throws the errors reported so far as an `rt::Error`, unless `succeeded`.
  void require(bool succeeded);

private:
  void parse(std::string text);
  void record(mlir::Diagnostic &diagnostic);

  std::string path;
  std::string errors;
  mlir::MLIRContext context;
  mlir::OwningOpRef<mlir::ModuleOp> parsed;
};

} // namespace opclock::fuser

#endif
