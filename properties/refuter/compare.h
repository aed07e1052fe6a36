// Decides whether two runs differ.
//
// Under `exact`, any differing bit counts, except that all NaNs are alike. Under `real`, a difference counts
// only if rounding cannot explain it. That is judged for each element, by running both graphs again with
// the operands and results of every rounding operator shaken by about their rounding error: how far an
// element then moves is its noise. So cancellation or a long sum widens the margin just where it happens,
// and a tiny constant that matters is still seen to. Comparisons and rounding to integers amplify noise
// into whole steps, which can hide a real difference at a boundary, but does not invent one. What is left
// must also show when both graphs run in double precision, where an overflow of a narrow type cannot explain
// it.
#pragma once

#include "generators/inputs/inputs.h"
#include "properties/verdict.h"

namespace passproof {

/// Of the element that is stored at that place.
Shape index_at(int64_t at, const Shape& shape);

/// "y[0,1]: 2 before, 3 after"
std::string difference_text(const std::string& output, const Shape& index, const Tensor& before,
                            const Tensor& after);

/// Compares the outputs and effects of two successful runs, bit for bit.
std::optional<Failure> compare_exactly(const Graph& before, const RunResult& expected,
                                       const RunResult& actual);

/// A run sees only sizes and numbers, but a node may be contested for being given a symbol or no constant.
std::shared_ptr<const Absence> contested_as_declared(const Graph& graph);

struct Comparison {
  std::optional<Failure> failure;
  std::shared_ptr<const Absence> unsupported;  ///< Set if AFTER could not be run.
};

/// Runs AFTER on a sample of BEFORE. The graphs' interfaces must agree.
Comparison compare_on(const Graph& before, const Graph& after, const Sample& sample, const Contract& contract,
                      const RunOptions& options = kComparableRun);

}  // namespace passproof
