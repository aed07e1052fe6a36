// What two graphs must have in common before their results can be compared.
#pragma once

#include <string>
#include <vector>

#include "core/eval/infer.h"

namespace passproof {

std::vector<std::string> input_names(const Graph& graph);

/// For each input of AFTER, the position of BEFORE's input of that name. Needs equal interfaces.
std::vector<size_t> input_positions(const Graph& before, const Graph& after);

/// What AFTER receives when BEFORE receives `arguments`.
template <class Item>
std::vector<Item> arguments_for(const Graph& before, const Graph& after, const std::vector<Item>& arguments) {
  if (after.inputs.size() == before.inputs.size()) return arguments;
  std::vector<Item> kept;
  for (const size_t position : input_positions(before, after)) kept.push_back(arguments[position]);
  return kept;
}

/// What an outside optimizer may do to an interface without being wrong for that alone.
struct Leniency {
  std::vector<std::string> warnings;  ///< One for each input that was dropped.
  /// Not empty: AFTER fixes or ties dimensions that were free, which matters only if BEFORE is defined on a
  /// shape that is now refused.
  std::string narrowing;
};

/// How the names, order, element types or accepted shapes of two valid graphs differ; empty if they agree.
std::string interface_change(const Graph& before, const Graph& after, Leniency* leniency = nullptr);

/// Why a runtime would refuse AFTER, for a reason that BEFORE does not give it too; empty if there is none.
/// The reasons are a flaw of its file, a declared element type that is false, and a node that its opset does
/// not allow. Bodies are included.
std::string new_refusal(const Graph& before, const Graph& after, const Facts& after_facts);

/// The sizes of these arguments, and the sizes that they must equal for the graph to accept them.
std::pair<Dims, Dims> accepted_sizes(const Graph& graph, const Facts& arguments);

}  // namespace passproof
