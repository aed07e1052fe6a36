// Refutes a pair with large inputs on a small piece of them.
//
// Telling a difference from rounding takes dozens of runs, so those are made on the piece. Its witness is
// then repeated to fill the real inputs, and each graph runs once. The refutation stands only if both give
// the same two values as on the piece: graphs that agree at their real size cannot.
#pragma once

#include <array>

#include "core/ir/graph.h"
#include "properties/verdict.h"

namespace passproof {

/// The graphs with the long axes of their inputs cut short. Nothing if they have none that they can do
/// without.
std::optional<std::array<Graph, 2>> pieces_of(const Graph& before, const Graph& after);

/// The wrong value that the pieces have shown, in the graphs themselves. Nothing if they do not repeat it.
std::optional<Failure> at_full_size(const Graph& before, const Graph& after,
                                    const std::array<Graph, 2>& pieces, Failure failure);

}  // namespace passproof
