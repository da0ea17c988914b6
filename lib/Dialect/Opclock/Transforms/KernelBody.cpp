#include "KernelBody.h"

#include "Kernels.h"
#include "opclock/Dialect/Opclock/Manifest.h"
#include "opclock/Dialect/Opclock/Ops.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace opclock;

/// Gathers the fixed-size allocas at the start of `entry`, and returns what
/// follows them. They must stay there: LLVM turns no others into registers.
static Block::iterator hoistAllocas(Block &entry) {
  auto isConstant = [](Value size) { return matchPattern(size, m_Constant()); };
  llvm::SetVector<Operation *> hoisted;
  for (Operation &op : entry)
    if (isAlloca(&op) && llvm::all_of(op.getOperands(), isConstant)) {
      for (Value size : op.getOperands())
        hoisted.insert(size.getDefiningOp());
      hoisted.insert(&op);
    }
  Block::iterator rest = entry.begin();
  for (Operation *op : hoisted) {
    if (op->getIterator() == rest)
      ++rest;
    else
      op->moveBefore(&entry, rest);
  }
  return rest;
}

static bool isReturn(Operation *op) {
  return op->hasTrait<OpTrait::ReturnLike>() || isa<gpu::ReturnOp>(op);
}

void opclock::turnReturnsIntoYields(Region &region) {
  for (Block &block : region) {
    Operation *end = block.getTerminator();
    if (!isReturn(end))
      continue;
    OpBuilder builder(end);
    scf::YieldOp::create(builder, end->getLoc(), end->getOperands());
    end->erase();
  }
}

bool opclock::mergeExits(FunctionOpInterface kernel) {
  Region &body = kernel.getFunctionBody();
  if (body.hasOneBlock() && isReturn(body.front().getTerminator()))
    return false;
  Block &entry = body.front();
  Block *rest = entry.splitBlock(hoistAllocas(entry));
  auto builder = OpBuilder::atBlockEnd(&entry);
  auto whole =
      scf::ExecuteRegionOp::create(builder, kernel.getLoc(), TypeRange());
  builder.create(kernel.getLoc(),
                 builder.getStringAttr(kernel->getName().getDialectNamespace() +
                                       ".return"),
                 {});
  whole.getRegion().getBlocks().splice(whole.getRegion().end(),
                                       body.getBlocks(), rest->getIterator(),
                                       body.end());
  turnReturnsIntoYields(whole.getRegion());
  return true;
}

/// Counts from the grid's last block, which is the likeliest to finish last.
Value opclock::isRecordingBlock(ImplicitLocOpBuilder &b, unsigned sample) {
  // A grid can have 2^63 blocks, but a 64-bit remainder is slow. Reducing at
  // each step keeps to 32 bits for y and z, which are below 2^16.
  Type i32 = b.getI32Type();
  auto constant = [&](int64_t value) -> Value {
    return arith::ConstantIntOp::create(b, i32, value);
  };
  std::optional<Sizes> known = knownGridSize(b.getBlock()->getParentOp());
  Value distance;
  for (gpu::Dimension axis :
       {gpu::Dimension::z, gpu::Dimension::y, gpu::Dimension::x}) {
    if (known && (*known)[static_cast<int>(axis)] == 1 &&
        axis != gpu::Dimension::x)
      continue;
    Value size =
        arith::IndexCastUIOp::create(b, i32, gpu::GridDimOp::create(b, axis));
    Value id =
        arith::IndexCastUIOp::create(b, i32, gpu::BlockIdOp::create(b, axis));
    Value fromEnd = arith::SubIOp::create(
        b, arith::SubIOp::create(b, size, constant(1)), id);
    if (distance) {
      Value rows = arith::RemUIOp::create(b, distance, constant(sample));
      Value length = arith::RemUIOp::create(b, size, constant(sample));
      fromEnd = arith::AddIOp::create(b, arith::MulIOp::create(b, rows, length),
                                      fromEnd);
    }
    distance = fromEnd;
  }
  return arith::CmpIOp::create(
      b, arith::CmpIPredicate::eq,
      arith::RemUIOp::create(b, distance, constant(sample)), constant(0));
}

Block *
opclock::splitForSampling(FunctionOpInterface kernel, bool tagWork,
                          function_ref<Value(ImplicitLocOpBuilder &)> test) {
  Block &entry = kernel.getFunctionBody().front();
  Block::iterator first = hoistAllocas(entry);
  ImplicitLocOpBuilder b(withSite(kernel.getLoc(), {Role::Probe}), &entry,
                         first);
  auto split = scf::IfOp::create(b, test(b),
                                 /*withElseRegion=*/true);
  Block *recording = split.thenBlock();
  recording->getOperations().splice(recording->begin(), entry.getOperations(),
                                    first, std::prev(entry.end()));

  IRMapping mapping;
  b.setInsertionPointToStart(split.elseBlock());
  for (Operation &op : recording->without_terminator())
    b.clone(op, mapping);
  if (tagWork)
    split.elseBlock()->walk([](Operation *op) {
      op->setLoc(withSite(op->getLoc(), {Role::Unsampled}));
    });
  dissolveScopes(split.getElseRegion());
  return recording;
}
