// A graph behind another interface than its own.
#pragma once

#include "core/eval/run.h"
#include "core/ir/graph.h"

namespace passproof {

struct Wiring {
  Graph feed;     ///< From the inputs of the new interface to the graph's own.
  Graph collect;  ///< From the graph's own outputs to those of the new interface.
};

/// Appends a copy of `graph` that reads `arguments`, and returns its outputs.
std::vector<ValueId> spliced(const Graph& graph, const std::vector<ValueId>& arguments, Graph& into);

/// All three as one. `graph` may have outputs beyond those that are collected.
Graph wired(const Wiring& wiring, const Graph& graph);

/// Runs a feed or a collect. Nothing if it fails.
std::optional<std::vector<Tensor>> passed_through(const Graph& part, const std::vector<Tensor>& tensors);

}  // namespace passproof
