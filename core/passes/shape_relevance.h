// Shape relevance: flags the graph inputs whose contents can influence a shape, so that a compiler which
// specializes by shape knows which inputs it must fix.
#pragma once

#include "core/ir/graph.h"

namespace passproof {

/// Sets or clears `shape_relevant` on each input of a valid graph. Returns whether any flag changed.
bool flag_shape_relevant_inputs(Graph& graph);

}  // namespace passproof
