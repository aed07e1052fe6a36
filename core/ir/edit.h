// Editing a graph: append nodes and rewire edges freely, then call `compact` to restore the order.
#pragma once

#include <vector>

#include "core/ir/graph.h"

namespace passproof {

/// Drops the nodes marked in `removed` and sorts the rest topologically, inputs first, disturbing their
/// order as little as possible. Throws InvalidGraph on a cycle, or if anything still refers to a removed
/// node.
Graph compact(Graph graph, const std::vector<bool>& removed = {});

/// Makes every operand and graph output that reads a value `v` read `target[v]`, unless that is kNone.
void redirect(Graph& graph, const std::vector<ValueId>& target);

/// Sorts the control predecessors of a node and removes repeats.
void tidy_control(Node& node);

}  // namespace passproof
