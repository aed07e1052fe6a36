// Conditions on sizes, written as Python writes them: `(rows % 2 == 0 and rows != columns)`.
#pragma once

#include <optional>
#include <string_view>

#include "core/ir/dim.h"

namespace passproof {

/// The value of such an expression, in which true is 1. It may also call min, max, abs, floor, ceil, and
/// SymPy's Add, Mul, Pow, Mod and FloorDiv. Nothing if a name has no size. Throws InputError if it cannot be
/// read.
std::optional<double> evaluate_guard(std::string_view text, const Sizes& sizes);

}  // namespace passproof
