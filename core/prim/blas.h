// Large f32 matrix products. Unlike the plain kernels, they accumulate in f32, and their last bits depend on
// the processor.
#pragma once

#include <cstdint>

#include "core/ir/tensor.h"

namespace passproof {

struct ProductSize {
  int64_t rows;
  int64_t depth;
  int64_t columns;
};

/// Whether a computation of this many multiplications is worth leaving the plain kernel for.
bool prefers_blas(DType dtype, double multiplications);

/// out = a * b, for row-major matrices that start at the given element offsets.
void multiply_matrices(const Tensor& a, int64_t a_start, const Tensor& b, int64_t b_start, Tensor& out,
                       int64_t out_start, ProductSize size);

}  // namespace passproof
