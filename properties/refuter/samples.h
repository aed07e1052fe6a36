#pragma once

#include <deque>

#include "generators/inputs/inputs.h"
#include "properties/refuter/sizes.h"

namespace passproof {

struct Sampling {
  uint64_t seed = 0;
  int trials = 3;
  InputHints hints;
  /// Tried before any others: the witness of a saved case.
  std::optional<std::vector<Tensor>> first;
};

/// Runs of one graph on inputs where it is defined. They are made on demand and shared between properties.
class Samples {
 public:
  Samples(const Graph& graph, const Sampling& sampling)
      : graph_(graph),
        sampling_(sampling),
        finder_(graph, sampling.hints, sampling.seed, size_solver(graph, sampling.hints)) {}

  /// Null once the trials are used up. A graph that takes long to run gets fewer, but at least one.
  const Sample* at(size_t index);

  InputFinder& finder() { return finder_; }

  /// Whether there is room for runs beyond the samples themselves.
  bool is_cheap();
  bool are_given() const { return !sampling_.hints.given.empty(); }
  /// Whether the contents of inputs are ours to choose.
  bool is_editable() const { return sampling_.hints.given.empty() && sampling_.hints.ranges.empty(); }

 private:
  const Graph& graph_;
  const Sampling& sampling_;
  InputFinder finder_;
  std::deque<Sample> samples_;
  int trials_ = 0;
  int64_t work_ = 0;
};

}  // namespace passproof
