#include "core/ir/uses.h"

#include <numeric>

namespace passproof {

Uses::Uses(const Graph& graph)
    : first_use_(graph.values.size() + 1),
      first_successor_(graph.nodes.size() + 1),
      returned_(graph.values.size()) {
  for (const Node& node : graph.nodes) {
    for (const ValueId operand : node.operands) {
      if (operand != kNone) ++first_use_[operand];
    }
    for (const NodeId earlier : node.control) ++first_successor_[earlier];
  }
  // Each entry starts at its list's end, and moves to its start as the list is filled backwards.
  std::partial_sum(first_use_.begin(), first_use_.end(), first_use_.begin());
  std::partial_sum(first_successor_.begin(), first_successor_.end(), first_successor_.begin());
  uses_.resize(first_use_.back());
  successors_.resize(first_successor_.back());
  for (NodeId id = graph.node_count() - 1; id >= 0; --id) {
    const Node& node = graph.nodes[id];
    for (int slot = static_cast<int>(node.operands.size()) - 1; slot >= 0; --slot) {
      if (node.operands[slot] != kNone) uses_[--first_use_[node.operands[slot]]] = {id, slot};
    }
    for (const NodeId earlier : node.control) successors_[--first_successor_[earlier]] = id;
  }
  for (const Output& output : graph.outputs) returned_[output.value] = true;
}

}  // namespace passproof
