// The part of a large graph that is worth drawing.
#pragma once

#include <set>

#include "harness/reports/changes.h"

namespace passproof::reports {

/// It can be taken in as a whole.
bool is_small(const Graph& graph);

/// The nodes to draw, constants aside: `focus` and the changes that lead to it, or without a focus the first
/// changes, and then what feeds and reads those.
std::set<NodeId> neighbourhood(const Graph& graph, const Changes& changes, NodeId focus);

}  // namespace passproof::reports
