// The selectors and backends with which `check` and `opt` run partitioning.
#pragma once

#include "core/ir/graph.h"

namespace passproof {

/// What an imagined accelerator runs: common arithmetic, windows, products and layout, but no subtraction,
/// no indexing and no shape computation. On real models that leaves gaps, so groups must route around them.
bool accelerator_supports(const Node& node);

/// Selects by operator kind, with no filter, and accepts every group.
Graph partition_plainly(const Graph& graph);

/// Uses all that the interfaces allow: its filter drops members, and its backend declines some groups and
/// reverses the results of the others.
Graph partition_awkwardly(const Graph& graph);

}  // namespace passproof
