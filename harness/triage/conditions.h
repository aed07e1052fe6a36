// Things that may be true of a small graph, in words. A rewrite that lacks a precondition is wrong where one
// of them is.
#pragma once

#include <string>
#include <vector>

#include "core/ir/graph.h"

namespace passproof {

/// Those that hold in a valid graph, the more particular first.
std::vector<std::string> conditions_of(const Graph& graph);

}  // namespace passproof
