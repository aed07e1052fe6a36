// Graphs near a given one. One table of edits serves hunts, which draw from it, and attacks on the prover.
#pragma once

#include "generators/generate.h"

namespace passproof {

/// A near neighbour that is as legal in its dialect, and defined on some input. It differs in an attribute, a
/// constant, an element type, a shape, an operand, a reader, an output or an operator. If no such graph is
/// found, the result is `graph` itself.
Graph mutate_graph(const Graph& graph, Choices& choices, const Profile& profile);

/// One edit that keeps the inputs and outputs, legal or not. Nothing if the result is invalid.
std::optional<Graph> mutant_of(const Graph& graph, Choices& choices);

/// A small connected region of a model, cut out with typed inputs. If no region of the model can be run, the
/// result is a generated graph.
Graph piece_of(const Graph& model, Choices& choices, const Profile& profile);

}  // namespace passproof
