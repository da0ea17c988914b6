#ifndef OPCLOCK_FUSER_NAMES_H
#define OPCLOCK_FUSER_NAMES_H

#include "Emit/ScalarOps.h"
#include "Program.h"

namespace opclock::fuser {

/// Gives tensors the names that scopes and reports know them by.
class TensorNames {
public:
  explicit TensorNames(const Program &program) {
    for (mlir::BlockArgument argument :
         mlir::func::FuncOp(program.entry).getArguments())
      names[argument] = "arg" + std::to_string(argument.getArgNumber());
    for (auto [number, output] : llvm::enumerate(program.outputs()))
      names.try_emplace(output, "out" + std::to_string(number));
  }

  std::string of(mlir::Value tensor) {
    auto [entry, isNew] = names.try_emplace(tensor);
    if (isNew)
      entry->second = tensor.getDefiningOp<mlir::arith::ConstantOp>()
                          ? "const" + std::to_string(constants++)
                          : "tmp" + std::to_string(temporaries++);
    return entry->second;
  }

private:
  llvm::DenseMap<mlir::Value, std::string> names;
  int constants = 0;
  int temporaries = 0;
};

inline std::string kernelName(const Program &program, size_t number) {
  return toIdentifier(mlir::func::FuncOp(program.entry).getName()) + "_kernel" +
         std::to_string(number);
}

} // namespace opclock::fuser

#endif
