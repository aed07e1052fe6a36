// Operators that read at computed positions.

#include "core/prim/families.h"
#include "core/prim/loops.h"

namespace passproof {
namespace {

void gather_shape(OpCall& op) {
  Dims dims = op.dims(0);
  const int axis = normalize_axis(op.integer("axis"), op.rank(0));
  const Dim size = dims[axis];
  dims.insert(dims.erase(dims.begin() + axis), op.dims(1).begin(), op.dims(1).end());
  op.set_dims(0, std::move(dims));

  const Tensor& indices = op.operand(1).value;
  if (!indices) return op.may_fail({Constraint::Kind::Indices, size});
  for (int64_t i = 0; i < indices.size(); ++i) {
    const int64_t index = indices.index(i);
    const int64_t from_nearer_end = index < 0 ? ~index : index;
    op.require(from_nearer_end < size.most(), "index {} is out of range for size {}", index, size.most());
    if (from_nearer_end >= size.least()) op.may_fail({Constraint::Kind::AtLeast, size - 1, from_nearer_end});
  }
}

void gather(OpCall& op) {
  const Tensor& data = op.in(0);
  const Tensor& indices = op.in(1);
  Tensor& out = op.out();
  const Rows rows(data.shape(), normalize_axis(op.integer("axis"), data.rank()));
  for (int64_t written = 0, outer = 0; written < out.size(); ++outer) {
    for (int64_t i = 0; i < indices.size(); ++i, written += rows.inner) {
      const int64_t position = normalize_index(indices.index(i), rows.length);
      out.copy(written, data, (outer * rows.length + position) * rows.inner, rows.inner);
    }
  }
}

void gather_elements_shape(OpCall& op) {
  op.set_dims(0, op.dims(1));
  const int axis = normalize_axis(op.integer("axis"), op.rank(1));
  const Dims& data = op.dims(0, op.rank(1));
  op.may_fail({Constraint::Kind::Indices, data[axis]});
  for (int i = 0; i < op.rank(1); ++i) {
    if (i != axis)
      op.require_at_least(data[i] - op.dims(1)[i], 0, "the data's lead over the indices in size");
  }
}

void gather_elements(OpCall& op) {
  const Tensor& data = op.in(0);
  Tensor& out = op.out();
  const int axis = normalize_axis(op.integer("axis"), data.rank());
  Index source;
  for_each_index(out.shape(), [&](const Index& index, int64_t offset) {
    source = index;
    source[axis] = normalize_index(op.in(1).index(offset), data.shape()[axis]);
    out.copy(offset, data, offset_of(source, data.shape()));
  });
}

void gather_nd_shape(OpCall& op) {
  const Dims& data = op.dims(0);
  Dims dims = op.dims(1);
  const int64_t batch = op.integer("batch_dims");
  op.require(batch >= 0 && batch < op.rank(0) && batch < op.rank(1), "batch_dims must be below both ranks");
  op.contest(std::ranges::count(data, Dim(0)) > 0, "GatherND, ScatterND: the data has no elements"_contested);
  const int64_t depth = fixed(dims.back());
  op.require(depth >= 1 && depth <= op.rank(0) - batch, "{} coordinates do not fit the data", depth);
  for (int axis = 0; axis < batch; ++axis)
    op.leave_open(never_equal(dims[axis], data[axis]),
                  "GatherND: the batch dimensions differ, which onnxruntime does not always check"_contested);
  for (int axis = 0; axis < batch; ++axis)
    dims[axis] = op.require_equal(dims[axis], data[axis], "batch dimensions");
  for (int64_t i = 0; i < depth; ++i) op.may_fail({Constraint::Kind::Coordinate, data[batch + i], i});
  dims.pop_back();
  dims.insert(dims.end(), data.begin() + batch + depth, data.end());
  op.set_dims(0, std::move(dims));
}

void gather_nd(OpCall& op) {
  const Tensor& data = op.in(0);
  const Tensor& indices = op.in(1);
  const int64_t batch = op.integer("batch_dims");
  const int64_t depth = indices.shape().back();
  const int64_t run = extent(data.shape(), batch + depth);
  const int64_t tuples_per_batch = extent(indices.shape(), batch, indices.rank() - 1);
  for (int64_t tuple = 0; tuple < indices.size() / depth; ++tuple) {
    int64_t source = tuple / tuples_per_batch;
    for (int64_t i = 0; i < depth; ++i) {
      const int64_t size = data.shape()[batch + i];
      source = source * size + normalize_index(indices.index(tuple * depth + i), size);
    }
    op.out().copy(tuple * run, data, source * run, run);
  }
}

}  // namespace

OpList gather_ops() {
  return {
      {"Gather", "T:any, index -> T", "axis:int=0", gather_shape, gather, kMoves | kTrailing, 1},
      {"GatherElements", "T:any, index -> T", "axis:int=0", gather_elements_shape, gather_elements, kMoves,
       11},
      {"GatherND", "T:any, index -> T", "batch_dims:int=0@12+", gather_nd_shape, gather_nd, kMoves, 11},
  };
}

}  // namespace passproof
