#include "core/ir/entry.h"

namespace passproof {

std::vector<Entry> entries_of(const Graph& graph) {
  std::vector<Entry> entries(graph.values.size());
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    const Node& node = graph.nodes[id];
    for (const ValueId result : node.results) entries[result] = {id, graph.values[result].index, 0};
    if (node.is(prim::Assign)) {
      entries[node.results[0]] = entries[node.operands[0]];
      ++entries[node.results[0]].version;
    }
  }
  return entries;
}

}  // namespace passproof
