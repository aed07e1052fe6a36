// Linearization: orders a graph's operators into sequences, each a chain that a backend can run as one.
// stages.h turns the sequences into kernels, and lifetimes.h plans their tensors.
#pragma once

#include <string>
#include <vector>

#include "core/ir/graph.h"

namespace passproof {

struct Sequence {
  std::vector<NodeId> ops;
  std::vector<ValueId> inputs;   ///< The distinct outside values that any member reads, in order of use.
  std::vector<ValueId> outputs;  ///< The results of the last operator.
};

/// In order of execution. Constants and inputs are not operators, and appear in no sequence.
using Schedule = std::vector<Sequence>;

Schedule linearize(const Graph& graph);

/// One line for each sequence.
std::string listing(const Graph& graph, const Schedule& schedule);

}  // namespace passproof
