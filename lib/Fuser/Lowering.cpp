#include "Lowering.h"

#include "Emit/ScalarOps.h"
#include "KernelBuilder.h"
#include "ScopeNames.h"
#include "opclock/Dialect/Kir/Ops.h"
#include "opclock/Dialect/Opclock/Manifest.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace opclock;
using namespace opclock::fuser;

namespace {

/// Gives tensors the names that scopes and reports know them by.
class TensorNames {
public:
  explicit TensorNames(const Program &program) {
    for (BlockArgument argument : func::FuncOp(program.entry).getArguments())
      names[argument] = "arg" + std::to_string(argument.getArgNumber());
    for (auto [number, output] : llvm::enumerate(program.outputs()))
      names.try_emplace(output, "out" + std::to_string(number));
  }

  std::string of(Value tensor) {
    auto [entry, isNew] = names.try_emplace(tensor);
    if (isNew)
      entry->second = tensor.getDefiningOp<arith::ConstantOp>()
                          ? "const" + std::to_string(constants++)
                          : "tmp" + std::to_string(temporaries++);
    return entry->second;
  }

private:
  DenseMap<Value, std::string> names;
  int constants = 0;
  int temporaries = 0;
};

std::string kernelName(const Program &program, size_t number) {
  return toIdentifier(func::FuncOp(program.entry).getName()) + "_kernel" +
         std::to_string(number);
}

/// The tensors that a segment loads, and then those that it stores.
llvm::SetVector<Value> tensorsOf(const Segment &segment) {
  llvm::SetVector<Value> tensors;
  for (const Expr *expr : segment.allExprs())
    if (expr->kind == Expr::Load)
      tensors.insert(expr->tensor);
  for (const Store &store : segment.stores)
    tensors.insert(store.tensor);
  return tensors;
}

MemRefType memoryTypeOf(Type type) {
  Type element = scalarTypeOf(type);
  return MemRefType::get(
      cast<ShapedType>(type).getShape(),
      element.isInteger(1) ? IntegerType::get(type.getContext(), 8) : element);
}

/// A constant's value with the element type that it has in memory.
ElementsAttr inMemoryForm(ElementsAttr value, MemRefType memory) {
  auto type = RankedTensorType::get(memory.getShape(), memory.getElementType());
  if (auto resource = dyn_cast<DenseResourceElementsAttr>(value))
    return DenseResourceElementsAttr::get(type, resource.getRawHandle());
  auto dense = cast<DenseElementsAttr>(value);
  if (dense.getType() == type)
    return dense;
  return dense.mapValues(type.getElementType(), [&](const APInt &number) {
    return number.zextOrTrunc(type.getElementTypeBitWidth());
  });
}

class Lowering {
public:
  explicit Lowering(const Program &program)
      : program(program), entry(program.entry),
        b(entry.getLoc(), entry.getContext()),
        module(ModuleOp::create(entry.getLoc())), symbols(*module),
        names(program) {
    module.get()->setAttr(gpu::GPUDialect::getContainerModuleAttrName(),
                          b.getUnitAttr());
    FunctionType type = b.getFunctionType(
        llvm::map_to_vector(entry.getArgumentTypes(),
                            [](Type t) -> Type { return memoryTypeOf(t); }),
        llvm::map_to_vector(entry.getResultTypes(),
                            [](Type t) -> Type { return memoryTypeOf(t); }));
    host = func::FuncOp::create(b, entry.getName(), type);
    symbols.insert(host);
    kernels = gpu::GPUModuleOp::create(b, "kernels");
    symbols.insert(kernels, module->begin());
    b.setInsertionPointToStart(host.addEntryBlock());
    for (auto [tensor, memory] :
         llvm::zip(entry.getArguments(), host.getArguments())) {
      memory.setLoc(tensor.getLoc());
      memories[tensor] = memory;
    }
  }

  void add(const Segment &segment, const Schedule &schedule,
           const std::string &name) {
    llvm::SetVector<Value> tensors = tensorsOf(segment);
    SmallVector<Value> arguments;
    for (Value tensor : tensors)
      arguments.push_back(flatten(memoryOf(tensor)));
    b.setLoc(segment.stores.front().tensor.getLoc());
    bool reducesAcrossGrid = schedule.split > 1 && !segment.reductions.empty();
    if (reducesAcrossGrid) {
      auto words = [&](StringRef name, int64_t count) {
        Value memory = allocate(MemRefType::get({count}, b.getI64Type()));
        memory.setLoc(NameLoc::get(b.getStringAttr(name), b.getLoc()));
        return memory;
      };
      arguments.push_back(words("partials", std::ssize(segment.reductions) *
                                                schedule.rowsPerBlock() *
                                                schedule.blocks()));
      arguments.push_back(words("tickets", schedule.rowBlocks));
      gpu::MemsetOp::create(b, Type(), ValueRange(), arguments.back(),
                            arith::ConstantIntOp::create(b, b.getI64Type(), 0));
    }

    gpu::GPUFuncOp kernel =
        declareKernel(name, ValueRange(arguments).getTypes(), schedule);
    kernel->setAttr(kir::kScheduleAttr,
                    b.getStringAttr(describe(segment, schedule)));
    KernelMemory memory;
    for (auto [tensor, argument] : llvm::zip(tensors, kernel.getArguments())) {
      memory.tensors[tensor] = {argument, names.of(tensor)};
      argument.setLoc(
          NameLoc::get(b.getStringAttr(names.of(tensor)), tensor.getLoc()));
    }
    if (reducesAcrossGrid) {
      memory.partials = kernel.getArgument(tensors.size());
      memory.partials.setLoc(NameLoc::get(b.getStringAttr("partials")));
      memory.tickets = kernel.getArgument(tensors.size() + 1);
      memory.tickets.setLoc(NameLoc::get(b.getStringAttr("tickets")));
    }
    buildKernel(kernel, segment, schedule, memory);

    auto size = [&](int64_t x) {
      Value one = arith::ConstantIndexOp::create(b, 1);
      return gpu::KernelDim3{arith::ConstantIndexOp::create(b, x), one, one};
    };
    gpu::KernelDim3 grid = size(schedule.blocks());
    gpu::LaunchFuncOp::create(b, kernel, grid, size(schedule.threads()),
                              nullptr, arguments);
  }

  OwningOpRef<ModuleOp> finish() {
    SmallVector<Value> results;
    for (Value output : program.outputs()) {
      if (TypedAttr number = memories.contains(output)
                                 ? nullptr
                                 : foldScalarOutput(program, output))
        memories[output] = makeGlobal(
            output,
            DenseElementsAttr::get(tensorTypeOf(output).clone(number.getType()),
                                   Attribute(number)));
      results.push_back(memoryOf(output));
    }
    func::ReturnOp::create(b, entry.getLoc(), results);
    return std::move(module);
  }

private:
  gpu::GPUFuncOp declareKernel(StringRef name, TypeRange types,
                               const Schedule &schedule) {
    auto inside = OpBuilder::atBlockEnd(kernels.getBody());
    auto kernel = gpu::GPUFuncOp::create(inside, b.getLoc(), name,
                                         b.getFunctionType(types, {}));
    kernel->setAttr(gpu::GPUDialect::getKernelFuncAttrName(), b.getUnitAttr());
    kernel.setKnownBlockSize(
        ArrayRef<int32_t>{static_cast<int32_t>(schedule.threads()), 1, 1});
    kernel.setKnownGridSize(
        ArrayRef<int32_t>{static_cast<int32_t>(schedule.blocks()), 1, 1});
    return kernel;
  }

  Value allocate(MemRefType type) {
    return gpu::AllocOp::create(b, type, Type(), ValueRange(), ValueRange(),
                                ValueRange())
        .getMemref();
  }

  Value makeGlobal(Value tensor, ElementsAttr value) {
    MemRefType type = memoryTypeOf(tensor.getType());
    OpBuilder detached(b.getContext());
    auto global = memref::GlobalOp::create(
        detached, tensor.getLoc(), names.of(tensor), b.getStringAttr("private"),
        type, inMemoryForm(value, type), /*constant=*/true, IntegerAttr());
    return memref::GetGlobalOp::create(
        b, tensor.getLoc(), type, symbols.insert(global, host->getIterator()));
  }

  Value memoryOf(Value tensor) {
    Value &memory = memories[tensor];
    if (memory)
      return memory;
    b.setLoc(NameLoc::get(b.getStringAttr(names.of(tensor)), tensor.getLoc()));
    if (auto constant = tensor.getDefiningOp<arith::ConstantOp>())
      return memory =
                 makeGlobal(tensor, cast<ElementsAttr>(constant.getValue()));
    return memory = allocate(memoryTypeOf(tensor.getType()));
  }

  Value flatten(Value memory) {
    auto type = cast<MemRefType>(memory.getType());
    if (type.getRank() == 1)
      return memory;
    int64_t count = type.getNumElements();
    return memref::ReinterpretCastOp::create(
        b, MemRefType::get({count}, type.getElementType()), memory,
        /*offset=*/0, ArrayRef(count), ArrayRef<int64_t>(1));
  }

  const Program &program;
  func::FuncOp entry;
  ImplicitLocOpBuilder b;
  OwningOpRef<ModuleOp> module;
  SymbolTable symbols;
  TensorNames names;
  func::FuncOp host;
  gpu::GPUModuleOp kernels;
  DenseMap<Value, Value> memories;
};

} // namespace

OwningOpRef<ModuleOp> opclock::fuser::lowerToKir(const Program &program,
                                                 const Segments &segments,
                                                 ArrayRef<Schedule> schedules) {
  Lowering lowering(program);
  for (auto [number, segment, schedule] :
       llvm::enumerate(segments, schedules)) {
    if (schedule.blocks() > INT32_MAX) {
      Value tensor = segment->stores.front().tensor;
      emitError(tensor.getLoc())
          << tensor.getType() << " is too big for the device: its kernel needs "
          << schedule.blocks() << " blocks, but a grid holds " << INT32_MAX;
      return nullptr;
    }
    lowering.add(*segment, schedule, kernelName(program, number));
  }
  return lowering.finish();
}

std::string opclock::fuser::describeSegments(const Program &program,
                                             const Segments &segments,
                                             ArrayRef<Schedule> schedules) {
  TensorNames names(program);
  std::string text;
  for (auto [number, segment, schedule] :
       llvm::enumerate(segments, schedules)) {
    text += llvm::formatv(
        "{0}: {1}\n  launch   {2} x {3} threads\n", kernelName(program, number),
        describe(*segment, schedule), schedule.blocks(), schedule.threads());
    llvm::SetVector<Value> tensors = tensorsOf(*segment);
    for (auto [i, tensor] : llvm::enumerate(tensors))
      text += llvm::formatv(
          "  {0,-8} {1}: {2}\n",
          i + segment->stores.size() < tensors.size() ? "load" : "store",
          names.of(tensor), tensor.getType());
    for (const Reduction &reduction : segment->reductions)
      text +=
          llvm::formatv(
              "  reduce   {0} in pass {1} {2}", nameOf(reduction),
              reduction.phase() + 1,
              toComment(describeLocation(reduction.result->source->getLoc())))
              .str()
              .append("\n");
    SmallVector<std::string> ops;
    for (const Expr *expr : segment->allExprs())
      if (expr->kind == Expr::Compute)
        ops.push_back(nameOf(*expr));
    if (!ops.empty())
      text += "  compute  " + llvm::join(ops, ", ") + "\n";
  }
  return segments.empty() ? "no kernels\n" : text;
}
