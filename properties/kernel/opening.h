// Rewrites a graph into one that means the same over the reals, and that lemmas can take in small steps.
//
// - A fused operator becomes its parts.
// - A Softmax that gets minus infinity from a mask becomes a MaskedSoftmax, of finite scores and a condition.
// - A short Loop with a constant count is unrolled.
//
// Only the root graph is opened. Each step keeps the ways in which the graph can fail.
#pragma once

#include <optional>
#include <vector>

#include "core/ir/graph.h"
#include "core/ops/fact.h"
#include "core/ops/parts.h"

namespace passproof::kernel {

struct Opening {
  bool layers = false;  ///< Fused operators and masks.
  bool loops = false;
  bool quantized = false;  ///< Only the fused operators on quantized tensors.
};

struct Opened {
  Graph graph;
  std::vector<ValueId> values;  ///< For each value of the original graph; kNone if it is gone.
};

/// Right for inputs that have the facts `arguments`. `assumes_masks` is that of Assumptions. Nothing if there
/// is nothing to open.
std::optional<Opened> opened(const Graph& graph, const Facts& arguments, Opening opening, bool assumes_masks);

/// Even a draw with a seed gives other numbers on each turn of a Loop.
bool may_draw(const Node& node);

}  // namespace passproof::kernel
