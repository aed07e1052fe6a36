// Asks Z3 for sizes at which a graph is defined, such as a mask that is as long as the past and the sequence.
//
// The constraints are those that the kernel states for each operator. One on every element of an index is
// taken at the last position only, so a run still has to confirm the answer.
#pragma once

#include "generators/inputs/inputs.h"

namespace passproof {

/// It does no work until it is asked. The graph and the hints must outlive it.
SizeSolver size_solver(const Graph& graph, const InputHints& hints);

}  // namespace passproof
