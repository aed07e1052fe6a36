// Runs two graphs in a runtime, and tells a difference there from rounding.
//
// A runtime sums in its own order and approximates some functions, so this is coarser than the comparison of
// our own runs. An element must differ by about the square root of a rounding error, and by more than any
// element of its output moves when the inputs, or the operators in our interpreter, are shaken.
#pragma once

#include <array>

#include "core/eval/wiring.h"
#include "properties/verdict.h"
#include "properties/verify/runtime.h"

namespace passproof {

/// One of the two graphs.
struct RuntimeSide {
  const Graph& graph;
  const Graph& functional;  ///< What our interpreter runs: the same, with its writes as outputs.
  Written written;
  Runtime* runtime = nullptr;      ///< Null: our interpreter stands in for it.
  const Wiring* wiring = nullptr;  ///< What makes `functional` of `graph`, if the interfaces were matched.

  /// It is installed. Waits until it has started.
  bool has_runtime() const { return runtime != nullptr && runtime->version(); }
};

/// The one that speaks for the pair: AFTER's, or else BEFORE's. Null if neither is installed.
Runtime* leading_runtime(const std::array<RuntimeSide, 2>& sides);

/// Both graphs on one sample. The outputs are those of the functional graphs.
struct RuntimeTrial {
  std::vector<Tensor> inputs;
  RuntimeRun before;
  RuntimeRun after;

  bool has_answer() const { return before.ran() && after.end != RuntimeRun::End::Silent; }
};

class RuntimePair {
 public:
  /// The graphs' interfaces must agree.
  RuntimePair(std::array<RuntimeSide, 2> sides, Contract contract);

  /// AFTER is run only where BEFORE has. `seconds` is as in Runtime::run.
  std::vector<RuntimeTrial> run(const std::vector<std::vector<Tensor>>& samples,
                                double seconds = HUGE_VAL) const;

  /// For a trial that has an answer. It makes no further run, so what it finds may yet be rounding.
  bool looks_different(const RuntimeTrial& trial) const;
  /// For a trial that has an answer: how AFTER fails, or differs beyond rounding.
  std::optional<Failure> difference(const RuntimeTrial& trial) const;

 private:
  /// The element of an output that is furthest beyond the tolerance.
  struct Gap {
    size_t output;
    int64_t at;
    double size;
  };

  std::vector<RuntimeRun> run_side(int side, const std::vector<std::vector<Tensor>>& samples,
                                   double seconds) const;
  std::vector<Gap> gaps_in(const RuntimeTrial& trial) const;
  static void excuse(std::vector<Gap>& gaps, const std::vector<Tensor>& steady,
                     const std::vector<Tensor>& moved);
  void excuse_by_nudged_inputs(std::vector<Gap>& gaps, const RuntimeTrial& trial) const;
  void excuse_by_our_runs(std::vector<Gap>& gaps, const std::vector<Tensor>& inputs) const;

  std::array<RuntimeSide, 2> sides_;
  Contract contract_;
  double roundoff_;  ///< Of the coarsest type that either graph computes in.
  bool draws_;
  bool is_conversion_;
};

}  // namespace passproof
