// Contents for input tensors.
#pragma once

#include <vector>

#include "core/ir/graph.h"
#include "core/support/random.h"

namespace passproof {

/// From the most revealing to the most likely to be accepted as an index, a mask or a size.
enum class Style : uint8_t {
  Special,   ///< Infinities, NaN, negative zero, the extremes of the type.
  Boundary,  ///< The graph's own constants, their neighbours, zero, and very small and large numbers.
  Spread,    ///< Either sign, of size about 1.
  Simple,    ///< Small numbers that are easy to read.
  Positive,
  Binary,
  Ones,
  Zeros,
};

/// The numbers in the graph's small constants and float attributes: where its behaviour may change.
std::vector<double> landmarks_of(const Graph& graph);

Tensor random_tensor(DType dtype, const Shape& shape, Style style, const std::vector<double>& landmarks,
                     Random& random);

/// Uniform between the bounds, which are included.
Tensor random_tensor(DType dtype, const Shape& shape, double least, double most, Random& random);

}  // namespace passproof
