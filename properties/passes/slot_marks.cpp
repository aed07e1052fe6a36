#include "properties/passes/slot_marks.h"

#include <algorithm>
#include <map>
#include <set>

namespace passproof {

bool decides_shape(const Node& node, size_t slot) {
  static const std::map<std::string, std::set<size_t>, std::less<>> table{
      {"CenterCropPad", {1}},
      {"OneHot", {1}},
      {"Resize", {1, 2, 3}},
      {"Upsample", {1}},
      {"Compress", {1}},
      {"ConstantOfShape", {0}},
      {"Expand", {1}},
      {"NonZero", {0}},
      {"Pad", {1, 3}},
      {"Range", {0, 1, 2}},
      {"Reshape", {1}},
      {"Select", {0}},
      {"SequenceAt", {1}},
      {"SequenceErase", {1}},
      {"SequenceInsert", {2}},
      {"Slice", {1, 2, 3, 4}},
      {"Split", {1}},
      {"SplitAlong", {1}},
      {"SplitToSequence", {1}},
      {"Squeeze", {1}},
      {"Tile", {1}},
      {"TopK", {1}},
      {"Unique", {0}},
      {"Unsqueeze", {1}},
  };
  if (node.def == nullptr || !node.bodies.empty()) return true;
  if (node.op.starts_with("Reduce")) return slot == 1;
  const auto entry = table.find(node.op);
  return entry != table.end() && entry->second.contains(slot);
}

bool decides_shape(const Flat& flat, const Facts& facts, NodeId id, size_t slot) {
  const Flat::Place& place = flat.places[id];
  if (place.siblings == 0 || slot != 0) return decides_shape(flat.graph.nodes[id], slot);
  const auto first = flat.graph.nodes.begin() + id - place.result;
  return !std::all_of(first, first + place.siblings,
                      [&](const Node& select) { return common_static_shape(select, facts).has_value(); });
}

bool decides_contents(const Node& node, size_t slot) {
  static const std::map<std::string, size_t, std::less<>> unread{{"CastLike", 1},
                                                                 {"EyeLike", 0},
                                                                 {"RandomNormalLike", 0},
                                                                 {"RandomUniformLike", 0},
                                                                 {"SequenceLength", 0},
                                                                 {"Shape", 0},
                                                                 {"Size", 0}};
  const auto entry = unread.find(node.op);
  return node.def == nullptr || entry == unread.end() || entry->second != slot;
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
