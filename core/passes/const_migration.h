// Constant migration: a constant that every branch of a multi-batch Case repeats becomes one constant in
// the parent graph, which the branches read through a Data.
#pragma once

#include <string_view>

#include "core/ir/graph.h"

namespace passproof {

/// In branch k, an operator's name holds this marker followed by k. The rest of the name says which
/// operators of different branches correspond.
constexpr std::string_view kBatchMarker = "_mbatch_";

enum class Nesting : uint8_t { Root, Nested };

/// Works on the Cases marked `multi_batch=1` in a root graph, and leaves a nested graph alone. Throws
/// PassError if such a Case lacks a branch's body, or has a Data without a parent index.
Graph migrate_constants(const Graph& graph, Nesting nesting = Nesting::Root);

}  // namespace passproof
