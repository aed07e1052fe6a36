// Matrix products.

#include "core/eval/parts.h"
#include "core/prim/blas.h"
#include "core/prim/families.h"
#include "core/prim/loops.h"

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
  if (is_unsigned(op.dtype(0)))
    op.contest_below(a.back(), 1, "MatMul: unsigned integers are summed along an empty axis"_contested);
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

/// From opset 29 on, the first operand may have any rank from 1.
ValueId gemm_factor(Parts& parts, int slot) {
  OpCall& op = parts.op();
  if (slot == 1 || op.opset() < 29) op.dims(slot, 2);
  Ints order = axes_between(0, op.rank(slot));
  if (!op.flag(slot == 0 ? "transA" : "transB") || order.size() < 2) return parts.operand(slot);
  std::swap(order.end()[-1], order.end()[-2]);
  return parts.transpose(parts.operand(slot), order);
}

void gemm_shape(OpCall& op) {
  check(op.opset() >= 11 || op.has(2), "operand 2 is missing");
  if (op.opset() < 29) op.set_rank(0, 2);
  Dims dims = op.opset() < 29 ? op.dims(0, 2) : op.dims(0);
  op.require(!dims.empty(), "an operand is a scalar");
  dims.erase(dims.end() - (op.flag("transA") && dims.size() > 1 ? 2 : 1));
  dims.push_back(op.dims(1, 2)[op.flag("transB") ? 0 : 1]);
  if (op.has(2)) op.require_stretches(op.dims(2), dims, "the bias");
  op.set_dims(0, std::move(dims));
}

void gemm(Parts& parts) {
  const OpCall& op = parts.op();
  const auto scaled = [&](ValueId value, double factor) {
    op.leave_open(!is_float(parts.dtype(value)) && factor != std::trunc(factor),
                  "Gemm: ONNX does not say how integers are scaled by a fraction"_contested);
    return factor == 1 ? value : parts("Mul", {value, parts.number(factor, value)});
  };
  const ValueId left = gemm_factor(parts, 0);
  const ValueId product = scaled(parts("MatMul", {left, gemm_factor(parts, 1)}), op.real("alpha"));
  const bool adds = op.real("beta") != 0 && op.has(2);
  op.contest(!adds && op.has(2) && op.opset() < 29 && op.operand(2).value && !is_finite(op.in(2)),
             "Gemm: beta is 0 and the bias is not finite, which onnxruntime does not read"_contested);
  parts.yield({adds ? parts("Add", {product, scaled(parts.operand(2), op.real("beta"))}) : product});
}

void grouped_matmul(Parts& parts) {
  OpCall& op = parts.op();
  op.require_equal(op.dims(0, 2)[0], op.dims(2, 2)[0], "the rows of the data and of the indices");
  const Dims& weights = op.dims(1, 3);
  if (op.has(3))
    op.require_same_dims(op.dims(3), {weights[0], weights[op.flag("transB") ? 1 : 2]},
                         "the bias and the weights");
  const ValueId groups = parts.without_wrapping(parts.operand(2));
  const ValueId matrices =
      op.flag("transB") ? parts.transpose(parts.operand(1), {0, 2, 1}) : parts.operand(1);
  const ValueId chosen = parts("Gather", {matrices, groups});
  const ValueId product = parts(
      "Squeeze", {parts("MatMul", {parts.unsqueeze(parts.operand(0), {1, 2}), chosen}), parts.list({2})});
  parts.yield({op.has(3) ? parts("Add", {product, parts("Gather", {parts.operand(3), groups})}) : product});
}

void determinant_shape(OpCall& op) {
  op.require(op.rank(0) >= 2, "the data is not a matrix");
  op.require_equal(op.dims(0).back(), op.dims(0).end()[-2], "the rows and the columns");
  op.set_dims(0, batch_of(op.dims(0)));
}

// By elimination, with the largest pivot of each column.
void determinant(OpCall& op) {
  const int64_t size = op.in(0).shape().back();
  op.spend(op.in(0).size(), size);
  for (int64_t matrix = 0; matrix < op.out().size(); ++matrix) {
    std::vector rows(size, std::vector<double>(size));
    for (int64_t i = 0; i < size; ++i) op.in(0).load((matrix * size + i) * size, 1, size, rows[i].data());
    double total = 1;
    for (int64_t i = 0; i < size && total != 0; ++i) {
      const auto pivot = std::ranges::max_element(rows.begin() + i, rows.end(), {},
                                                  [&](const auto& row) { return std::abs(row[i]); });
      total *= (*pivot)[i] * (pivot == rows.begin() + i ? 1 : -1);
      pivot->swap(rows[i]);
      for (int64_t below = i + 1; below < size; ++below) {
        for (int64_t j = size - 1; j >= i; --j) rows[below][j] -= rows[below][i] / rows[i][i] * rows[i][j];
      }
    }
    op.out().set(matrix, total);
  }
}

}  // namespace

OpList matmul_ops() {
  return {
      with_slack({"MatMul", "T:float|index|u32|u64, T -> T", "", matmul_shape, matmul,
                  kRounds | kMultipliesMatrices | kKeepsPoles, 1},
                 [](OpCall& op) { return slack_of_sum(op, op.in(0).shape().back()); }),
      changed_in(29, {"Gemm", "T:float|index|u32|u64, T, T? -> T",
                      "alpha:float=1 beta:float=1 transA:int=0 transB:int=0", gemm_shape, nullptr,
                      kKeepsPoles, 7, gemm}),
      composite("GroupedMatMul", "T:float, T, index, T? -> T", "transB:int=0", grouped_matmul, 29),
      {"Det", "T:float -> T", "", determinant_shape, determinant, kRounds, 11},
  };
}

}  // namespace passproof
