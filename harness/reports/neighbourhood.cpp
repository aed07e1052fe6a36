#include "harness/reports/neighbourhood.h"

#include <algorithm>

#include "core/ir/queries.h"
#include "core/ir/uses.h"

namespace passproof::reports {
namespace {

constexpr int kMostInSmallGraph = 16;
constexpr size_t kMostInCore = 8;
constexpr size_t kMostWithContext = 14;

/// Nodes in the order in which they were chosen.
struct Choice {
  const Graph& graph;
  std::vector<NodeId> nodes;

  void add(NodeId id, size_t most) {
    if (nodes.size() < most && !graph.nodes[id].is_constant() && std::ranges::count(nodes, id) == 0)
      nodes.push_back(id);
  }
};

Choice core_of(const Graph& graph, const Changes& changes, NodeId focus) {
  Choice core{graph};
  if (focus != kNone) {
    core.nodes.push_back(focus);
    for (size_t next = 0; next < core.nodes.size(); ++next) {
      for (const NodeId earlier : predecessors(graph, core.nodes[next])) {
        if (changes.nodes[earlier]) core.add(earlier, kMostInCore);
      }
    }
    return core;
  }
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    if (changes.nodes[id]) core.add(id, kMostInCore);
  }
  for (size_t i = 0; i < graph.outputs.size(); ++i) {
    if (changes.outputs[i]) core.add(graph.values[graph.outputs[i].value].producer, kMostInCore);
  }
  const bool is_unchanged = core.nodes.empty();
  for (NodeId id = 0; is_unchanged && id < graph.node_count(); ++id) {
    if (graph.nodes[id].is_operator()) core.add(id, kMostInCore);
  }
  return core;
}

}  // namespace

bool is_small(const Graph& graph) {
  return operator_count(graph) <= kMostInSmallGraph && graph.inputs.size() <= kMostInSmallGraph &&
         graph.outputs.size() <= kMostInSmallGraph;
}

std::set<NodeId> neighbourhood(const Graph& graph, const Changes& changes, NodeId focus) {
  const Choice core = core_of(graph, changes, focus);
  Choice chosen = core;
  const Uses uses(graph);
  for (const NodeId id : core.nodes) {
    for (const NodeId earlier : predecessors(graph, id)) chosen.add(earlier, kMostWithContext);
    for (const ValueId result : graph.nodes[id].results) {
      for (const Use& use : uses.of(result)) chosen.add(use.reader, kMostWithContext);
    }
  }
  return {chosen.nodes.begin(), chosen.nodes.end()};
}

}  // namespace passproof::reports
