#pragma once

#include "core/interp/infer.h"
#include "properties/verdict.h"

namespace passproof {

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

/// Whether AFTER's declared inputs accept these tensors, which are given for BEFORE's.
bool accepts(const Graph& before, const Graph& after, const std::vector<Tensor>& inputs);

/// Compares names, order, element types and accepted shapes of two valid graphs.
std::optional<Failure> compare_interfaces(const Graph& before, const Graph& after,
                                          Leniency* leniency = nullptr);

/// Compares the inferred element types of the outputs.
std::optional<Failure> compare_output_dtypes(const Graph& before, const Facts& before_facts,
                                             const Graph& after, const Facts& after_facts);

/// One warning for each declared type that contradicts the inferred one.
std::vector<std::string> false_hints(const Graph& graph, const Facts& facts, std::string_view role);

}  // namespace passproof
