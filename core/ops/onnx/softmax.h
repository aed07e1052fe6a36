// MaskedSoftmax(x, masked) is passproof's own Softmax, over the last axis. It gives no weight to the elements
// that are `masked`, without an infinity, so the laws of arithmetic hold around it.
#pragma once

#include <cstdint>

namespace passproof {

/// Its attribute `empty_rows`: what a row gives in which nothing has any weight.
enum class EmptyRows : uint8_t {
  NoValue,
  Zeros,
  Excluded,  ///< The user assumes that there are none. A run fails on one, and a proof takes it as zeros.
};

}  // namespace passproof
