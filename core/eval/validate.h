#pragma once

#include "core/eval/infer.h"
#include "core/ir/graph.h"

namespace passproof {

/// Throws InvalidGraph unless the edges, parameters and bodies of `graph` are well formed.
void validate_structure(const Graph& graph);

/// Checks the structure, then each operator's attributes, types and constraints. An output or effect that
/// is undefined for every input is invalid too. Returns the inferred facts, since callers need them next.
Facts validate(const Graph& graph);

}  // namespace passproof
