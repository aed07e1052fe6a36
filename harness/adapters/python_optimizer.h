// An optimizer in Python, with one worker for each lane.
#pragma once

#include "harness/adapters/optimizer.h"

namespace passproof {

/// `advice` is for a user whose interpreter cannot run the adapter.
std::unique_ptr<Optimizer> python_optimizer(std::string_view name, const std::string& adapter,
                                            std::string advice, const OptimizerSettings& settings,
                                            const Dialect& spoken = onnx_dialect());

}  // namespace passproof
