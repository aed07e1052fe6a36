// MaskedSoftmax(x, masked) is passproof's own Softmax, over the last axis. It gives no weight to the elements
// that are `masked`, without an infinity, so the laws of arithmetic hold around it.
#pragma once

#include <cstdint>
#include "core/ir/tensor.h"

namespace passproof {

/// Its attribute `empty_rows`: what a row gives in which nothing has any weight.
enum class EmptyRows : uint8_t {
  NoValue,
  Zeros,
  Excluded,  ///< The user assumes that there are none. A run fails on one, and a proof takes it as zeros.
};

/// All that some query sees of this float mask may be the lowest number, or with `minds_infinity` less. A
/// causal query may see the first key alone. False if the mask is not known.
bool hides_a_row(const Tensor& mask, bool is_causal, bool minds_infinity);

}  // namespace passproof
