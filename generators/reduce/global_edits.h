// Edits to a whole graph at once, for reduction and mutation. The result need not be valid.
#pragma once

#include <vector>

#include "core/ir/edit.h"
#include "core/ir/graph.h"

namespace passproof {

/// The distinct sizes above 1 that inputs and constants have, largest first.
std::vector<int64_t> sizes_in(const Graph& graph);
/// Replaces a size in every input and constant at once, which keeps dimensions that must agree in step.
/// With `in_lists`, also in lists of integers and in counts of groups, where the number may be that size.
Graph with_size_replaced(Graph graph, int64_t from, int64_t to, bool in_lists);

/// Replaces an element type in every input and constant at once.
Graph with_dtype_replaced(Graph graph, DType from, DType to);

/// Gives every operator of ONNX its meaning in another opset.
Graph with_opset(Graph graph, int opset);

/// x, x2, ... for inputs, k for constants, y for outputs and t for the rest.
Graph with_short_names(Graph graph);

/// Without the declared types that would go stale as shapes change.
Graph without_hints(Graph graph);

/// The corner of a tensor, which repeats where `shape` is larger.
Tensor cropped(const Tensor& tensor, const Shape& shape);

}  // namespace passproof
