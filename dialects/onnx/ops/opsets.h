// What each opset of ONNX and of onnxruntime allows, from their own schemas. A signature says only what a
// definition can give a meaning to, in any opset.
#pragma once

#include <array>
#include "core/eval/fact.h"
#include "core/ir/graph.h"

namespace passproof {

/// The runtime keeps this name for itself in that opset, and ignores a local function that has it.
bool is_reserved(std::string_view domain, std::string_view op, int64_t opset);

/// The most operands and the most results that a node may list, with or without names. SIZE_MAX for any
/// number.
std::array<size_t, 2> most_places(std::string_view domain, std::string_view op, int64_t opset);

/// The operator has one schema in both opsets, or none in either.
bool has_same_schema(std::string_view domain, std::string_view op, int64_t opset, int64_t other);

/// The newest version of a domain that has schemas; 0 for any other.
int newest_version_of(std::string_view domain);

/// How a node breaks the rules of its opset, in words that are the same for the same fault. Empty if it does
/// not.
std::string opset_violation(const Graph& graph, const Node& node, const Facts& facts);

}  // namespace passproof
