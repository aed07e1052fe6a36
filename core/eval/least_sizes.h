// A graph may surely fail on inputs that are too small, as a Conv does on fewer samples than its kernel has.
// Nothing need be proved of those sizes, and without them inference knows that no later length is 0.
#pragma once

#include "core/eval/assumptions.h"

namespace passproof {

/// Whether inference shows that the graph fails wherever this symbol of its inputs is below `least`.
bool fails_below(const Graph& graph, Assumptions assumptions, EmptyDims empty, const std::string& symbol,
                 int64_t least);

/// The assumed inputs, with these least sizes too. Throws Rejected unless the graph fails below each.
Facts inputs_from(const Sizes& least, const Graph& graph, const Assumptions& assumptions, EmptyDims empty);

}  // namespace passproof
