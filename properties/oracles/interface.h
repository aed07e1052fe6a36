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

/// Compares names, order, element types and accepted shapes of two valid graphs. With `warnings`, dropping
/// an input that nothing needs is one of those, and not a failure.
std::optional<Failure> compare_interfaces(const Graph& before, const Graph& after,
                                          std::vector<std::string>* warnings = nullptr);

/// Compares the inferred element types of the outputs.
std::optional<Failure> compare_output_dtypes(const Graph& before, const Facts& before_facts,
                                             const Graph& after, const Facts& after_facts);

/// One warning for each declared type that contradicts the inferred one.
std::vector<std::string> false_hints(const Graph& graph, const Facts& facts, std::string_view role);

}  // namespace passproof
