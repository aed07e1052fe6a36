// Which element types ONNX's operators have in which opset. A signature gives those of the newest.
#pragma once

#include "core/ir/graph.h"

namespace passproof {

/// `place` is "i0" for the first operand, and "o0" for the first result. What ONNX does not list, it allows.
bool opset_allows(const Node& node, const std::string& place, DType dtype);

}  // namespace passproof
