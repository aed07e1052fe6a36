#include "properties/refuter/opaque.h"

#include <algorithm>

#include "core/eval/dialect.h"
#include "core/ir/edit.h"

namespace passproof {
namespace {

std::vector<bool> nodes_behind_opaque(const Graph& graph) {
  std::vector<bool> marked;
  for (const Node& node : graph.nodes) {
    const auto is_marked = [&](ValueId operand) {
      return operand != kNone && marked[graph.values[operand].producer];
    };
    marked.push_back(node.def == nullptr || dialect_of(node).custom_call(node) ||
                     std::ranges::any_of(node.operands, is_marked));
  }
  return marked;
}

}  // namespace

std::optional<std::array<Graph, 2>> beside_opaque(const Graph& before, const Graph& after) {
  const std::array marked{nodes_behind_opaque(before), nodes_behind_opaque(after)};
  if (before.outputs.size() != after.outputs.size() ||
      std::ranges::count(marked[0], true) + std::ranges::count(marked[1], true) == 0)
    return std::nullopt;
  std::array pair{before, after};
  for (int64_t place = std::ssize(before.outputs) - 1; place >= 0; --place) {
    const auto is_lost = [&](int side) {
      return marked[side][pair[side].values[pair[side].outputs[place].value].producer];
    };
    if (!is_lost(0) && !is_lost(1)) continue;
    for (Graph& graph : pair) graph.outputs.erase(graph.outputs.begin() + place);
  }
  if (pair[0].outputs.empty()) return std::nullopt;
  for (const int side : {0, 1}) {
    pair[side] = rebuilt(std::move(pair[side]), {}, marked[side]);
    pair[side].is_observed = true;
  }
  return pair;
}

}  // namespace passproof
