#ifndef OPCLOCK_RUNTIME_REFERENCE_H
#define OPCLOCK_RUNTIME_REFERENCE_H

#include "opclock/Runtime/Tensor.h"

namespace opclock::rt {

/// What one output should hold. Entry i describes element i * `stride`.
///
/// An element is right if it is within `tolerance` of `widened` or of
/// `asWritten`. NaN matches NaN, and an infinity only itself.
struct ExpectedOutput {
  int64_t stride = 1;
  /// From a CPU run in f64, rounded to the output's type. Rank 1.
  Tensor widened;
  /// From a CPU run in the program's own types. Rank 1.
  Tensor asWritten;
  /// Absolute, for each entry.
  std::vector<double> tolerance;
};

/// An independent result for one set of inputs.
struct Reference {
  /// `digest` of those inputs.
  uint64_t inputDigest = 0;
  std::vector<ExpectedOutput> outputs;
};

uint64_t digest(const std::vector<Tensor> &tensors);

/// Keeps at most `entries` entries of each output, spread over all of its rows
/// and columns, so that a bundle stays small.
Reference thin(const Reference &reference, int64_t entries);

} // namespace opclock::rt

#endif
