// Plain operators in the place of particular ones. If a failure survives that, it never needed them.
#pragma once

#include <vector>

#include "core/ir/graph.h"
#include "core/ir/queries.h"
#include "generators/phrases/recipes.h"

namespace passproof {

/// The pass may have a bug of its own on the usual one, so there is another to confirm it.
enum class Substitute : uint8_t { Usual, Other };

/// Valid graphs in which every root operator of one family has become a negation of one of its operands.
std::vector<Graph> with_negations(const Graph& graph, std::string_view family,
                                  Substitute which = Substitute::Usual);

/// The same with a subtraction, for a family of elementwise operators with two operands.
std::vector<Graph> with_subtraction(const Graph& graph, std::string_view family,
                                    Substitute which = Substitute::Usual);

/// The graph with each input that has an initializer made a constant, and the one with each made a plain
/// input. None if there is no such input.
std::vector<Graph> without_overridables(const Graph& graph);

inline std::string_view unary_substitute(const Graph& graph) {
  return recipes_for(dialect_of(graph)).plain.negation;
}
inline std::string_view binary_substitute(const Graph& graph) {
  return packet_of(recipes_for(dialect_of(graph)).plain.difference);
}

}  // namespace passproof
