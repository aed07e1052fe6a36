// The rest of the obligation for multiplicity: no schedule that AFTER's edges allow runs two effects or draws
// in an order that BEFORE's edges forbid. Each node gets a time, and Z3 looks for such a schedule.

#include <algorithm>
#include <map>

#include "core/ir/queries.h"
#include "core/support/error.h"
#include "properties/kernel/multiplicity.h"

namespace passproof::kernel {
namespace {

/// Pairs of tokens with a path between them that passes no other. All other orderings follow from these.
std::vector<std::pair<int, int>> ordered_pairs(const Frame& side) {
  const std::vector<bool> counted = counted_nodes(side);
  std::vector<std::pair<int, int>> pairs;
  std::vector<std::vector<int>> nearest(side.graph.nodes.size());
  for (NodeId id = 0; id < side.graph.node_count(); ++id) {
    std::vector<int>& tokens = nearest[id];
    for (const NodeId earlier : predecessors(side.graph, id))
      tokens.insert(tokens.end(), nearest[earlier].begin(), nearest[earlier].end());
    std::ranges::sort(tokens);
    tokens.erase(std::unique(tokens.begin(), tokens.end()), tokens.end());
    if (!counted[id]) continue;
    for (const int token : tokens) pairs.emplace_back(token, side.tokens[id]);
    tokens = {side.tokens[id]};
  }
  return pairs;
}

}  // namespace

Answer Obligations::same_order(const Frame& before, const Frame& after) {
  // Without control edges, the only order is that of the data, which an optimizer is free to change.
  if (std::ranges::all_of(before.graph.nodes, [](const Node& node) { return node.control.empty(); }))
    return Answer::Holds;
  const std::vector<std::pair<int, int>> pairs = ordered_pairs(before);
  if (pairs.empty()) return Answer::Holds;

  const std::vector<bool> counted = counted_nodes(after);
  std::string text;
  std::map<int, NodeId> holder;
  std::vector<bool> timed(after.graph.nodes.size());
  for (NodeId id = 0; id < after.graph.node_count(); ++id) {
    std::vector<NodeId> earlier = predecessors(after.graph, id);
    std::erase_if(earlier, [&](NodeId other) { return !timed[other]; });
    if (counted[id]) holder[after.tokens[id]] = id;
    timed[id] = counted[id] || !earlier.empty();
    if (timed[id]) text += fmt::format("(declare-const time{} Int)\n", id);
    for (const NodeId other : earlier) text += fmt::format("(assert (< time{} time{}))\n", other, id);
  }
  std::string goal;
  for (const auto& [first, second] : pairs) {
    // One that has no partner is in a branch that is never taken.
    if (holder.contains(first) && holder.contains(second))
      goal += fmt::format("\n  (< time{} time{})", holder.at(first), holder.at(second));
  }
  return decide("Effects and draws keep their order.", text + smt_denial(goal));
}

}  // namespace passproof::kernel
