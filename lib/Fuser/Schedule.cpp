#include "Schedule.h"

#include "llvm/Support/FormatVariadic.h"

#include <bit>
#include <numeric>

using namespace opclock::fuser;

namespace {

constexpr int64_t kWarpSize = 32;
constexpr int64_t kBlockThreads = 256;
constexpr int64_t kMaxBlockThreads = 1024;
/// 128 bits of f32.
constexpr int64_t kMaxWidth = 4;
constexpr int64_t kUsualTile = 8;
/// Blocks that keep a large GPU's memory busy: four for each of 132 SMs. The
/// order of a sum depends on it, so it is the same for every device.
constexpr int64_t kEnoughBlocks = 528;
/// A grid reduction's wait is worth it from this many tiles in a row.
constexpr int64_t kMinTilesToSplit = 8;
constexpr int64_t kMaxPartialsPerThread = 8;

int64_t ceilDiv(int64_t a, int64_t b) { return (a + b - 1) / b; }
int64_t ceilPowerOfTwo(int64_t n) {
  return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(n)));
}

/// The registers that one point of a tile needs at once: the most that are live
/// in the kernel's order, which starts each pass with all of its loads.
int64_t registersPerPoint(const Segment &segment) {
  Exprs exprs = segment.allExprs();
  llvm::erase_if(exprs, [](const Expr *e) { return !e->variesInRow; });
  llvm::sort(exprs, [](const Expr *a, const Expr *b) {
    return std::tie(a->phase, a->id) < std::tie(b->phase, b->id);
  });
  llvm::DenseMap<const Expr *, size_t> lastUse;
  for (auto [step, expr] : llvm::enumerate(exprs))
    for (const Expr *operand : expr->operands)
      lastUse[operand] = step;
  std::vector<int64_t> change(exprs.size() + 1);
  for (auto [step, expr] : llvm::enumerate(exprs)) {
    int64_t words = expr->type.getIntOrFloatBitWidth() == 64 ? 2 : 1;
    change[expr->kind == Expr::Load ? 0 : step] += words;
    change[lastUse.lookup_or(expr, exprs.size())] -= words;
  }
  std::partial_sum(change.begin(), change.end(), change.begin());
  return std::max<int64_t>(*llvm::max_element(change), 1);
}

class Scheduler {
public:
  Scheduler(const Segment &segment, int caution)
      : segment(segment), perPoint(registersPerPoint(segment)),
        caution(caution) {}

  Schedule choose() {
    if (segment.isSerial())
      schedule.rowThreads = kBlockThreads / 2;
    else if (segment.reductions.empty())
      pointwise();
    else if (prefersRows(segment.allExprs()))
      outerReduction();
    else
      innerReduction();
    fitRows();
    dealColumns();
    return schedule;
  }

private:
  /// The largest tile that leaves room for addresses and library calls. A block
  /// has 64K registers, and a thread at most 255.
  int64_t maxTile(int64_t threads) const {
    int64_t spare = threads > kBlockThreads * 2 ? 32 : 80;
    return std::max<int64_t>((spare >> caution) / perPoint, 1);
  }

  /// The widest chunk that keeps every row's chunks aligned.
  void chooseWidth(int64_t length) {
    schedule.width = kMaxWidth;
    while (length % schedule.width != 0 ||
           schedule.width > maxTile(kBlockThreads))
      schedule.width /= 2;
  }

  void chooseChunks(int64_t tile, int64_t needed) {
    tile = std::min(tile, maxTile(schedule.threads()));
    schedule.chunks = std::clamp<int64_t>(tile / schedule.width, 1, needed);
  }

  /// A single row starts aligned, so only its last chunk can be ragged.
  int64_t chunksInRow() {
    chooseWidth(segment.rows == 1 && segment.columns >= kMaxWidth
                    ? kMaxWidth
                    : segment.columns);
    return ceilDiv(segment.columns, schedule.width);
  }

  void pointwise() {
    int64_t chunks = chunksInRow();
    schedule.columnThreads =
        std::min(kBlockThreads, ceilDiv(chunks, kWarpSize) * kWarpSize);
    // A small tensor is better spread over more SMs.
    chooseChunks(kUsualTile,
                 ceilDiv(chunks, kBlockThreads * kEnoughBlocks / 4));
  }

  void innerReduction() {
    int64_t chunks = chunksInRow();
    int64_t usual = std::max<int64_t>(
        std::min(kUsualTile, maxTile(kBlockThreads)) / schedule.width, 1);
    schedule.columnThreads =
        std::min(kBlockThreads, ceilPowerOfTwo(ceilDiv(chunks, usual)));
    schedule.rowThreads =
        std::max<int64_t>(kBlockThreads / 2 / schedule.columnThreads, 1);
    chooseChunks(kUsualTile, ceilDiv(chunks, schedule.columnThreads));
    if (segment.passes() == 1 || schedule.columnsPerTile() >= segment.columns)
      return;
    // A row that is used again stays in registers if any block can hold it:
    // by choice in modest tiles, else in the largest.
    for (int64_t limit : {perPoint > 2 ? kUsualTile : 2 * kUsualTile,
                          2 * kUsualTile, 4 * kUsualTile})
      for (int64_t threads = kBlockThreads; threads <= kMaxBlockThreads;
           threads *= 2)
        if (ceilDiv(chunks, threads) * schedule.width <=
            std::min(limit, maxTile(threads))) {
          schedule.rowThreads = 1;
          schedule.columnThreads = threads;
          schedule.chunks = ceilDiv(chunks, threads);
          return;
        }
  }

  void outerReduction() {
    schedule.vectorAxis = kRow;
    chooseWidth(segment.rows);
    // Each row of a chunk has accumulators and shared memory of its own.
    while (schedule.width > 1 &&
           schedule.width * std::ssize(segment.reductions) > 2 * kMaxWidth)
      schedule.width /= 2;
    int64_t sideBySide =
        std::min(kWarpSize, ceilPowerOfTwo(segment.rows / schedule.width));
    // Blocks can't share rows that are used again, so each takes fewer: down to
    // one 32-byte sector's worth.
    while (segment.passes() > 1 && sideBySide * schedule.width > kUsualTile &&
           segment.rows / (sideBySide * schedule.width) < kEnoughBlocks / 4)
      sideBySide /= 2;
    int64_t usual = kUsualTile / schedule.width;
    schedule.columnThreads =
        std::min(kBlockThreads / sideBySide,
                 ceilPowerOfTwo(ceilDiv(segment.columns, usual)));
    schedule.rowThreads = kBlockThreads / schedule.columnThreads;
    chooseChunks(
        2 * kUsualTile,
        std::min(kUsualTile, ceilDiv(segment.columns, schedule.columnThreads)));
  }

  /// Shrinks a block that has more rows than the domain, down to one warp.
  void fitRows() {
    while (schedule.rowThreads > 1 && schedule.threads() > kWarpSize &&
           schedule.rowsPerBlock() / 2 >= segment.rows)
      schedule.rowThreads /= 2;
    schedule.rowBlocks = ceilDiv(segment.rows, schedule.rowsPerBlock());
  }

  void dealColumns() {
    int64_t tiles = ceilDiv(segment.columns, schedule.columnsPerTile());
    int64_t split = 1;
    if (segment.reductions.empty())
      split = tiles;
    else if (!segment.isSerial() && segment.passes() == 1 &&
             tiles >= kMinTilesToSplit)
      split = std::clamp<int64_t>(
          kEnoughBlocks / schedule.rowBlocks, 1,
          std::min(tiles / 2, kMaxPartialsPerThread * schedule.columnThreads));
    schedule.trips = ceilDiv(tiles, split);
    schedule.split = ceilDiv(tiles, schedule.trips);
  }

  const Segment &segment;
  int64_t perPoint;
  int caution;
  Schedule schedule;
};

} // namespace

Schedule opclock::fuser::chooseSchedule(const Segment &segment, int caution) {
  return Scheduler(segment, caution).choose();
}

llvm::StringRef opclock::fuser::schedulerName(const Segment &segment,
                                              const Schedule &schedule) {
  if (segment.reductions.empty())
    return "pointwise";
  if (segment.isSerial())
    return "serial reduction";
  if (segment.passes() > 1)
    return schedule.trips == 1 ? "persistent" : "multi-pass";
  if (schedule.split == 1)
    return "block reduction";
  return segment.reductions.size() > 1 ? "grouped grid reduction"
                                       : "grid reduction";
}

std::string opclock::fuser::describe(const Segment &segment,
                                     const Schedule &schedule) {
  std::string text = schedulerName(segment, schedule).str();
  if (segment.reductions.empty())
    return llvm::formatv("{0}: {1} elements, tile {2}", text, segment.columns,
                         schedule.tile());
  text +=
      llvm::formatv("{0}: {1} x {2}, {3} a row, tile {4}",
                    schedule.vectorAxis == kRow ? ", outer" : "", segment.rows,
                    segment.columns,
                    schedule.columnThreads == 1
                        ? "1 thread"
                        : std::to_string(schedule.columnThreads) + " threads",
                    schedule.tile());
  if (schedule.trips > 1)
    text += llvm::formatv(", {0} trips", schedule.trips);
  if (schedule.split > 1)
    text += llvm::formatv(", split over {0} blocks", schedule.split);
  return text;
}
