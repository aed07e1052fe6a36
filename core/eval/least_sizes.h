// A graph may surely fail on inputs that are too small, as a Conv does on fewer samples than its kernel has.
// Nothing need be proved of those sizes, and without them inference knows that no later length is 0.
#pragma once

#include "core/eval/fact.h"
#include "core/ir/graph.h"

namespace passproof {

/// Whether inference shows that the graph fails wherever this symbol of its inputs is below `least`.
bool fails_below(const Graph& graph, const Facts& inputs, const std::string& symbol, int64_t least);

/// The inputs, with these least sizes. Throws Rejected unless the graph fails below each.
Facts with_least_sizes(const Graph& graph, const Facts& inputs, const Sizes& least);

}  // namespace passproof
