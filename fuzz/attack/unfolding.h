#pragma once

#include "core/ir/graph.h"

namespace passproof::soundness {

/// The graph with composites replaced by their parts, and constants folded.
Graph decomposed(const Graph& graph);

}  // namespace passproof::soundness
