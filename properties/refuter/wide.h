// A run in double precision throughout, which stands in for the reals. Only a cast still rounds to its type.
#pragma once

#include "core/eval/run.h"

namespace passproof {

struct WideRun {
  RunResult result;
  Facts values;
  /// By output: doubles are no guide to it. On the way one overflowed, or an underflow decided a comparison
  /// or gave an infinity, or an operator other than a comparison turned a NaN into a number: over the reals
  /// that has no value, and ONNX seldom says what it gives.
  std::vector<bool> is_doubtful;
  std::vector<bool> left_range;  ///< For the first two of those reasons.
  bool fails = false;            ///< A node does, read or not, and not for those two reasons.
  /// It has an operator on constants that runtimes only approximate, such as Sigmoid.
  bool approximates = false;
};

/// With `options.jitter_seed`, the results of those operators, and no others, are off by a few rounding
/// errors of the number 1, as they are when an optimizer folds them with a runtime's kernels.
WideRun run_wide(const Graph& graph, const std::vector<Tensor>& inputs, RunOptions options);

}  // namespace passproof
