#pragma once

#include "properties/verify/runtime.h"

namespace passproof {

/// The first operator at which a runtime leaves our interpreter on these inputs, in words: it fails there,
/// gives other results, or runs what we cannot. Empty if there is none.
std::string first_departure(Runtime& runtime, const Graph& graph, const std::vector<Tensor>& inputs);

}  // namespace passproof
