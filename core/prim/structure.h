#pragma once

#include "core/ir/tensor.h"

namespace passproof {

/// Which of `count` branches a selector of one element takes. One that is out of range takes the last, so
/// with a bool, true takes the second.
size_t taken_branch(const Tensor& selector, size_t count);

}  // namespace passproof
