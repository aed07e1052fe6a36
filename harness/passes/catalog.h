// The passes that have a name on the command line.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "harness/passes/pass.h"

namespace passproof {

/// Reads "A" or "A,B"; a cmd: takes all the rest, commas included. Starts nothing. Throws InputError for an
/// unknown pass.
Pipeline parse_pipeline(std::string_view names, const OptimizerSettings& settings = {});

}  // namespace passproof
