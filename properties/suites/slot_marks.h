// Which operands matter to shapes, in a flat graph. The marks come from the operators' signatures; property
// S1 holds them to the interpreter.
#pragma once

#include "core/eval/fact.h"
#include "properties/kernel/flatten.h"

namespace passproof {

/// The contents of this operand can affect the shape of a result.
bool decides_shape(const Node& node, size_t slot);
/// The same in a flat graph, where a selector does not if its Case's branches have the same static shapes.
bool decides_shape(const Flat& flat, const Facts& facts, NodeId id, size_t slot);

/// The contents of this operand can affect the contents of a result.
bool decides_contents(const Node& node, size_t slot);

/// All the alternatives of a Select have this one static shape.
std::optional<Shape> common_static_shape(const Node& select, const Facts& facts);

/// The nodes that graph outputs depend on.
std::vector<bool> considered_nodes(const Graph& graph);

}  // namespace passproof
