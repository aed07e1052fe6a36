// Where a Resize reads. Its kernel and its lowering in the prover share this.
#pragma once

#include <utility>
#include <vector>

#include "core/eval/op_call.h"

namespace passproof {

/// The weight of a tap at this distance in cubic convolution, whose coefficient is `a`.
double cubic_weight(double distance, double a);

/// Source positions and their weights. None means that the position is outside the crop.
using ResizeTaps = std::vector<std::pair<int64_t, double>>;

struct ResizedAxis {
  /// Not 0: each element is repeated this often, whatever the size. Then there are no taps.
  int64_t repeats = 0;
  std::vector<ResizeTaps> taps;  ///< For each position of the result.
};

/// Throws NotStatic if an axis has a symbolic size and is not merely repeated.
std::vector<ResizedAxis> resized_axes_of(OpCall& op);

}  // namespace passproof
