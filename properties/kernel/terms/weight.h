// A constant that is stored in fewer bits, and how near it is to its original.
#pragma once

#include <string>

#include "core/ir/tensor.h"

namespace passproof {

struct Weight {
  enum class Fit : uint8_t {
    Near,    ///< Within one step.
    Beyond,  ///< The original is outside the range, and this is at that end.
    Moved,
  };

  std::string name;
  Tensor codes;    ///< As they are stored.
  Tensor numbers;  ///< What they stand for, as f32.
  Tensor scales;   ///< One for each element, or one for all. Null for a plain narrow float.
  DType scale_type = DType::F32;

  /// How many steps an element is from `original`. A step is the distance to the next code.
  double steps_from(int64_t at, double original) const;
  Fit fit(int64_t at, double original) const;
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

  void add(const Weight& weight, int64_t at, double original_element);
};

}  // namespace passproof
