// The lifetime plan: when each tensor needs storage, and when that can be reused.
#pragma once

#include <vector>

#include "core/passes/linearize.h"

namespace passproof {

/// Receives the events of the tensors that it holds, in order. `step` is the position in the schedule of the
/// operator that an event belongs to: -1 before the first, and their number after the last. An operator
/// runs after the claims of its step.
class TensorBuilder {
 public:
  virtual ~TensorBuilder() = default;
  virtual bool holds(ValueId /*tensor*/) const { return true; }
  virtual void claim(ValueId tensor, int step) = 0;
  virtual void release(ValueId tensor, int step) = 0;
};

void plan_lifetimes(const Graph& graph, const Schedule& schedule,
                    const std::vector<TensorBuilder*>& builders);

}  // namespace passproof
