// A run that measures noise moves each number by as much as another implementation's rounding might.
#pragma once

#include "core/eval/op_call.h"

namespace passproof {

/// The operand, moved by a few roundings of its type. The call's evaluation must have a `jitter`.
Tensor shaken_operand(OpCall& op, int slot);

/// Runs the kernel of an operator that rounds, with its operands and its results moved.
void run_shaken(OpCall& op);

/// Moves the first result by the `slack` of its operator.
void loosen(OpCall& op);

}  // namespace passproof
