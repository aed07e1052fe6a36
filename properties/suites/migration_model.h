// What constant migration should do to a Case, worked out from the Case alone, and what it did.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "core/ir/graph.h"
#include "core/ir/uses.h"

namespace passproof {

/// One branch, before and after.
struct BranchChange {
  BranchChange(const Graph& old_graph, const Graph& new_graph);

  const Graph& before;
  const Graph& after;
  Uses old_uses;
  Uses new_uses;
  /// For each old node, its copy; kNone if it is gone.
  std::vector<NodeId> copy;

  bool was_read(NodeId id) const { return old_uses.is_read(before.nodes[id].results[0]); }
  /// A read constant that is gone.
  bool migrated(NodeId id) const {
    return before.nodes[id].is_constant() && copy[id] == kNone && was_read(id);
  }
  /// The Data that took over a migrated constant's first reader; kNone if no Data did.
  NodeId data_for(NodeId constant) const;
};

struct CaseChange {
  const Node& before;
  const Node& after;
  std::vector<BranchChange> branches;
};

bool is_marked_case(const Node& node);

/// The marked Cases of the root graph that still have all their branches.
std::vector<CaseChange> case_changes(const Graph& before, const Graph& after);

/// For each branch, the constants that should be deleted or migrated.
std::vector<std::set<NodeId>> constants_due(const Node& marked_case);

/// The nodes of a graph by origin.
std::map<int, NodeId> by_origin(const Graph& graph);

}  // namespace passproof
