#include "core/ops/blas.h"

#include <Eigen/Core>

namespace passproof {
namespace {

template <class Number>
void multiply(const char* a, const char* b, char* out, ProductSize size) {
  using Matrix = Eigen::Matrix<Number, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  const Eigen::Map<const Matrix> left(reinterpret_cast<const Number*>(a), size.rows, size.depth);
  const Eigen::Map<const Matrix> right(reinterpret_cast<const Number*>(b), size.depth, size.columns);
  Eigen::Map<Matrix>(reinterpret_cast<Number*>(out), size.rows, size.columns).noalias() = left * right;
}

}  // namespace

bool prefers_blas(DType dtype, double multiplications) {
  return dtype == DType::F32 && multiplications >= 2048;
}

void multiply_matrices(const Tensor& a, int64_t a_start, const Tensor& b, int64_t b_start, Tensor& out,
                       int64_t out_start, ProductSize size) {
  multiply<float>(a.bytes().data() + a_start * sizeof(float), b.bytes().data() + b_start * sizeof(float),
                  out.mutable_bytes() + out_start * sizeof(float), size);
}

}  // namespace passproof
