// What a PyTorch program does to memory is part of its meaning: what it leaves in its inputs, and which of
// its outputs are views of them. Proofs and runs know only values, so writes are turned into outputs here.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "core/eval/dialect.h"
#include "core/eval/fact.h"
#include "core/ir/graph.h"

namespace passproof::aten {

/// It has an operator that overwrites a tensor.
bool has_writes(const Graph& graph);

/// The same outputs from operators that overwrite nothing, and then an output for each input that the graph
/// writes to, named by `name_after_call`. Throws Unsupported if that depends on strides which are not
/// modelled.
Graph without_writes(const Graph& graph);

/// For each output, the position of the input that it is a view of: kNone if there is none, and nothing if
/// that is not known.
std::vector<std::optional<int>> viewed_inputs(const Graph& graph);

/// Why PyTorch may refuse one of its views or passproof cannot follow one of its writes. Empty if neither.
std::string doubt_about_memory(const Graph& graph);

/// Both graphs must be valid. Throws InvalidGraph for a view in AFTER that its strides do not allow.
/// Observing the result again changes nothing.
Observed observe(const Graph& before, const Graph& after);

}  // namespace passproof::aten
