// A weight fits its original if each element is within one step of it, or at the end of the range that the
// original is beyond. A step counts for at most a quarter of the original's largest number, and the ends
// of the range may cut off at most half of the elements, and half of their magnitude.
#pragma once

#include <cmath>
#include <string>

#include "core/ir/tensor.h"

namespace passproof {

/// A constant of BEFORE that a weight may have been made from.
struct Original {
  std::string name;
  Tensor numbers;
};

/// What comparing a weight with its original has shown.
struct WeightCheck {
  std::string name;
  std::string original;  ///< Empty if it stands for an expression.
  int64_t elements = 0;
  int64_t beyond = 0;
  int64_t moved = 0;
  double most_steps = 0;
  std::string worst;  ///< The element that has moved so far, in words.
};

struct Weight {
  std::string name;
  Tensor codes;    ///< As they are stored.
  Tensor numbers;  ///< What they stand for, as f32.
  Tensor scales;   ///< One for each element, or one for all. Null for a plain narrow float.
  DType scale_type = DType::F32;
  int64_t bits = bit_width(codes.dtype());

  /// The distance from an element to the next code.
  double step(int64_t at) const;
  bool is_cut_off(int64_t at, double original) const;
  WeightCheck compare(const Original& original) const;
};

}  // namespace passproof
