#pragma once

#include "core/ir/graph.h"

namespace passproof {

/// The form that a compiler gives a model in order to specialize it by batch size: one multi-batch Case,
/// with a whole copy of the model for a batch of 1, one for 2, and one for the rest.
///
/// The batch size is the first input dimension 0 that is symbolic. A graph that has none, or that has a
/// multi-batch Case already, is returned as it is.
Graph multi_batch_form(Graph graph);

}  // namespace passproof
