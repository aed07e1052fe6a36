// Operators that work along rows or diagonals, and keep the shape.

#include "core/prim/families.h"
#include "core/prim/loops.h"

namespace passproof {
namespace {

void cumulative_shape(OpCall& op) {
  same_shape(op);
  normalize_axis(fixed(op.scalar(1)), op.rank(0));  // Only to check it.
}

template <bool Product>
void cumulate(OpCall& op) {
  const Tensor& data = op.in(0);
  Tensor& out = op.out();
  const Rows rows(data.shape(), normalize_axis(op.in(1).index(0), data.rank()));
  const bool exclusive = op.flag("exclusive");
  const bool reverse = op.flag("reverse");
  with_lane(data.dtype(), [&]<class Lane>(Lane) {
    for (int64_t row = 0; row < rows.count() && rows.length > 0; ++row) {
      Lane total = Product ? 1 : 0;
      for (int64_t i = 0; i < rows.length; ++i) {
        const int64_t at = rows.offset(row, reverse ? rows.length - 1 - i : i);
        const Lane next = Product ? times(total, data.get<Lane>(at)) : total + data.get<Lane>(at);
        out.set(at, exclusive ? total : next);
        total = next;
      }
    }
  });
}

void cumulate_log_sum_exp(OpCall& op) {
  const Rows rows(op.in(0).shape(), normalize_axis(op.integer("axis"), op.rank(0)));
  for (int64_t row = 0; row < rows.count() && rows.length > 0; ++row) {
    double total = -HUGE_VAL;
    for (int64_t i = 0; i < rows.length; ++i) {
      total = log_add_exp(total, op.in(0).real(rows.offset(row, i)));
      op.out().set(rows.offset(row, i), total);
    }
  }
}

void reverse_sequence_shape(OpCall& op) {
  const int64_t batch_axis = op.integer("batch_axis");
  op.leave_open(batch_axis < 0 || op.integer("time_axis") < 0,
                "ReverseSequence: an axis is negative"_contested);
  check(batch_axis <= 1 && op.integer("time_axis") == 1 - batch_axis,
        "batch_axis and time_axis must be 0 and 1");
  op.may_fail();
  same_shape(op);
  op.require(op.rank(0) >= 2, "the data needs a batch and a time axis");
  op.require_equal(op.dims(1, 1)[0], op.dims(0)[batch_axis], "the number of lengths and the batch size");
}

void reverse_sequence(OpCall& op) {
  const Tensor& data = op.in(0);
  const int64_t time = op.integer("time_axis");
  for_each_index(op.out().shape(), [&](Index source, int64_t offset) {
    const int64_t length = op.in(1).index(source[1 - time]);
    op.require(length >= 0 && length <= data.shape()[time], "the sequence length {} is out of range", length);
    if (source[time] < length) source[time] = length - 1 - source[time];
    op.out().copy(offset, data, offset_of(source, data.shape()));
  });
}

/// How far an element of a matrix lies above the main diagonal.
int64_t diagonal_of(const Index& index) { return index.back() - index[index.size() - 2]; }

void trilu_shape(OpCall& op) {
  same_shape(op);
  if (op.has(1)) op.require_single(1);
  op.require(op.rank(0) >= 2, "the data is not a matrix");
}

void trilu(OpCall& op) {
  const int64_t border = op.has(1) ? op.in(1).index(0) : 0;
  const bool upper = op.flag("upper");
  for_each_index(op.out().shape(), [&](const Index& index, int64_t offset) {
    if (upper ? diagonal_of(index) >= border : diagonal_of(index) <= border)
      op.out().copy(offset, op.in(0), offset);
  });
}

void eye_like_shape(OpCall& op) {
  op.result(0).type.dtype = op.has("dtype") ? dtype_numbered(op.integer("dtype")) : op.dtype(0);
  op.set_dims(0, op.dims(0, 2));
}

void eye_like(OpCall& op) {
  const int64_t diagonal = op.integer("k");
  for_each_index(op.out().shape(), [&](const Index& index, int64_t offset) {
    op.out().set(offset, diagonal_of(index) == diagonal);
  });
}

}  // namespace

OpList row_ops() {
  constexpr std::string_view kCumulative = "exclusive:int=0 reverse:int=0";
  return {
      with_slack({"CumSum", "T:num, index^ -> T", kCumulative, cumulative_shape, cumulate<false>,
                  kRounds | kTrailing, 11},
                 [](OpCall& op) {
                   return slack_of_sum(op, op.in(0).shape()[normalize_axis(op.in(1).index(0), op.rank(0))]);
                 }),
      {"CumProd", "T:num, index -> T", kCumulative, cumulative_shape, cumulate<true>, kRounds, 26},
      {"ReverseSequence", "T:any, i64 -> T", "batch_axis:int=1 time_axis:int=0", reverse_sequence_shape,
       reverse_sequence, kMoves | kNeedsElements, 10},
      {"Trilu", "T:any, i64? -> T", "upper:int=1", trilu_shape, trilu, kMoves, 14},
      {"EyeLike", "any~ -> _", "dtype:int? k:int=0", eye_like_shape, eye_like, kFinite, 9},
      {"LogCumSumExp", "T:float -> T", "axis:int=0", same_shape, cumulate_log_sum_exp, kRounds | kCountsAxis,
       29},
  };
}

}  // namespace passproof
