// A quick guess at whether two tensors hold the same result. No verdict rests on it.
#pragma once

#include "core/ir/tensor.h"

namespace passproof {

/// Equal types and shapes, and elements that are equal or, for floats, within about the square root of a
/// rounding error, times `leniency`.
bool are_close(const Tensor& a, const Tensor& b, double leniency);

}  // namespace passproof
