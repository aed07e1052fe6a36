// The passes that have a name on the command line.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "harness/adapters/pass.h"

namespace passproof {

struct NamedOptimizer {
  std::string_view name;
  std::string_view package;
  std::string_view summary;
  std::vector<std::string> target;  ///< For its adapter.
  std::string_view adapter;         ///< Unless it has the name of the package.
  bool is_lossy = false;
};
const std::vector<NamedOptimizer>& named_optimizers();

/// Reads "A" or "A,B"; a cmd: takes all the rest, commas included. Starts nothing. Throws InputError for an
/// unknown pass.
Pipeline parse_pipeline(std::string_view names, const OptimizerSettings& settings = {});

}  // namespace passproof
