// A quick guess at whether two tensors hold the same result. No verdict rests on it.
#pragma once

#include "core/ir/tensor.h"

namespace passproof {

/// Equal types and shapes, and elements that are equal or, for floats, within about the square root of a
/// rounding error, times `leniency`.
bool are_close(const Tensor& a, const Tensor& b, double leniency);

/// A number that differs by at most 1 between two tensors that are close.
int64_t closeness_class(const Tensor& tensor, double leniency);

}  // namespace passproof
