#include "properties/suites/slot_marks.h"

#include <algorithm>

#include "core/eval/signature.h"

namespace passproof {

bool decides_shape(const Node& node, size_t slot) {
  return node.def == nullptr || !node.bodies.empty() || node.def->parsed->operand(slot).shape_relevant;
}

bool decides_shape(const Flat& flat, const Facts& facts, NodeId id, size_t slot) {
  const Flat::Place& place = flat.places[id];
  if (place.siblings == 0 || slot != 0) return decides_shape(flat.graph.nodes[id], slot);
  const auto first = flat.graph.nodes.begin() + id - place.result;
  return !std::all_of(first, first + place.siblings,
                      [&](const Node& select) { return common_static_shape(select, facts).has_value(); });
}

bool decides_contents(const Node& node, size_t slot) {
  return node.def == nullptr || node.def->parsed->operand(slot).value_relevant;
}

std::optional<Shape> common_static_shape(const Node& select, const Facts& facts) {
  std::optional<Shape> shape = facts[select.operands[1]].type.static_shape();
  const auto differs = [&](ValueId alternative) { return facts[alternative].type.static_shape() != shape; };
  return std::any_of(select.operands.begin() + 2, select.operands.end(), differs) ? std::nullopt : shape;
}

std::vector<bool> considered_nodes(const Graph& graph) {
  std::vector<bool> considered(graph.nodes.size());
  for (const Output& output : graph.outputs) considered[graph.values[output.value].producer] = true;
  for (NodeId id = graph.node_count() - 1; id >= 0; --id) {
    for (const ValueId operand : graph.nodes[id].operands) {
      if (considered[id] && operand != kNone) considered[graph.values[operand].producer] = true;
    }
  }
  return considered;
}

}  // namespace passproof
