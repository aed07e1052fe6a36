#pragma once

#include <string>
#include <vector>

#include "core/ir/graph.h"

namespace passproof {

/// Each source is a word of --define: a .ppg file of `define` blocks, a dialect's file of functions, or
/// OP=GRAPH. Throws InputError.
Definitions load_definitions(const std::vector<std::string>& sources);

}  // namespace passproof
