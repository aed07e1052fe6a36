// Normalizations, defined by their parts.

#include "core/eval/parts.h"
#include "core/prim/families.h"
#include "core/prim/loops.h"

namespace passproof {
namespace {

struct Moments {
  ValueId mean;
  ValueId centred;
  ValueId variance;
};

Moments moments(Parts& parts, ValueId data, const Ints& axes) {
  const ValueId mean = parts.reduce("ReduceMean", data, axes);
  const ValueId centred = parts("Sub", {data, mean});
  return {mean, centred, parts.reduce("ReduceMean", parts("Mul", {centred, centred}), axes)};
}

ValueId deviation(Parts& parts, ValueId variance) {
  parts.op().contest(parts.op().real("epsilon") < 0, "Normalizations: epsilon is negative"_contested);
  return parts("Sqrt", {parts("Add", {variance, parts.number(parts.op().real("epsilon"), variance)})});
}

ValueId standardized(Parts& parts, ValueId data, const Ints& axes) {
  const Moments of = moments(parts, data, axes);
  return parts("Div", {of.centred, deviation(parts, of.variance)});
}

/// The data in the type that statistics are computed in. That is never narrower than the data's own.
ValueId stashed(Parts& parts) {
  const ValueId data = parts.operand(0);
  const int64_t number = parts.op().integer("stash_type");
  parts.op().leave_open(
      number != 1 && number != 10 && number != 11 && number != 16,
      "Normalizations: stash_type is no float type, which onnxruntime does not look at"_contested);
  const DType stash = dtype_numbered(number);
  return byte_width(stash) > byte_width(parts.dtype(data)) ? parts.cast(data, stash) : data;
}

/// An operand with one entry for each channel of `data`, shaped to broadcast against it.
ValueId per_channel(Parts& parts, int slot, ValueId data) {
  OpCall& op = parts.op();
  const Dims dims = parts.dims(data);
  op.require_equal(op.dims(slot, 1)[0], dims.size() > 1 ? dims[1] : 1, "a parameter's size and the channels");
  return parts.unsqueeze(parts.cast(parts.operand(slot), parts.dtype(data)),
                         axes_between(1, std::ssize(dims) - 1));
}

ValueId scaled_per_channel(Parts& parts, ValueId data) {
  return parts("Add", {parts("Mul", {data, per_channel(parts, 1, data)}), per_channel(parts, 2, data)});
}

void batch_normalization(Parts& parts) {
  OpCall& op = parts.op();
  const ValueId data = parts.operand(0);
  op.require(op.rank(0) >= 1, "the data is a scalar");
  op.leave_open((op.opset() < 14 && op.result_count() > 1) || (op.has("spatial") && !op.flag("spatial")),
                "BatchNormalization: it trains before opset 14, or has spatial=0"_contested);
  const bool training = op.flag("training_mode");
  check(!training || op.result_count() == 3, "it needs 3 results when it trains");
  // Only training has a use for it.
  op.note_read("momentum");
  Moments batch{per_channel(parts, 3, data), kNone, per_channel(parts, 4, data)};
  if (training) {
    Ints axes = axes_between(2, op.rank(0));
    axes.push_back(0);
    batch = moments(parts, data, axes);
  } else {
    batch.centred = parts("Sub", {data, batch.mean});
  }
  const ValueId factor = parts("Div", {per_channel(parts, 1, data), deviation(parts, batch.variance)});
  const ValueId result = parts("Add", {parts("Mul", {batch.centred, factor}), per_channel(parts, 2, data)});
  if (!training) return parts.yield({result});

  const auto running = [&](ValueId stored, ValueId current) {
    const ValueId fresh =
        parts.cast(parts.reshape(current, {parts.shape(stored, 0, 1)}), parts.dtype(stored));
    return parts("Add", {parts("Mul", {stored, parts.number(op.real("momentum"), stored)}),
                         parts("Mul", {fresh, parts.number(1 - op.real("momentum"), stored)})});
  };
  parts.yield({result, running(parts.operand(3), batch.mean), running(parts.operand(4), batch.variance)});
}

void instance_normalization(Parts& parts) {
  const int rank = parts.op().rank(0);
  OpCall::require(rank >= 3, "the data needs a batch, a channel and a spatial axis");
  parts.yield({scaled_per_channel(parts, standardized(parts, parts.operand(0), axes_between(2, rank)))});
}

// Before opset 21, the scale and the bias have one entry for each group, not for each channel.
void group_normalization(Parts& parts) {
  OpCall& op = parts.op();
  const ValueId data = parts.operand(0);
  const int rank = op.rank(0);
  const int64_t groups = op.integer("num_groups");
  check(groups >= 1, "num_groups must be at least 1");
  op.require(rank >= 2, "the data needs a batch and a channel axis");
  op.contest(
      byte_width(op.dtype(0)) > 2 && (op.integer("stash_type") == 10 || op.integer("stash_type") == 16),
      "GroupNormalization: stash_type is narrower than the data"_contested);
  const ValueId size = parts("Div", {parts.shape(data, 1, 2), parts.list({groups})});
  const ValueId grouped = parts.reshape(
      stashed(parts), {parts.shape(data, 0, 1), parts.list({groups}), size, parts.shape(data, 2, rank)});
  ValueId result = parts.cast(standardized(parts, grouped, axes_between(2, rank + 1)), parts.dtype(data));
  if (op.opset() < 21) result = scaled_per_channel(parts, result);
  result = parts.reshape(result, {parts.shape(data, 0, rank)});
  parts.yield({op.opset() < 21 ? result : scaled_per_channel(parts, result)});
}

Ints trailing_axes(OpCall& op) {
  op.contest_if_empty(
      2, "LayerNormalization: the bias has no elements, and onnxruntime takes it for none"_contested);
  for (int slot = 1; slot < op.operand_count(); ++slot) {
    if (op.has(slot)) op.require_stretches(op.dims(slot), op.dims(0), slot == 1 ? "the scale" : "the bias");
  }
  const Ints axes = axes_between(normalize_axis(op.integer("axis"), op.rank(0)), op.rank(0));
  for (const int64_t axis : axes) op.require_at_least(op.dims(0)[axis], 1, "a normalized dimension");
  return axes;
}

void layer_normalization(Parts& parts) {
  OpCall& op = parts.op();
  const Ints axes = trailing_axes(op);
  const Moments of = moments(parts, stashed(parts), axes);
  const ValueId spread = deviation(parts, of.variance);
  ValueId result =
      parts("Mul", {parts.cast(parts("Div", {of.centred, spread}), op.dtype(0)), parts.operand(1)});
  if (op.has(2)) result = parts("Add", {result, parts.operand(2)});
  op.contest(op.integer("stash_type") == static_cast<int64_t>(DType::F64),
             "LayerNormalization: stash_type is f64, which its other results cannot be"_contested);
  if (op.result_count() == 1) return parts.yield({result});
  const DType stash = dtype_numbered(op.integer("stash_type"));
  parts.yield({result, parts.cast(of.mean, stash), parts.cast(parts("Reciprocal", {spread}), stash)});
}

void rms_normalization(Parts& parts) {
  const Ints axes = trailing_axes(parts.op());
  const ValueId data = stashed(parts);
  const ValueId spread = deviation(parts, parts.reduce("ReduceMean", parts("Mul", {data, data}), axes));
  const ValueId scale = parts.operand(1);
  parts.op().contest(parts.dtype(scale) != parts.op().dtype(0),
                     "RMSNormalization: the scale has another type than the data"_contested);
  parts.yield({parts("Mul", {parts.cast(parts("Div", {data, spread}), parts.dtype(scale)), scale})});
}

void mean_variance_normalization(Parts& parts) {
  const OpCall& op = parts.op();
  const Ints axes = op.ints("axes", {0, 2, 3});
  op.contest(axes.empty() || op.dtype(0) != DType::F32,
             "MeanVarianceNormalization: it names no axes, or is not of f32"_contested);
  const Moments of = moments(parts, parts.operand(0), axes.empty() ? axes_between(0, op.rank(0)) : axes);
  const Tensor& variance = parts.fact(of.variance).value;
  bool is_flat = false;
  for (int64_t at = 0; at < variance.size(); ++at)
    is_flat = is_flat || variance.real(at) < 1e-3 * peak(op.in(0)) * peak(op.in(0)) || variance.real(at) == 0;
  op.contest(
      is_flat,
      "MeanVarianceNormalization: the variance is so small that runtimes lose it, and may give NaN"_contested);
  const ValueId spread =
      parts("Add", {parts("Sqrt", {of.variance}), parts.number(op.real("epsilon"), of.variance)});
  parts.yield({parts("Div", {of.centred, spread})});
}

void lp_normalization(Parts& parts) {
  const OpCall& op = parts.op();
  check(op.integer("p") == 1 || op.integer("p") == 2, "p must be 1 or 2");
  const ValueId data = parts.operand(0);
  const ValueId norm =
      parts.reduce(op.integer("p") == 1 ? "ReduceL1" : "ReduceL2", data, {op.integer("axis")});
  const ValueId zero = parts.number(0, data);
  parts.yield({parts("Where", {parts("Equal", {norm, zero}), zero, parts("Div", {data, norm})})});
}

void lrn_shape(OpCall& op) {
  check(op.integer("size") >= 1, "size must be at least 1");
  same_shape(op);
  op.require(op.rank(0) >= 2, "the data needs a batch and a channel axis");
  op.contest(op.rank(0) != 4 || op.integer("size") % 2 == 0 ||
                 !(op.real("alpha") > 0 && op.real("beta") > 0 && op.real("bias") > 0),
             "LRN: onnxruntime needs rank 4, an odd size, and a positive alpha, beta and bias"_contested);
}

void local_response_normalization(OpCall& op) {
  const Tensor& data = op.in(0);
  const Rows rows(data.shape(), 1);
  const int64_t size = op.integer("size");
  const double factor = op.real("alpha") / static_cast<double>(size);
  const double bias = op.real("bias");
  const double beta = op.real("beta");
  op.spend(data.size(), std::min(size, rows.length));
  std::vector<double> row(data.size() == 0 ? 0 : rows.length);
  for (int64_t r = 0; r < rows.count() && !row.empty(); ++r) {
    data.load(rows.offset(r, 0), rows.inner, rows.length, row.data());
    for (int64_t c = 0; c < rows.length; ++c) {
      double squares = 0;
      for (int64_t i = std::max<int64_t>(c - (size - 1) / 2, 0); i <= std::min(c + size / 2, rows.length - 1);
           ++i) {
        squares += row[i] * row[i];
      }
      op.out().set(rows.offset(r, c), row[c] / std::pow(bias + factor * squares, beta));
    }
  }
}

}  // namespace

OpList normalization_ops() {
  return {
      changed_in(14,
                 composite("BatchNormalization", "T:float, S:float, S, U:float, U -> T, U?, U?, U?, U?",
                           "epsilon:float=1e-5 momentum:float=0.9 spatial:int=1@8- training_mode:int=0@14+",
                           batch_normalization, 7)),
      composite("InstanceNormalization", "T:float, T, T -> T", "epsilon:float=1e-5", instance_normalization,
                6, kNeedsElements),
      changed_in(21, composite("GroupNormalization", "T:float, T, T -> T",
                               "epsilon:float=1e-5 num_groups:int stash_type:int=1@21+", group_normalization,
                               18, kUnchecked | kNeedsElements)),
      composite("LayerNormalization", "T:float, T, T? -> T, _?, _?",
                "axis:int=-1 epsilon:float=1e-5 stash_type:int=1", layer_normalization, 17,
                kTrailing | kAnyAttribute),
      composite("RMSNormalization", "float, V:float -> V", "axis:int=-1 epsilon:float=1e-5 stash_type:int=1",
                rms_normalization, 23, kTrailing | kAnyAttribute),
      composite("MeanVarianceNormalization", "T:float -> T", "axes:ints? epsilon:float=1e-9@29+",
                mean_variance_normalization, 9, kUnchecked),
      composite("LpNormalization", "T:float -> T", "axis:int=-1 p:int=2", lp_normalization, 1, kTrailing),
      {"LRN", "T:float -> T", "alpha:float=1e-4 beta:float=0.75 bias:float=1 size:int", lrn_shape,
       local_response_normalization, kRounds, 1},
  };
}

}  // namespace passproof
