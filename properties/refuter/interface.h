#pragma once

#include "core/eval/interface.h"
#include "properties/verdict.h"

namespace passproof {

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
