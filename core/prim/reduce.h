#pragma once

#include "core/eval/op_call.h"

namespace passproof {

/// For each axis of a reduction's operand, whether it is reduced.
std::vector<bool> reduced_axes(const OpCall& op);

}  // namespace passproof
