// A runtime infers shapes when it loads a model, and refuses the model if they do not fit. Its inference is
// weaker than ours, it enters branches that never run, and for a few nodes it contradicts the kernel. So a
// rewrite that keeps every value can still break the model, only by letting the runtime see more.
#pragma once

#include <string>

#include "core/eval/dialect.h"
#include "core/eval/infer.h"

namespace passproof {

/// Why a runtime may refuse AFTER for its shapes, and not BEFORE; empty if there is no reason. This blocks a
/// proof, and only the runtime can tell whether it is so.
std::string new_doubt_about_loading(const Graph& before, const Graph& after, const Facts& after_facts);

void check_onnx_node(const Graph& graph, NodeId id, const Facts& facts, Refusals& found);

}  // namespace passproof
