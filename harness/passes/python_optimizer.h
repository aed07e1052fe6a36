// An optimizer in Python, with one worker for each lane.
#pragma once

#include <memory>

#include "harness/passes/optimizer.h"

namespace passproof {

/// `name` is such as py:MODULE:FUNCTION. Throws InputError if it has another form.
std::unique_ptr<Optimizer> python_function(std::string_view name, const Tools& tools,
                                           const OptimizerSettings& settings);

std::unique_ptr<Optimizer> python_tool(const NamedOptimizer& optimizer, const Tools& tools,
                                       OptimizerSettings settings);

}  // namespace passproof
