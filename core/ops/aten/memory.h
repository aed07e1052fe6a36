// What a PyTorch program does to memory is part of its meaning: what it leaves in its inputs, and which of
// its outputs are views of them. Proofs and runs know only values, so writes are turned into outputs here.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "core/ir/graph.h"
#include "core/ops/fact.h"

namespace passproof::aten {

/// In `change_of_views`.
constexpr std::string_view kViewOfInput = "a view of input";

/// It has an operator that overwrites a tensor.
bool has_writes(const Graph& graph);

/// The same outputs from operators that overwrite nothing, and then an output for each input that the graph
/// writes to, named by `name_after_call`. Throws Unsupported if that depends on strides which are not
/// modelled.
Graph without_writes(const Graph& graph);

std::string name_after_call(std::string_view input);

/// For each output, the position of the input that it is a view of: kNone if there is none, and nothing if
/// that is not known.
std::vector<std::optional<int>> viewed_inputs(const Graph& graph);

/// Why PyTorch may refuse one of its views or passproof cannot follow one of its writes. Empty if neither.
std::string doubt_about_memory(const Graph& graph);

struct Observed {
  /// The pair with the same new outputs on both sides. Nothing if it needs none, or they cannot be made.
  std::optional<std::array<Graph, 2>> graphs;
  /// What is not modelled. Unless this is empty, equal outputs prove nothing.
  std::string unmodelled;
  /// If an output is a view of an input on one side alone, that in words.
  std::string change_of_views;
  bool can_be_run = true;
};

/// Both graphs must be valid. Throws InvalidGraph for a view in AFTER that its strides do not allow.
/// Observing the result again changes nothing.
Observed observe(const Graph& before, const Graph& after);

}  // namespace passproof::aten
