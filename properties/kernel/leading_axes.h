// Proofs for every rank.
//
// A value is *led* if its shape begins with the leading dimensions of an input of open rank. Suppose that
// each node which reads such a value does the same at every position of those dimensions, and does not look
// at them. Then the graph is one copy, for each position, of a graph that does not depend on how many leading
// dimensions there are. So what holds with one of them, of any size, holds with any number.
#pragma once

#include <array>

#include "core/ir/graph.h"

namespace passproof::kernel {

/// Both graphs with one leading dimension. Throws Rejected unless that stands for every rank.
std::array<Graph, 2> with_one_leading_axis(const Graph& before, const Graph& after);

}  // namespace passproof::kernel
