#include "core/prim/blas_kernel.h"

#include <Eigen/Core>

#ifndef PASSPROOF_KERNEL_NAME
#define PASSPROOF_KERNEL_NAME multiply_portably
#endif

namespace passproof {

void PASSPROOF_KERNEL_NAME(const float* a, const float* b, float* out, int64_t rows, int64_t depth,
                           int64_t columns) {
  using Matrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  Eigen::Map<Matrix>(out, rows, columns).noalias() =
      Eigen::Map<const Matrix>(a, rows, depth) * Eigen::Map<const Matrix>(b, depth, columns);
}

}  // namespace passproof
