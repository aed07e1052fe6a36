// Inputs of an open rank. All those that are declared with `...` have the same leading dimensions, and one
// that is declared with `*` has dimensions of its own.
#pragma once

#include <functional>

#include "core/ir/graph.h"

namespace passproof {

bool is_open(const Graph& graph, const Input& input);
bool has_open_rank(const Graph& graph);

/// With as many leading dimensions in each such input as `count` gives for its name. Each is a new symbol.
Graph with_leading_dims(Graph graph, const std::function<int(const std::string& input)>& count);

}  // namespace passproof
