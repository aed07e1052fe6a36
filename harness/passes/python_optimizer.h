// An optimizer in Python, with one worker for each lane.
#pragma once

#include <memory>

#include "harness/passes/optimizer.h"

namespace passproof {

/// py:MODULE:FUNCTION or fx:MODULE:FUNCTION.
struct FunctionName {
  /// Throws InputError if it has another form.
  explicit FunctionName(std::string_view name);

  std::string kind;
  std::string module;
  std::string function;
};

std::unique_ptr<Optimizer> python_function(const FunctionName& name, const Dialect& dialect,
                                           const OptimizerSettings& settings);

/// `tool` is a module of onnx_tools or torch_tools, and its arguments. With `has_known_refusals`, it may
/// decline in other words than NotImplementedError.
std::unique_ptr<Optimizer> python_tool(std::string_view package, const std::vector<std::string>& tool,
                                       bool has_known_refusals, const Dialect& dialect,
                                       OptimizerSettings settings);

}  // namespace passproof
