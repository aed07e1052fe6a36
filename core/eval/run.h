// The reference interpreter.
#pragma once

#include <vector>

#include "core/eval/evaluate.h"

namespace passproof {

struct RunOptions {
  Draws draws = Draws::Refused;
  uint64_t draw_seed = 0;
  /// Not 0: shake each rounding operator, to measure how much of a result is rounding noise.
  uint64_t jitter_seed = 0;
  /// Leave out of that the single operations on constants, whose results IEEE 754 fixes.
  bool spares_constants = false;
  /// The run is one that a runtime would agree with: it also fails if a node does that nothing reads, and is
  /// unsupported if a node is contested.
  bool is_strict = false;
};

struct RunResult {
  Facts outputs;
  std::vector<Effect> effects;
  /// Set if an output or an effect is undefined, unspecified or cannot be computed; the rest is then
  /// meaningless.
  std::shared_ptr<const Absence> failure;
  int64_t work = 0;

  /// The contents of the outputs; none if it has failed.
  std::vector<Tensor> tensors() const {
    std::vector<Tensor> all;
    for (size_t i = 0; !failure && i < outputs.size(); ++i) all.push_back(outputs[i].value);
    return all;
  }
};

/// Runs a valid graph. Throws InputError if `inputs` do not fit its interface.
RunResult run(const Graph& graph, const std::vector<Tensor>& inputs, const RunOptions& options = {});

/// Why `inputs` do not fit the graph's interface; empty if they do.
std::string input_mismatch(const Graph& graph, const std::vector<Tensor>& inputs);

/// The state in which a run starts, for callers that apply nodes themselves.
Evaluation start_run(const RunOptions& options);
Facts facts_of(const std::vector<Tensor>& tensors);

}  // namespace passproof
