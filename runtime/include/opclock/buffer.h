/* The layout of a kernel's profile buffer, for the compiler and the runtime.
 *
 * The buffer is an array of 64-bit words that starts out as zeros. A record is
 * OPCLOCK_HEADER_WORDS words followed by the kernel's counters, padded to whole
 * cache lines. Each SM slot holds 1 + OPCLOCK_WARP_SLOTS records:
 *
 *   record 0       the sum of the records of all warps that ran on the SM
 *   record 1 + w   the record of the latest warp in hardware warp slot w
 *
 * Warps that are resident together have different warp slots, so a record is
 * never a mix of two warps. The size depends on neither the grid nor the trip
 * counts. The kernel's manifest says what each counter means.
 */
#ifndef OPCLOCK_BUFFER_H
#define OPCLOCK_BUFFER_H

enum {
  OPCLOCK_BUFFER_VERSION = 1,
  /* Both are powers of two; a larger SM id or warp slot wraps round. */
  OPCLOCK_SM_SLOTS = 256,
  OPCLOCK_WARP_SLOTS = 64,
  OPCLOCK_RECORDS_PER_SM = 1 + OPCLOCK_WARP_SLOTS,
  OPCLOCK_WORDS_PER_LINE = 16,
  OPCLOCK_MAX_SCOPES = 4096,
  /* The header, and a cycle counter and a hit counter for each scope. */
  OPCLOCK_MAX_WORDS = 4 + 2 * OPCLOCK_MAX_SCOPES
};

enum {
  /* 1 in a warp's record, so the sum counts warps. */
  OPCLOCK_WORD_WARPS = 0,
  /* The warp's lifetime is low + high * 2^32 cycles. Where high is not zero,
   * 32-bit counters may have wrapped. */
  OPCLOCK_WORD_CYCLES_LOW = 1,
  OPCLOCK_WORD_CYCLES_HIGH = 2,
  /* The global timer at the warp's exit, in ns. Its sum means nothing. */
  OPCLOCK_WORD_END_TIME = 3,
  OPCLOCK_HEADER_WORDS = 4
};

/* The distance between records that use `words` words, header included. */
static inline long long opclockRecordStride(long long words) {
  return (words + OPCLOCK_WORDS_PER_LINE - 1) / OPCLOCK_WORDS_PER_LINE *
         OPCLOCK_WORDS_PER_LINE;
}

/* The number of words in the whole buffer. */
static inline long long opclockBufferWords(long long words) {
  return opclockRecordStride(words) * OPCLOCK_RECORDS_PER_SM * OPCLOCK_SM_SLOTS;
}

#endif
