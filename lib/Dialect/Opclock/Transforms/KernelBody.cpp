#include "KernelBody.h"

#include "opclock/Dialect/Opclock/Manifest.h"
#include "opclock/Dialect/Opclock/Ops.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace opclock;

/// Gathers the fixed-size allocas at the start of `entry`, and returns what
/// follows them. They must stay there: LLVM turns no others into registers.
static Block::iterator hoistAllocas(Block &entry) {
  SmallVector<memref::AllocaOp> allocas(entry.getOps<memref::AllocaOp>());
  Block::iterator rest = entry.begin();
  for (memref::AllocaOp alloca : allocas) {
    if (alloca->getNumOperands() != 0)
      continue;
    if (alloca->getIterator() == rest)
      ++rest;
    else
      alloca->moveBefore(&entry, rest);
  }
  return rest;
}

void opclock::turnReturnsIntoYields(Region &region) {
  for (Block &block : region) {
    Operation *end = block.getTerminator();
    if (!end->hasTrait<OpTrait::ReturnLike>() && !isa<gpu::ReturnOp>(end))
      continue;
    OpBuilder builder(end);
    scf::YieldOp::create(builder, end->getLoc(), end->getOperands());
    end->erase();
  }
}

bool opclock::mergeExits(gpu::GPUFuncOp kernel) {
  Region &body = kernel.getBody();
  if (body.hasOneBlock() && isa<gpu::ReturnOp>(body.front().getTerminator()))
    return false;
  Block &entry = body.front();
  Block *rest = entry.splitBlock(hoistAllocas(entry));
  auto builder = OpBuilder::atBlockEnd(&entry);
  auto whole =
      scf::ExecuteRegionOp::create(builder, kernel.getLoc(), TypeRange());
  gpu::ReturnOp::create(builder, kernel.getLoc());
  whole.getRegion().getBlocks().splice(whole.getRegion().end(),
                                       body.getBlocks(), rest->getIterator(),
                                       body.end());
  turnReturnsIntoYields(whole.getRegion());
  return true;
}

/// Counts from the grid's last block, which is the likeliest to finish last.
static Value isRecordingBlock(ImplicitLocOpBuilder &b, unsigned sample) {
  // A grid can have 2^63 blocks, but a 64-bit remainder is slow. Reducing at
  // each step keeps to 32 bits for y and z, which are below 2^16.
  Type i32 = b.getI32Type();
  auto constant = [&](int64_t value) -> Value {
    return arith::ConstantIntOp::create(b, i32, value);
  };
  auto kernel = cast<gpu::GPUFuncOp>(b.getBlock()->getParentOp());
  auto known = kernel.getKnownGridSize();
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

Block *opclock::splitForSampling(gpu::GPUFuncOp kernel, unsigned sample) {
  Block &entry = kernel.getBody().front();
  Block::iterator first = hoistAllocas(entry);
  ImplicitLocOpBuilder b(withSite(kernel.getLoc(), {Role::Probe}), &entry,
                         first);
  auto split = scf::IfOp::create(b, isRecordingBlock(b, sample),
                                 /*withElseRegion=*/true);
  Block *recording = split.thenBlock();
  recording->getOperations().splice(recording->begin(), entry.getOperations(),
                                    first, std::prev(entry.end()));

  IRMapping mapping;
  b.setInsertionPointToStart(split.elseBlock());
  for (Operation &op : recording->without_terminator())
    b.clone(op, mapping);
  split.elseBlock()->walk([](Operation *op) {
    op->setLoc(withSite(op->getLoc(), {Role::Unsampled}));
  });
  dissolveScopes(split.getElseRegion());
  return recording;
}
