#pragma once

#include "generators/recipes/draft.h"

namespace passproof {

struct Filter {
  Attributes attributes;
  Shape shape;       ///< Of the weights.
  int64_t channels;  ///< Of the result.
};

/// For a convolution of `x`, of any element type.
Filter random_filter(Draft& draft, ValueId x, bool transposed);

bool has_portable_window(const Form& form);

}  // namespace passproof
