// The edits that the reducer tries. An edit need not give a valid graph, and may throw: the reducer checks.
#pragma once

#include <optional>
#include <vector>

#include "core/eval/fact.h"
#include "core/ir/graph.h"

namespace passproof {

/// The root graph, or a body.
struct TypedBody {
  const Graph& graph;
  const Facts& facts;
  bool is_root;
};

/// Edits one node in one of several ways, numbered from 0. Nothing if there is no such way.
using NodeEdit = std::optional<Graph> (*)(const TypedBody& scope, NodeId id, int way);

/// The more drastic come first.
const std::vector<NodeEdit>& node_edits();
/// Those among them that take an operator away.
const std::vector<NodeEdit>& node_removals();

/// Removes the marked nodes. Their results that are still read become inputs, or constants if they are known
/// or lie in a body. In the root, what they read becomes an output.
Graph cut_nodes(const TypedBody& scope, std::vector<bool> removed);

}  // namespace passproof
