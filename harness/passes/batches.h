// Calls an optimizer on a series of graphs. One that starts anew for each call gets many side by side in one
// model, and its result is taken apart again: a Python script then manages a hundred graphs a second, not
// three.
#pragma once

#include <functional>
#include <span>

#include "core/ir/graph.h"
#include "harness/passes/optimizer.h"

namespace passproof {

/// Gives `take` one attempt for each graph, in order. An attempt that failed is always of its graph alone.
/// One that finished may be cut from a batch, so a fault in it must be looked for again before it is
/// reported.
void optimize_each(Optimizer& optimizer, std::span<const Graph> graphs, const Call& call,
                   const std::function<void(const Attempt&)>& take);

}  // namespace passproof
