#include "BlockChoice.h"

#include "opclock/Dialect/Opclock/Passes.h"
#include "opclock/buffer.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"

using namespace mlir;
using namespace opclock;

template <typename IdOp, typename SizeOp>
static Numbering number(ImplicitLocOpBuilder &b, Type type) {
  Numbering all;
  for (gpu::Dimension axis :
       {gpu::Dimension::z, gpu::Dimension::y, gpu::Dimension::x}) {
    Value id = arith::IndexCastUIOp::create(b, type, IdOp::create(b, axis));
    Value size = arith::IndexCastUIOp::create(b, type, SizeOp::create(b, axis));
    if (all.number) {
      id = arith::AddIOp::create(b, arith::MulIOp::create(b, all.number, size),
                                 id);
      size = arith::MulIOp::create(b, all.count, size);
    }
    all = {id, size};
  }
  return all;
}

Numbering opclock::numberThreads(ImplicitLocOpBuilder &b) {
  return number<gpu::ThreadIdOp, gpu::BlockDimOp>(b, b.getI32Type());
}

Numbering opclock::numberBlocks(ImplicitLocOpBuilder &b) {
  return number<gpu::BlockIdOp, gpu::GridDimOp>(b, b.getI64Type());
}

std::optional<BlockChoice::Range> BlockChoice::parseRange(StringRef text) {
  Range range;
  auto read = [&](uint64_t &value) {
    return !text.consumeInteger(10, value) && value <= INT64_MAX;
  };
  if (text.consume_front("last")) {
    range.fromEnd = true;
    if (text.consume_front(":") && !read(range.count))
      return std::nullopt;
  } else {
    if (!read(range.first))
      return std::nullopt;
    uint64_t last = range.first;
    if (text.consume_front("-") && (!read(last) || last < range.first))
      return std::nullopt;
    range.count = last - range.first + 1;
  }
  if (!text.empty() || range.count == 0)
    return std::nullopt;
  return range;
}

std::optional<std::string> BlockChoice::parse(StringRef text) {
  ranges.clear();
  if (text.empty())
    return std::nullopt;
  // The first blocks show a cold start, and the last ones the tail.
  for (StringRef item :
       llvm::split(text == "auto" ? "0-3,last:4" : text, ',')) {
    std::optional<Range> range = parseRange(item.trim());
    if (!range)
      return "expected the timeline's blocks as auto, or a list of N, "
             "FIRST-LAST, last and last:COUNT, but got '" +
             item.str() + "'";
    if (range->count > uint64_t(OPCLOCK_MAX_TIMELINE_BLOCKS - size()))
      return "a timeline has at most " +
             std::to_string(OPCLOCK_MAX_TIMELINE_BLOCKS) + " blocks, but '" +
             text.str() + "' names more";
    ranges.push_back(*range);
  }
  return std::nullopt;
}

std::optional<std::string> opclock::findTimelineMistake(StringRef blocks) {
  return BlockChoice().parse(blocks);
}

int64_t BlockChoice::size() const {
  uint64_t total = 0;
  for (const Range &range : ranges)
    total += range.count;
  return static_cast<int64_t>(total);
}

bool BlockChoice::meets(double blocks) const {
  return llvm::any_of(ranges, [&](const Range &range) {
    return static_cast<double>(range.first) < blocks;
  });
}

Value BlockChoice::position(ImplicitLocOpBuilder &b, Numbering block) const {
  auto constant = [&](uint64_t value) -> Value {
    return arith::ConstantIntOp::create(b, b.getI64Type(),
                                        static_cast<int64_t>(value));
  };
  Value fromEnd = arith::SubIOp::create(
      b, arith::SubIOp::create(b, block.count, constant(1)), block.number);
  Value place = constant(size());
  uint64_t before = 0;
  for (const Range &range : ranges) {
    Value offset = arith::SubIOp::create(
        b, range.fromEnd ? fromEnd : block.number, constant(range.first));
    Value inside = arith::CmpIOp::create(b, arith::CmpIPredicate::ult, offset,
                                         constant(range.count));
    place = arith::SelectOp::create(
        b, inside, arith::AddIOp::create(b, offset, constant(before)), place);
    before += range.count;
  }
  return arith::TruncIOp::create(b, b.getI32Type(), place);
}

Value BlockChoice::contains(ImplicitLocOpBuilder &b) const {
  Value place = position(b, numberBlocks(b));
  return arith::CmpIOp::create(
      b, arith::CmpIPredicate::ult, place,
      arith::ConstantIntOp::create(b, b.getI32Type(), size()));
}
