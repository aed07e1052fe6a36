// The passes that have a name on the command line.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "harness/passes/pass.h"

namespace passproof {

struct NamedOptimizer {
  std::string_view name;
  std::string_view package;
  std::vector<std::string> tool;  ///< Its module in onnx_tools or torch_tools, and the arguments of that.
  std::string_view summary;
};
const std::vector<NamedOptimizer>& named_optimizers();

/// Reads "A" or "A,B"; a cmd: takes all the rest, commas included. Starts nothing. Throws InputError for an
/// unknown pass.
Pipeline parse_pipeline(std::string_view names, const OptimizerSettings& settings = {});

}  // namespace passproof
