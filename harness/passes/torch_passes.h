// PyTorch's passes, and the plain PyTorch that shows their bugs.
#pragma once

#include <memory>
#include <string>

#include "harness/passes/python_optimizer.h"

namespace passproof {

std::unique_ptr<Optimizer> fx_pass(const FunctionName& name, const OptimizerSettings& settings);

/// `tool` is a module of torch_tools, and its arguments.
std::unique_ptr<Optimizer> torch_pass(const std::vector<std::string>& tool,
                                      const OptimizerSettings& settings);

}  // namespace passproof
