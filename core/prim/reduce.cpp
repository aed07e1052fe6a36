// Reductions. Floats are accumulated in double precision and rounded once.

#include "core/prim/reduce.h"

#include <algorithm>

#include "core/eval/parts.h"
#include "core/prim/families.h"
#include "core/prim/loops.h"

namespace passproof {

std::vector<bool> reduced_axes(const OpCall& op) {
  const Ints axes = op.attribute_or_operand("axes", 1).value_or(Ints{});
  std::vector<bool> reduced(op.rank(0), axes.empty() && !op.flag("noop_with_empty_axes"));
  op.leave_open(op.rank(0) == 0 && !axes.empty() && !op.node().is_borrowed,
                "Reductions, ArgMax, ArgMin: an axis of a scalar is named"_contested);
  for (const int64_t axis : axes) reduced[normalize_axis(axis, op.rank(0))] = true;
  return reduced;
}

namespace {

void reduce_shape(OpCall& op) {
  const bool keep = op.flag("keepdims");
  if (keep) op.set_rank(0, op.rank(0));
  const std::vector<bool> reduced = reduced_axes(op);
  Dims dims;
  for (int axis = 0; axis < op.rank(0); ++axis) {
    if (keep || !reduced[axis]) dims.push_back(reduced[axis] ? 1 : op.dims(0)[axis]);
  }
  for (int axis = 0; op.dtype(0) == DType::Bool && !op.node().is_borrowed && axis < op.rank(0); ++axis)
    op.contest_below(op.dims(0)[axis], 1, "ReduceMax, ReduceMin: there are no bools to reduce"_contested);
  op.set_dims(0, std::move(dims));
}

/// The mean of no elements is undefined, unless the result has no elements either.
void mean_shape(OpCall& op) {
  reduce_shape(op);
  const std::vector<bool> reduced = reduced_axes(op);
  const bool has_elements = std::ranges::all_of(op.result(0).type.dims.value_or(Dims{}),
                                                [](const Dim& dim) { return dim.least() > 0; });
  for (int axis = 0; axis < op.rank(0); ++axis) {
    const Dim& dim = op.dims(0)[axis];
    if (!reduced[axis] || dim.least() > 0) continue;
    op.may_fail(has_elements ? Constraint{Constraint::Kind::AtLeast, dim, 1, !op.node().is_borrowed}
                             : Constraint{});
  }
}

/// One total for each element of the result.
template <class Lane, class Combine>
std::vector<Lane> accumulate(OpCall& op, Lane initial, Combine combine) {
  const Tensor& data = op.in(0);
  const std::vector<bool> reduced = reduced_axes(op);
  Shape kept = data.shape();
  for (int axis = 0; axis < data.rank(); ++axis) kept[axis] = reduced[axis] ? 1 : kept[axis];
  const Shape strides = broadcast_strides(kept, data.shape());
  std::vector<Lane> totals(op.out().size(), initial);
  for_each_index(data.shape(), [&](const Index& index, int64_t offset) {
    Lane& total = totals[dot(index, strides)];
    total = combine(total, data.get<Lane>(offset));
  });
  op.spend(data.size(), 16);
  return totals;
}

template <auto Combine>
void reduce(OpCall& op, double float_initial, Wide integer_initial) {
  Tensor& out = op.out();
  if (is_float(out.dtype())) return out.store(0, out.size(), accumulate(op, float_initial, Combine).data());
  out.store(0, out.size(), accumulate(op, integer_initial, Combine).data());
}

/// Integers wrap in other operators, but onnxruntime's reductions saturate.
template <auto Combine>
void contest_overflow(OpCall& op, double initial) {
  if (!is_integer(op.dtype(0)) || op.node().is_borrowed) return;
  const auto most = static_cast<double>(highest_integer(op.dtype(0)));
  for (const double total : accumulate(op, initial, Combine))
    op.contest(!(std::abs(total) <= std::min(most, 0x1p53)),
               "ReduceSum, ReduceProd: a total of integers overflows, or has more than 53 bits"_contested);
}

// -0 is the identity of IEEE addition, but the sum of nothing is +0.
void reduce_sum(OpCall& op) {
  contest_overflow<kAdd>(op, 0);
  reduce<kAdd>(op, op.in(0).size() == 0 ? 0.0 : -0.0, 0);
}

void reduce_product(OpCall& op) {
  contest_overflow<kMultiply>(op, 1);
  reduce<kMultiply>(op, 1, 1);
}

void reduce_max(OpCall& op) {
  reduce<kLarger>(op, -HUGE_VAL, is_float(op.dtype(0)) ? 0 : lowest_integer(op.dtype(0)));
}
void reduce_min(OpCall& op) {
  reduce<kSmaller>(op, HUGE_VAL, is_float(op.dtype(0)) ? 0 : highest_integer(op.dtype(0)));
}

void reduce_mean(OpCall& op) {
  Tensor& out = op.out();
  if (out.size() == 0) return;
  const int64_t count = op.in(0).size() / out.size();
  op.contest(count == 0, "ReduceMean: it is the mean of no elements"_contested);
  op.require(count > 0, "the mean of no elements");
  with_lane(out.dtype(), [&]<class Lane>(Lane zero) {
    const std::vector<Lane> totals = accumulate(op, -zero, kAdd);
    for (int64_t i = 0; i < out.size(); ++i) out.set(i, totals[i] / static_cast<Lane>(count));
  });
}

std::vector<double> slack_of_reduction(OpCall& op) {
  return slack_of_sum(op, op.in(0).size() / std::max<int64_t>(op.out().size(), 1));
}

void logarithm_shape(OpCall& op) {
  reduce_shape(op);
  op.leave_open(
      is_integer(op.dtype(0)),
      "ReduceLogSum, ReduceLogSumExp: ONNX does not say how the logarithm of integers is rounded"_contested);
}

void run_log_sum_exp(OpCall& op) {
  const std::vector<double> totals = accumulate(op, -HUGE_VAL, log_add_exp);
  op.out().store(0, op.out().size(), totals.data());
}

void follow_product(OpCall& op) {
  const std::optional<Dims> elements = op.operand(0).integers();
  if (!elements || op.dtype(0) != DType::I64 || op.rank(0) != 1 || !reduced_axes(op)[0]) return;
  if (const Dim total = product(*elements); never_wraps(total)) op.set_elements(0, {total});
}

/// Another reduction over the same axes as the composite's.
ValueId reduce_alike(Parts& parts, std::string_view reduction, ValueId data, bool keep_dims) {
  const OpCall& op = parts.op();
  const ValueId axes = op.has("axes") ? parts.list(op.ints("axes")) : parts.operand(1);
  return parts(
      reduction, {data, axes},
      {{"keepdims", keep_dims ? 1 : 0}, {"noop_with_empty_axes", op.integer("noop_with_empty_axes")}});
}

ValueId sum_of(Parts& parts, ValueId data) {
  return reduce_alike(parts, "ReduceSum", data, parts.op().flag("keepdims"));
}

ValueId sum_of_squares(Parts& parts) {
  return sum_of(parts, parts("Mul", {parts.operand(0), parts.operand(0)}));
}

/// Applies a float function, to integers too.
ValueId as_float(Parts& parts, std::string_view function, ValueId value) {
  const DType dtype = parts.dtype(value);
  return parts.cast(parts(function, {is_float(dtype) ? value : parts.cast(value, DType::F64)}), dtype);
}

void reduce_l1(Parts& parts) { parts.yield({sum_of(parts, parts("Abs", {parts.operand(0)}))}); }
void reduce_l2(Parts& parts) { parts.yield({as_float(parts, "Sqrt", sum_of_squares(parts))}); }
void reduce_sum_square(Parts& parts) { parts.yield({sum_of_squares(parts)}); }
void reduce_log_sum(Parts& parts) { parts.yield({as_float(parts, "Log", sum_of(parts, parts.operand(0)))}); }

void reduce_log_sum_exp(Parts& parts) {
  const ValueId data = parts.operand(0);
  const ValueId total = sum_of(parts, parts("Exp", {parts.cast(data, DType::F64)}));
  parts.yield({parts.cast(parts("Log", {total}), parts.dtype(data))});
}

ValueId pooled_image(Parts& parts) {
  OpCall& op = parts.op();
  op.require(op.rank(0) >= 2, "the operand needs a batch and a channel axis");
  op.contest(op.rank(0) == 2 || op.rank(0) > 5,
             "Pools: onnxruntime takes from one to three spatial axes"_contested);
  for (const Dim& size : std::span(op.dims(0)).subspan(1))
    op.contest_below(size, 1, "Pools: a dimension other than the batch is empty"_contested);
  return parts.operand(0);
}

void global_pool(Parts& parts, std::string_view reduction) {
  const ValueId data = pooled_image(parts);
  parts.yield({parts.reduce(reduction, data, axes_between(2, parts.rank(data)))});
}

void global_lp_pool(Parts& parts) {
  const ValueId data = pooled_image(parts);
  const auto power = static_cast<double>(parts.op().integer("p"));
  parts.op().contest(power < 1, "LpPool, GlobalLpPool: p is not positive"_contested);
  const ValueId terms = parts("Pow", {parts("Abs", {data}), parts.number(power, data)});
  parts.yield({parts("Pow", {parts.reduce("ReduceSum", terms, axes_between(2, parts.rank(data))),
                             parts.number(1 / power, data)})});
}

}  // namespace

OpList reduce_ops() {
  constexpr std::string_view kSignature = "T:num, i64?!^@18+ -> T";
  constexpr std::string_view kOrdered = "T:num|bool, i64?!^@18+ -> T";
  constexpr std::string_view kAttributes = "keepdims:int=1 axes:ints?@17- noop_with_empty_axes:int=0@18+";
  return {
      with_slack({"ReduceSum", "T:num, i64?!^@13+ -> T",
                  "keepdims:int=1 axes:ints?@12- noop_with_empty_axes:int=0@13+", reduce_shape, reduce_sum,
                  kRounds | kTrailing | kKeepsPoles, 1},
                 slack_of_reduction),
      with_slack({"ReduceMean", kSignature, kAttributes, mean_shape, reduce_mean,
                  kRounds | kTrailing | kKeepsPoles, 1},
                 slack_of_reduction),
      {"ReduceProd", kSignature, kAttributes, reduce_shape, reduce_product, kRounds | kTrailing, 1, nullptr,
       follow_product},
      {"ReduceMax", kOrdered, kAttributes, reduce_shape, reduce_max, kExtreme | kTrailing, 1},
      {"ReduceMin", kOrdered, kAttributes, reduce_shape, reduce_min, kExtreme | kTrailing, 1},
      composite("ReduceL1", kSignature, kAttributes, reduce_l1, 1, kTrailing),
      composite("ReduceL2", kSignature, kAttributes, reduce_l2, 1, kTrailing),
      composite("ReduceSumSquare", kSignature, kAttributes, reduce_sum_square, 1, kTrailing),
      {"ReduceLogSum", kSignature, kAttributes, logarithm_shape, nullptr, kTrailing, 1, reduce_log_sum},
      composite("GlobalLpPool", "T:float -> T", "p:int=2", global_lp_pool, 2),
      {"ReduceLogSumExp", kSignature, kAttributes, logarithm_shape, run_log_sum_exp, kTrailing, 1,
       reduce_log_sum_exp},
      composite(
          "GlobalAveragePool", "T:float -> T", "", [](Parts& parts) { global_pool(parts, "ReduceMean"); }, 1),
      composite(
          "GlobalMaxPool", "T:float -> T", "", [](Parts& parts) { global_pool(parts, "ReduceMax"); }, 1),
  };
}

}  // namespace passproof
