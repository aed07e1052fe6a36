#include "core/prim/blas.h"

#include "core/prim/blas_kernel.h"

namespace passproof {

bool prefers_blas(DType dtype, double multiplications) {
  return dtype == DType::F32 && multiplications >= 2048;
}

void multiply_matrices(const Tensor& a, int64_t a_start, const Tensor& b, int64_t b_start, Tensor& out,
                       int64_t out_start, ProductSize size) {
  auto* multiply = multiply_portably;
#ifdef PASSPROOF_AVX2_KERNEL
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) multiply = multiply_with_avx2;
#endif
  multiply(reinterpret_cast<const float*>(a.bytes().data()) + a_start,
           reinterpret_cast<const float*>(b.bytes().data()) + b_start,
           reinterpret_cast<float*>(out.mutable_bytes()) + out_start, size.rows, size.depth, size.columns);
}

}  // namespace passproof
