// PyTorch's passes, and the plain PyTorch that shows their bugs.
#pragma once

#include <memory>
#include <string>

#include "harness/adapters/optimizer.h"

namespace passproof {

bool is_torch_pass(std::string_view name);
/// `inductor`, `inductor-freezing`, `torch-decompositions` or `fx:MODULE:FUNCTION`.
std::unique_ptr<Optimizer> torch_pass(std::string_view name, const OptimizerSettings& settings);

/// A script that fails while the pass gets this graph wrong. `adapter` is the pass's.
std::string torch_reproducer(const Graph& before, const Failure& failure, const std::string& adapter);

}  // namespace passproof
