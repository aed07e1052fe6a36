// How layout operators read their attributes. Their kernels and their lowerings in the prover share this.
#pragma once

#include "core/eval/op_call.h"

namespace passproof {

std::vector<int> transpose_permutation(const OpCall& op);

/// Along each axis of a Slice, result position i reads start + i * step.
struct SliceAxis {
  Dim start;
  int64_t step = 1;
  Dim length;
};
std::vector<SliceAxis> slice_axes(OpCall& op);

enum class PadMode : uint8_t { Constant, Reflect, Edge, Wrap };

/// Negative amounts crop.
struct Padding {
  PadMode mode;
  Dims before;
  Dims after;
};
Padding padding_of(OpCall& op);

}  // namespace passproof
