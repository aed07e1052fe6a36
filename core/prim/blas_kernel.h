// The one file that sees Eigen, blas_kernel.cpp, is compiled once for each of these.
#pragma once

#include <cstdint>

namespace passproof {

void multiply_portably(const float* a, const float* b, float* out, int64_t rows, int64_t depth,
                       int64_t columns);
void multiply_with_avx2(const float* a, const float* b, float* out, int64_t rows, int64_t depth,
                        int64_t columns);

}  // namespace passproof
