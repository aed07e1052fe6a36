// A linearized graph at work: its kernels and its tensors' events on one timeline.
#pragma once

#include <vector>

#include "core/eval/run.h"
#include "core/passes/linearize.h"

namespace passproof {

struct Moment {
  enum class Kind : uint8_t { Claim, Release, Kernel, End };
  Kind kind;
  int subject;  ///< A tensor, or the operator of a kernel.
  int step;
};

using Timeline = std::vector<Moment>;

/// The operators in the order in which the stages hand their kernels over.
std::vector<NodeId> kernel_order(const Graph& graph, const Schedule& schedule);

/// Each operator runs right after the last claim of its step. At `End`, the caller collects the outputs.
Timeline timeline_of(const Graph& graph, const Schedule& schedule);

/// Runs the timeline in a pool of storage. A release poisons its storage and the next claim reuses it, so a
/// tensor that is touched outside its lifetime gives a wrong or undefined result.
RunResult run_in_pool(const Graph& graph, const Timeline& timeline, const std::vector<Tensor>& inputs,
                      const RunOptions& options);

}  // namespace passproof
