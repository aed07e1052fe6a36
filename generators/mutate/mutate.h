// Graphs near a given one. One table of edits serves hunts, which draw from it, and attacks on the prover.
#pragma once

#include <functional>

#include "generators/generate.h"

namespace passproof {

/// A near neighbour that is as legal in its dialect, and defined on some input. It differs in an attribute, a
/// constant, an element type, a shape, an operand, a reader, an output or an operator. If no such graph is
/// found, the result is `graph` itself.
Graph mutate_graph(const Graph& graph, Choices& choices, const Profile& profile);

/// Every such neighbour that a single edit makes. The kinds of edit take turns, so the first few are a fair
/// sample.
class Neighbours {
 public:
  Neighbours(const Graph& graph, const Profile& profile);
  /// Nothing once they are used up.
  std::optional<Graph> next();

 private:
  std::function<bool(const Graph&)> is_usable_;
  std::vector<Graph> edited_;  ///< The next is last.
};

/// One edit that keeps the inputs and outputs, legal or not. Nothing if the result is invalid.
std::optional<Graph> mutant_of(const Graph& graph, Choices& choices);

/// A small connected region of a model, cut out with typed inputs. If no region of the model can be run, the
/// result is a generated graph.
Graph piece_of(const Graph& model, Choices& choices, const Profile& profile);

}  // namespace passproof
