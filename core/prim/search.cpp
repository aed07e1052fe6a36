// Operators that find, sort or select elements by their values.

#include <algorithm>
#include <map>
#include <numeric>

#include "core/prim/families.h"
#include "core/prim/loops.h"

namespace passproof {
namespace {

/// A strict order on the elements of a tensor, in which NaN is the largest.
bool element_less(const Tensor& tensor, int64_t a, int64_t b) {
  if (!is_float(tensor.dtype())) return tensor.integer(a) < tensor.integer(b);
  return std::isnan(tensor.real(b)) ? !std::isnan(tensor.real(a)) : tensor.real(a) < tensor.real(b);
}

void arg_shape(OpCall& op) {
  Dims dims = op.dims(0);
  op.leave_open(dims.empty(), "Reductions, ArgMax, ArgMin: an axis of a scalar is named"_contested);
  op.contest_sizes(std::ranges::count(dims, Dim(0)) > 1,
                   "ArgMax, ArgMin: the searched axis is empty, and so is another"_contested);
  const int axis = normalize_axis(op.integer("axis"), op.rank(0));
  op.require_at_least(dims[axis], 1, "the searched dimension");
  dims[axis] = 1;
  if (!op.flag("keepdims")) dims.erase(dims.begin() + axis);
  op.set_dims(0, std::move(dims));
}

template <bool Largest>
void arg_extreme(OpCall& op) {
  const Tensor& data = op.in(0);
  const Rows rows(data.shape(), normalize_axis(op.integer("axis"), data.rank()));
  const bool last = op.flag("select_last_index");
  for (int64_t row = 0; row < rows.count(); ++row) {
    const auto beats = [&](int64_t a, int64_t b) {
      return element_less(data, rows.offset(row, Largest ? b : a), rows.offset(row, Largest ? a : b));
    };
    int64_t best = 0;
    for (int64_t i = 1; i < rows.length; ++i) {
      if (last ? !beats(best, i) : beats(i, best)) best = i;
    }
    op.out().set(row, best);
  }
}

void top_k_shape(OpCall& op) {
  Dims dims = op.dims(0);
  const int axis = normalize_axis(op.integer("axis"), op.rank(0));
  const Dim count = op.opset() < 10 ? op.integer("k") : op.scalar(1, 0);
  op.require_at_least(dims[axis] - count, 0, "the number of elements left out");
  op.contest(!op.flag("sorted") && count != 1, "TopK: the order is left open"_contested);
  op.contest(count == 0 && !op.node().is_borrowed, "TopK: k is 0"_contested);
  dims[axis] = count;
  op.set_dims(0, dims);
  op.set_dims(1, dims);
}

void top_k(OpCall& op) {
  const Tensor& data = op.in(0);
  const int axis = normalize_axis(op.integer("axis"), data.rank());
  const Rows rows(data.shape(), axis);
  const Rows kept(op.out(0).shape(), axis);
  const bool largest = op.flag("largest");
  for (int64_t row = 0; row < rows.count() && kept.length > 0; ++row) {
    Ints order(rows.length);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, [&](int64_t a, int64_t b) {
      return element_less(data, rows.offset(row, largest ? b : a), rows.offset(row, largest ? a : b));
    });
    for (int64_t i = 0; i < kept.length; ++i) {
      op.out(0).copy(kept.offset(row, i), data, rows.offset(row, order[i]));
      op.out(1).set(kept.offset(row, i), order[i]);
    }
  }
}

void non_zero_shape(OpCall& op) {
  op.set_rank(0, 2);
  op.contest_sizes(op.rank(0) == 0,
                   "NonZero: the data is a scalar, to which onnxruntime gives one axis"_contested);
  op.set_dims(0, {op.rank(0), Dim::unknown()});
}

void non_zero(OpCall& op) {
  const Tensor& data = op.in(0);
  int64_t count = 0;
  for (int64_t i = 0; i < data.size(); ++i) count += data.real(i) != 0 ? 1 : 0;
  Tensor out(DType::I64, {data.rank(), count});
  int64_t column = 0;
  for_each_index(data.shape(), [&](const Index& index, int64_t offset) {
    if (data.real(offset) == 0) return;
    for (int axis = 0; axis < data.rank(); ++axis) out.set(axis * count + column, index[axis]);
    ++column;
  });
  op.set(0, std::move(out));
}

/// Compress and Unique work along their axis, or on the flattened data if they have none.
struct AlongAxis {
  Tensor data;
  int axis;

  explicit AlongAxis(const OpCall& op)
      : data(op.has("axis") ? op.in(0) : op.in(0).reshaped({op.in(0).size()})),
        axis(op.has("axis") ? normalize_axis(op.integer("axis"), data.rank()) : 0) {}

  Tensor take(const Ints& positions) const {
    Shape shape = data.shape();
    shape[axis] = std::ssize(positions);
    Tensor out(data.dtype(), shape);
    const Rows from(data.shape(), axis);
    const Rows to(shape, axis);
    for (int64_t i = 0; i < to.length; ++i) {
      for (int64_t row = 0; row < to.count(); ++row)
        out.copy(to.offset(row, i), data, from.offset(row, positions[i]));
    }
    return out;
  }
};

void selection_shape(OpCall& op) {
  op.may_fail();
  op.require(!op.node().is(prim::Compress) || op.type(0).dims != Dims{}, "the data is a scalar");
  for (int index = 1; index < op.result_count(); ++index) op.set_rank(index, 1);
  if (!op.has("axis")) return op.set_rank(0, 1);
  Dims dims = op.dims(0);
  dims[normalize_axis(op.integer("axis"), op.rank(0))] = Dim::unknown();
  op.set_dims(0, std::move(dims));
}

void compress(OpCall& op) {
  const AlongAxis along(op);
  Ints positions;
  for (int64_t i = 0; i < fixed(op.dims(1, 1)[0]); ++i) {
    if (op.in(1).index(i) != 0) positions.push_back(normalize_index(i, along.data.shape()[along.axis]));
  }
  op.set(0, along.take(positions));
}

void unique(OpCall& op) {
  const AlongAxis along(op);
  const Rows rows(along.data.shape(), along.axis);
  op.spend(rows.length, 64);
  const auto slice_less = [&](int64_t a, int64_t b) {
    for (int64_t row = 0; row < rows.count(); ++row) {
      if (element_less(along.data, rows.offset(row, a), rows.offset(row, b))) return true;
      if (element_less(along.data, rows.offset(row, b), rows.offset(row, a))) return false;
    }
    return false;
  };
  Tensor inverse(DType::I64, {rows.length});
  std::map<int64_t, Ints, decltype(slice_less)> occurrences(slice_less);
  for (int64_t i = 0; i < rows.length; ++i) occurrences[i].push_back(i);

  Ints firsts;
  for (const auto& [first, positions] : occurrences) firsts.push_back(first);
  if (!op.flag("sorted")) std::ranges::sort(firsts);
  Ints counts;
  for (const int64_t first : firsts) {
    for (const int64_t position : occurrences[first]) inverse.set(position, std::ssize(counts));
    counts.push_back(std::ssize(occurrences[first]));
  }
  op.set(0, along.take(firsts));
  op.set(1, Tensor::list(firsts));
  op.set(2, inverse);
  op.set(3, Tensor::list(counts));
}

}  // namespace

OpList search_ops() {
  constexpr std::string_view kArgAttributes = "axis:int=0 keepdims:int=1 select_last_index:int=0@12+";
  return {
      {"ArgMax", "num -> i64", kArgAttributes, arg_shape, arg_extreme<true>, kCountsAxis | kTrailing, 1},
      {"ArgMin", "num -> i64", kArgAttributes, arg_shape, arg_extreme<false>, kCountsAxis | kTrailing, 1},
      changed_in(11, {"TopK", "T:num, i64?!@10+ -> T, i64",
                      "axis:int=-1 k:int@9- largest:int=1@11+ sorted:int=1@11+", top_k_shape, top_k,
                      kFinite | kCountsAxis | kTrailing, 1}),
      {"NonZero", "any! -> i64", "", non_zero_shape, non_zero, 0, 9},
      {"Compress", "T:any, bool! -> T", "axis:int?", selection_shape, compress, kFinite | kUnchecked, 9},
      {"Unique", "T:any! -> T, i64?, i64?, i64?", "axis:int? sorted:int=1", selection_shape, unique,
       kFinite | kNeedsElements, 11},
  };
}

}  // namespace passproof
