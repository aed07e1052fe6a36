// Matrix products.

#include "core/ops/families.h"
#include "core/ops/kernel.h"
#include "core/ops/onnx/blas.h"
#include "core/ops/parts.h"

namespace passproof {
namespace {

/// All but the last two dimensions.
template <class List>
List batch_of(const List& dims) {
  return {dims.begin(), dims.end() - std::min<int64_t>(2, std::ssize(dims))};
}

// A vector on the left is a row and one on the right a column; neither leaves an axis in the result.
void matmul_shape(OpCall& op) {
  const Dims& a = op.dims(0);
  const Dims& b = op.dims(1);
  op.require(!a.empty() && !b.empty(), "an operand is a scalar");
  op.require_equal(a.back(), b[b.size() > 1 ? b.size() - 2 : 0], "the inner dimensions");
  Dims dims = op.broadcast(batch_of(a), batch_of(b));
  if (a.size() > 1) dims.push_back(a[a.size() - 2]);
  if (b.size() > 1) dims.push_back(b.back());
  op.set_dims(0, std::move(dims));
}

template <class Lane>
void multiply_plainly(const Tensor& a, int64_t a_start, const Tensor& b, int64_t b_start, Tensor& out,
                      int64_t out_start, ProductSize size) {
  std::vector<Lane> row(size.depth);
  std::vector<Lane> column(size.depth);
  for (int64_t j = 0; j < size.columns; ++j) {
    b.load(b_start + j, size.columns, size.depth, column.data());
    for (int64_t i = 0; i < size.rows; ++i) {
      a.load(a_start + i * size.depth, 1, size.depth, row.data());
      Lane total = 0;
      for (int64_t k = 0; k < size.depth; ++k) total += times(row[k], column[k]);
      out.set(out_start + i * size.columns + j, total);
    }
  }
}

void matmul(OpCall& op) {
  const Tensor& a = op.in(0);
  const Tensor& b = op.in(1);
  Tensor& out = op.out();
  if (out.size() == 0) return;
  const ProductSize size{a.rank() > 1 ? a.shape()[a.rank() - 2] : 1, a.shape().back(),
                         b.rank() > 1 ? b.shape().back() : 1};
  op.spend(out.size(), size.depth);
  const int matrix_axes = (a.rank() > 1 ? 1 : 0) + (b.rank() > 1 ? 1 : 0);
  const Shape batch(out.shape().begin(), out.shape().end() - matrix_axes);
  const Shape a_strides = broadcast_strides(batch_of(a.shape()), batch);
  const Shape b_strides = broadcast_strides(batch_of(b.shape()), batch);
  auto* multiply = is_float(out.dtype()) ? multiply_plainly<double> : multiply_plainly<Wide>;
  if (prefers_blas(out.dtype(), static_cast<double>(size.rows * size.depth * size.columns)))
    multiply = multiply_matrices;
  for_each_index(batch, [&](const Index& index, int64_t matrix) {
    multiply(a, dot(index, a_strides) * size.rows * size.depth, b,
             dot(index, b_strides) * size.depth * size.columns, out, matrix * size.rows * size.columns, size);
  });
}

void gemm_shape(OpCall& op) {
  check(op.opset() >= 11 || op.has(2), "operand 2 is missing");
  op.set_rank(0, 2);
  op.set_dims(0, {op.dims(0, 2)[op.flag("transA") ? 1 : 0], op.dims(1, 2)[op.flag("transB") ? 0 : 1]});
  if (op.has(2)) op.require_stretches(op.dims(2), op.result(0).type.dims.value_or(Dims{}), "the bias");
}

void gemm(Parts& parts) {
  const OpCall& op = parts.op();
  const auto matrix = [&](int slot, const char* transposed) {
    return op.flag(transposed) ? parts.transpose(parts.operand(slot), {1, 0}) : parts.operand(slot);
  };
  const auto scaled = [&](ValueId value, double factor) {
    if (!is_float(parts.dtype(value)) && factor != std::trunc(factor)) {
      throw Unsupported("ONNX does not say how integers are scaled by {}", factor);
    }
    return factor == 1 ? value : parts("Mul", {value, parts.number(factor, value)});
  };
  const ValueId product =
      scaled(parts("MatMul", {matrix(0, "transA"), matrix(1, "transB")}), op.real("alpha"));
  parts.yield({op.has(2) ? parts("Add", {product, scaled(parts.operand(2), op.real("beta"))}) : product});
}

}  // namespace

OpList matmul_ops() {
  return {
      with_slack({"MatMul", "T:float|index|u32|u64, T -> T", "", matmul_shape, matmul, kRounds, 1},
                 [](OpCall& op) { return slack_of_sum(op, op.in(0).shape().back()); }),
      {"Gemm", "T:float|index|u32|u64, T, T? -> T", "alpha:float=1 beta:float=1 transA:int=0 transB:int=0",
       gemm_shape, nullptr, 0, 7, gemm},
  };
}

}  // namespace passproof
