// What a graph has that a bug may depend on. The graphs that show one bug have its pattern in common.
#pragma once

#include <set>
#include <string>

#include "core/ir/graph.h"

namespace passproof {

/// Marks such as "Relu", "Clip Relu" for an edge, "Relu output", "twin" and "overridable".
using Pattern = std::set<std::string>;

Pattern pattern_of(const Graph& graph);

}  // namespace passproof
