// From a draft to a graph: its outputs and its names.
#pragma once

#include "generators/recipes/draft.h"

namespace passproof {

/// Returns what nothing reads, and each value in which a fault would otherwise be hidden by later operators.
std::vector<ValueId> revealing_outputs(Draft& draft);

/// Returns what nothing reads, but for a few dead values, and some that are read too, or twice.
std::vector<ValueId> loose_outputs(Draft& draft);

/// The graph with these outputs. One for optimizers loses the inputs and constants that nothing reads.
Graph finish(Draft& draft, const std::vector<ValueId>& outputs);

/// Adds what has no bearing on the meaning but steers an optimizer: declared types, names of nodes, unnamed
/// dimensions, and names of values like those that optimizers make up.
void decorate(Graph& graph, Choices& choices);

Graph without_unread_sources(Graph graph);
Graph without_unread_constants(Graph graph);

}  // namespace passproof
