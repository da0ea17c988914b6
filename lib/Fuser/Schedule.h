#ifndef OPCLOCK_FUSER_SCHEDULE_H
#define OPCLOCK_FUSER_SCHEDULE_H

#include "Segment.h"

namespace opclock::fuser {

/// How a segment's domain is dealt out to threads.
///
/// A thread's tile is `chunks` chunks, `columnThreads` apart along a row, so
/// that neighbouring threads touch neighbouring memory. A chunk is `width`
/// consecutive points along `vectorAxis`. `split` blocks take turns along the
/// same rows, each for `trips` tiles.
struct Schedule {
  /// Consecutive threads, like the points of a chunk, go along this axis.
  Axis vectorAxis = kColumn;
  int64_t width = 1;
  int64_t chunks = 1;
  int64_t rowThreads = 1;
  int64_t columnThreads = 1;
  int64_t rowBlocks = 1;
  int64_t split = 1;
  int64_t trips = 1;

  int64_t tile() const { return width * chunks; }
  int64_t threads() const { return rowThreads * columnThreads; }
  int64_t blocks() const { return rowBlocks * split; }
  /// How many rows, or columns, one chunk spans.
  int64_t widthAlong(Axis axis) const { return axis == vectorAxis ? width : 1; }
  int64_t columnsPerTile() const {
    return columnThreads * chunks * widthAlong(kColumn);
  }
  int64_t rowsPerBlock() const { return rowThreads * widthAlong(kRow); }
};

/// Each step of `caution` halves the registers that tiles may take.
Schedule chooseSchedule(const Segment &segment, int caution);

/// Such as "persistent".
llvm::StringRef schedulerName(const Segment &segment, const Schedule &schedule);
std::string describe(const Segment &segment, const Schedule &schedule);

} // namespace opclock::fuser

#endif
