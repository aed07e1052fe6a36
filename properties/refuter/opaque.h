#pragma once

#include <array>
#include <optional>

#include "core/ir/graph.h"

namespace passproof {

/// The pair without the operators that no run can compute, and without the outputs that need one in either
/// graph. Nothing if it has no such operator, or no output is left.
std::optional<std::array<Graph, 2>> beside_opaque(const Graph& before, const Graph& after);

}  // namespace passproof
