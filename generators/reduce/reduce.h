// The reducer: makes a graph as small as it can while some failure persists. It works on any valid graph,
// generated or loaded, and is deterministic. A graph that is legal in a dialect stays so.
#pragma once

#include <functional>

#include "core/ir/graph.h"

namespace passproof {

/// `still_fails` sees only valid graphs, and each that it accepts is simpler than the one before, or has
/// plainer names. It is asked about `graph` itself first; if it denies that, nothing is reduced. Once
/// `should_stop` is true, the best graph so far is returned.
Graph reduce(
    Graph graph, const std::function<bool(const Graph&)>& still_fails,
    const std::function<bool()>& should_stop = [] { return false; });

/// Only the operators that are at most this many edges from one node.
Graph neighbourhood_of(const Graph& graph, NodeId centre, int radius);

}  // namespace passproof
