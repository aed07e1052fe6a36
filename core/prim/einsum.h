#pragma once

#include <map>

#include "core/eval/op_call.h"

namespace passproof {

/// A letter is its code. The axes of an ellipsis are -n, ..., -1, so that they align from the right.
using Labels = std::vector<int>;

struct Equation {
  std::vector<Labels> operands;
  Labels result;
  std::map<int, Dim> sizes;
};

/// Reads and checks the equation of an Einsum.
Equation read_equation(OpCall& op);

}  // namespace passproof
