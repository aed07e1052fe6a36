// Operators that permute, repeat, join or cut tensors.

#include "core/prim/layout.h"

#include <algorithm>

#include "core/eval/parts.h"
#include "core/prim/families.h"
#include "core/prim/loops.h"

namespace passproof {

std::vector<int> transpose_permutation(const OpCall& op) {
  Ints reversed = axes_between(0, op.rank(0));
  std::ranges::reverse(reversed);
  const Ints permutation = op.ints("perm", reversed);
  op.require(std::ranges::is_permutation(permutation, reversed), "perm {} is not a permutation of {} axes",
             to_string(permutation), op.rank(0));
  return {permutation.begin(), permutation.end()};
}

namespace {

void transpose_shape(OpCall& op) {
  Dims dims;
  for (const int axis : transpose_permutation(op)) dims.push_back(op.dims(0)[axis]);
  op.set_dims(0, std::move(dims));
}

void transpose(OpCall& op) {
  const Shape from = strides_of(op.in(0).shape());
  Shape strides;
  for (const int axis : transpose_permutation(op)) strides.push_back(from[axis]);
  copy_strided(op.out(), op.in(0), 0, strides);
}

void expand_shape(OpCall& op) {
  op.leave_open(op.rank(1) != 1, "Any: an operand that should be a list has another rank"_contested);
  const Dims wanted = op.list(1, 0);
  for (const Dim& dim : wanted) op.require_at_least(dim, 0, "a dimension");
  op.set_dims(0, op.broadcast(op.dims(0), wanted));
}

void expand(OpCall& op) {
  copy_strided(op.out(), op.in(0), 0, broadcast_strides(op.in(0).shape(), op.out().shape()));
}

void tile_shape(OpCall& op) {
  op.set_rank(0, op.rank(0));
  Dims dims = op.list(1, 0);
  op.require(std::ssize(dims) == op.rank(0), "it needs one repeat count for each of {} axes", op.rank(0));
  for (int axis = 0; axis < op.rank(0); ++axis) {
    op.require_at_least(dims[axis], 0, "a repeat count");
    dims[axis] = dims[axis] * op.dims(0)[axis];
  }
  op.set_dims(0, std::move(dims));
}

void tile(OpCall& op) {
  const Tensor& data = op.in(0);
  Tensor& out = op.out();
  Index source(data.rank());
  for_each_index(out.shape(), [&](const Index& index, int64_t offset) {
    std::ranges::transform(index, data.shape(), source.begin(), std::modulus());
    out.copy(offset, data, offset_of(source, data.shape()));
  });
}

bool fits_beside(const Dims& a, Dims b, int axis) {
  b[axis] = a[axis];
  return std::ranges::equal(a, b, std::not_fn(never_equal));
}

void concat_shape(OpCall& op) {
  Dims dims = op.dims(0);
  const int axis = normalize_axis(op.integer("axis"), op.rank(0));
  for (int slot = 1; slot < op.operand_count(); ++slot) {
    const Dims& next = op.dims(slot, op.rank(0));
    op.contest_sizes(
        std::ranges::count(next, Dim(0)) + std::ranges::count(dims, Dim(0)) > 0 &&
            !fits_beside(dims, next, axis),
        "Concat: an operand without elements does not fit the others, which onnxruntime overlooks"_contested);
    for (int i = 0; i < op.rank(0); ++i) {
      dims[i] = i == axis ? dims[i] + next[i] : op.require_equal(dims[i], next[i], "dimensions off the axis");
    }
  }
  op.set_dims(0, std::move(dims));
}

void concat(OpCall& op) {
  Tensor& out = op.out();
  const int axis = normalize_axis(op.integer("axis"), out.rank());
  for (int64_t written = 0, outer = 0; written < out.size(); ++outer) {
    for (int slot = 0; slot < op.operand_count(); ++slot) {
      const int64_t run = extent(op.in(slot).shape(), axis);
      out.copy(written, op.in(slot), outer * run, run);
      written += run;
    }
  }
}

void set_pieces(OpCall& op, int axis, const Dims& lengths) {
  op.require(std::ssize(lengths) == op.result_count(), "{} lengths for {} results", lengths.size(),
             op.result_count());
  Dims dims = op.dims(0);
  Dim total = 0;
  for (int index = 0; index < op.result_count(); ++index) {
    dims[axis] = lengths[index];
    total = total + lengths[index];
    op.set_dims(index, dims);
  }
  op.require_equal(total, op.dims(0)[axis], "the sum of the lengths and the split dimension");
}

void cut_pieces(OpCall& op, int axis) {
  const Shape strides = strides_of(op.in(0).shape());
  int64_t position = 0;
  for (int index = 0; index < op.result_count(); ++index) {
    copy_strided(op.out(index), op.in(0), position * strides[axis], strides);
    position += op.out(index).shape()[axis];
  }
}

void split_shape(OpCall& op) {
  const int count = op.result_count();
  op.leave_open(op.opset() >= 18 && !op.has(1) && !op.has("num_outputs"),
                "Split: from opset 18 on, it has neither lengths nor num_outputs"_contested);
  check(op.opset() < 18 || op.has(1) != op.has("num_outputs"), "it needs either lengths or num_outputs");
  check(!op.has("num_outputs") || op.integer("num_outputs") == count,
        "num_outputs is not the number of results");
  for (int index = 0; index < count; ++index) op.set_rank(index, op.rank(0));
  const int axis = normalize_axis(op.integer("axis"), op.rank(0));
  const Dim& size = op.dims(0)[axis];
  op.leave_open(op.has(1) ? op.dims(1) == Dims{0} : op.has("split") && op.ints("split").empty(),
                "Split, SplitToSequence: the list of lengths is empty"_contested);
  if (op.has(1)) return set_pieces(op, axis, op.list(1, 0));
  if (op.has("split")) {
    const Ints lengths = op.ints("split");
    return set_pieces(op, axis, Dims(lengths.begin(), lengths.end()));
  }
  // From opset 18 on, the last piece may be shorter.
  Dims lengths(count, op.opset() < 18 ? floor_div(size, count) : ceil_div(size, count));
  if (op.opset() >= 18) lengths.back() = size - lengths.front() * (count - 1);
  set_pieces(op, axis, lengths);
}

void split_tensor(OpCall& op) { cut_pieces(op, normalize_axis(op.integer("axis"), op.rank(0))); }

void split_along_shape(OpCall& op) {
  for (int index = 0; index < op.result_count(); ++index) op.set_rank(index, op.rank(0));
  const int axis = normalize_axis(fixed(op.scalar(1)), op.rank(0));
  set_pieces(op, axis, Dims(op.result_count(), floor_div(op.dims(0)[axis], op.result_count())));
}

void split_along(OpCall& op) { cut_pieces(op, normalize_axis(op.in(1).index(0), op.rank(0))); }

}  // namespace

OpList layout_ops() {
  return {
      {"Transpose", "T:any -> T", "perm:ints?", transpose_shape, transpose, kMoves, 1},
      {"Expand", "T:any, i64! -> T", "", expand_shape, expand, kMoves, 8},
      {"Tile", "T:any, i64! -> T", "", tile_shape, tile, kMoves, 6},
      {"Concat", "T:any* -> T", "axis:int", concat_shape, concat, kMoves | kTrailing, 4},
      changed_in(18, {"Split", "T:any, i64?!@13+ -> T*", "axis:int=0 split:ints?@12- num_outputs:int?@18+",
                      split_shape, split_tensor, kMoves | kTrailing, 2}),
      // Equal pieces along an axis that is only known at run time.
      {"SplitAlong", "T:any, i64! -> T*", "", split_along_shape, split_along, kMoves | kNative, 1},
  };
}

}  // namespace passproof
