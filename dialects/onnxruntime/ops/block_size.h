// onnxruntime's blocked layout keeps 8 or 16 channels of a pixel together, according to the processor. Its
// files do not say which, so each such node gets that number as an attribute when it is read.
#pragma once

#include "core/ir/graph.h"

namespace passproof {

constexpr std::string_view kBlockAttribute = "passproof_block";

/// From how the graph pads its channels. If that leaves it open, it is this processor's, as it would be in a
/// session here.
void add_block_sizes(Graph& graph);

}  // namespace passproof
