// Linear quantization to integers, and the products that work on it, defined by their parts.

#include "core/prim/quantize.h"
#include "core/eval/parts.h"
#include "core/prim/families.h"
#include "core/prim/loops.h"

namespace passproof {
namespace {

bool is_single(const Parts& parts, ValueId value) {
  if (parts.rank(value) != 1) return parts.rank(value) == 0;
  const Dim size = parts.dims(value)[0];
  return !never_equal(size, 1) && fixed(size) == 1;
}

/// A scale or a zero point, made to broadcast: it is one number, one for each slice, or one for each block.
ValueId spread(Parts& parts, ValueId parameter, ValueId data, int64_t named_axis, int64_t block = 0) {
  if (block == 0 && is_single(parts, parameter)) return parts.reshape(parameter, {parts.list({})});
  const int axis = normalize_axis(named_axis, parts.rank(data));
  Dims expected = parts.dims(data);
  if (block == 0) {
    parts.op().require_same_dims(parts.dims(parameter), {expected[axis]},
                                 "a scale or zero point and the axis");
    return parts.unsqueeze(parameter, axes_between(1, parts.rank(data) - axis));
  }
  check(block > 0, "block_size cannot be negative");
  parts.op().contest(
      is_single(parts, parameter),
      "QuantizeLinear, DequantizeLinear: a list of one scale comes with a block_size"_contested);
  expected[axis] = ceil_div(expected[axis], block);
  parts.op().require_same_dims(parts.dims(parameter), expected, "a scale or zero point and the blocks");
  return parts("Gather", {parameter, parts("Div", {parts.positions(data, axis), parts.list({block})})},
               {{"axis", axis}});
}

ValueId spread_operand(Parts& parts, int slot) {
  OpCall& op = parts.op();
  if (slot == 2 && op.has(slot) &&
      !(is_single(parts, parts.operand(1)) && is_single(parts, parts.operand(2))))
    op.require_same_dims(op.dims(1), op.dims(2), "the scale and the zero point");
  return op.has(slot) ? spread(parts, parts.operand(slot), parts.operand(0), op.integer("axis"),
                               op.integer("block_size"))
                      : kNone;
}

DType chosen_dtype(const OpCall& op, std::string_view attribute, DType fallback) {
  return op.has(attribute) && op.integer(attribute) != 0 ? dtype_numbered(op.integer(attribute)) : fallback;
}

/// Rounds halves to even, adds the zero point, and saturates. A narrower float could not hold the bounds.
ValueId saturated(Parts& parts, ValueId steps, ValueId zero_point, DType target) {
  ValueId level = parts.cast(is_integer(target) ? parts("Round", {steps}) : steps, DType::F64);
  if (zero_point != kNone) level = parts("Add", {level, parts.cast(zero_point, DType::F64)});
  if (!is_integer(target))
    return parts("Cast", {level},
                 {{"to", static_cast<int64_t>(target)}, {"saturate", parts.op().integer("saturate")}});
  const auto bound = [&](Wide limit) { return parts.number(static_cast<double>(limit), level); };
  return parts.cast(parts("Clip", {level, bound(lowest_integer(target)), bound(highest_integer(target))}),
                    target);
}

/// In doubles, which hold the products of 8-bit integers, and their sums, exactly.
ValueId centred(Parts& parts, ValueId data, ValueId zero_point) {
  const ValueId wide = parts.cast(data, DType::F64);
  return zero_point == kNone ? wide : parts("Sub", {wide, parts.cast(zero_point, DType::F64)});
}

void quantize_shape(OpCall& op) {
  op.result(0).type.dtype = op.has(2) ? op.dtype(2) : chosen_dtype(op, "output_dtype", DType::U8);
  check(chosen_dtype(op, "output_dtype", op.result(0).type.dtype) == op.result(0).type.dtype,
        "output_dtype is not the zero point's type");
  check(is_narrow(op.result(0).type.dtype) || is_integer(op.result(0).type.dtype) ||
            !is_computable(op.result(0).type.dtype),
        "output_dtype must be an integer or a narrow float");
  same_shape(op);
}

void contest_a_zero_point(OpCall& op) {
  if (!op.has(2) || (!is_minifloat(op.dtype(2)) && op.dtype(2) != DType::I32)) return;
  const Tensor& zero = op.operand(2).value;
  if (!zero) op.may_fail();
  op.contest(zero && zero != Tensor(zero.dtype(), zero.shape()),
             "QuantizeLinear, DequantizeLinear: the zero point of i32 or of a float is not 0"_contested);
}

void quantize(Parts& parts) {
  OpCall& op = parts.op();
  contest_a_zero_point(op);
  const int64_t asked = op.integer("precision");
  op.leave_open(asked != 0 && asked != 1,
                "QuantizeLinear: precision asks for another type than f32"_contested);
  // It concerns only floats of 8 bits.
  op.note_read("saturate");
  const DType precision = chosen_dtype(
      op, "precision", is_float(op.dtype(1)) && !is_narrow(op.dtype(1)) ? op.dtype(1) : DType::F32);
  const ValueId steps = parts(
      "Div", {parts.cast(parts.operand(0), precision), parts.cast(spread_operand(parts, 1), precision)});
  parts.yield({saturated(parts, steps, spread_operand(parts, 2), op.result(0).type.dtype)});
}

void dequantize_shape(OpCall& op) {
  op.result(0).type.dtype = chosen_dtype(op, "output_dtype", op.dtype(1));
  same_shape(op);
}

// As runtimes do, this computes in f32, which holds the difference of two levels of up to 16 bits.
void dequantize(Parts& parts) {
  ValueId steps = parts.cast(parts.operand(0), DType::F32);
  contest_a_zero_point(parts.op());
  if (parts.op().has(2)) steps = parts("Sub", {steps, parts.cast(spread_operand(parts, 2), DType::F32)});
  const ValueId product = parts("Mul", {steps, parts.cast(spread_operand(parts, 1), DType::F32)});
  parts.yield({parts.cast(product, parts.op().result(0).type.dtype)});
}

/// The second meaning of quantizing or of dequantizing, in which codes are reals.
template <bool Quantizes>
void rescale(Parts& parts) {
  OpCall& op = parts.op();
  const int64_t axis = op.integer("axis");
  const int64_t block = op.integer("block_size");
  ValueId result = parts.operand(0);
  for (const int slot : Quantizes ? std::array{1, 2} : std::array{2, 1}) {
    const char* step = Quantizes ? (slot == 1 ? "Div" : "Add") : (slot == 1 ? "Mul" : "Sub");
    if (op.has(slot))
      result = parts(step, {result, spread(parts, parts.operand(slot), parts.operand(0), axis, block)});
  }
  parts.yield({parts("Identity", {result})});
}

// The range always includes 0, so that 0 is one of the levels.
void quantize_dynamically(Parts& parts) {
  const ValueId data = parts.operand(0);
  const ValueId zero = parts.number(0, data);
  const ValueId low = parts("Min", {parts("ReduceMin", {data}, {{"keepdims", 0}}), zero});
  const ValueId high = parts("Max", {parts("ReduceMax", {data}, {{"keepdims", 0}}), zero});
  // ONNX's text would divide by zero if all elements are 0. This is what onnxruntime does then.
  const ValueId step = parts("Div", {parts("Sub", {high, low}), parts.number(255, data)});
  const ValueId scale = parts("Where", {parts("Equal", {high, low}), parts.number(1, data), step});
  const ValueId zero_point = saturated(parts, parts("Neg", {parts("Div", {low, scale})}), kNone, DType::U8);
  parts.yield({saturated(parts, parts("Div", {data, scale}), zero_point, DType::U8), scale, zero_point});
}

/// A list of parameters for the left matrix has one for each row.
ValueId per_row(Parts& parts, ValueId parameter) {
  return parameter != kNone && parts.rank(parameter) == 1 && !is_single(parts, parameter)
             ? parts.unsqueeze(parameter, {1})
             : parameter;
}

/// The accumulator wraps at 32 bits.
ValueId accumulated(Parts& parts, ValueId total) {
  return parts.cast(parts.cast(total, DType::I64), DType::I32);
}

void matmul_integer(Parts& parts) {
  contest_quantized_product(parts, 0, 1, {2}, {3});
  const ValueId left = centred(parts, parts.operand(0), per_row(parts, parts.operand(2)));
  parts.yield(
      {accumulated(parts, parts("MatMul", {left, centred(parts, parts.operand(1), parts.operand(3))}))});
}

void conv_integer(Parts& parts) {
  for (const int slot : {2, 3}) {
    if (parts.op().has(slot)) contest_unless_single(parts, slot);
  }
  std::vector<ValueId> operands;
  for (const int slot : {0, 1}) {
    const ValueId zero =
        parts.op().has(slot + 2) ? spread(parts, parts.operand(slot + 2), parts.operand(slot), 0) : kNone;
    operands.push_back(centred(parts, parts.operand(slot), zero));
  }
  parts.yield({accumulated(parts, parts("Conv", operands, parts.op().handed_on()))});
}

void quantized_matmul(Parts& parts) {
  contest_quantized_product(parts, 0, 3, {1, 2, 6, 7}, {4, 5});
  contest_a_full_accumulator(parts.op(), -1, kNone);
  const ValueId left = dequantized(parts, 0, parts.op().rank(0) > 1 ? -2 : 0);
  parts.yield({quantized(parts, parts("MatMul", {left, dequantized(parts, 3, -1)}), 6)});
}

void quantized_conv(Parts& parts) {
  for (const int slot : {1, 2, 6, 7}) contest_unless_single(parts, slot);
  contest_a_full_accumulator(parts.op(), 0, 8);
  std::vector operands{dequantized(parts, 0), dequantized(parts, 3, 0)};
  if (parts.op().has(8))
    operands.push_back(dequantized_bias(parts, 8, parts("Mul", {parts.operand(1), parts.operand(4)})));
  parts.yield({quantized(parts, parts("Conv", operands, parts.op().handed_on()), 6)});
}

}  // namespace

void contest_unless_single(Parts& parts, int slot) {
  OpCall& op = parts.op();
  if (!op.has(slot)) return;
  const Contested& point =
      "Quantized operators: a scale or a zero point is not one number, where onnxruntime needs that"_contested;
  op.leave_open(op.rank(slot) > 1 || never_equal(product(op.dims(slot)), 1), point);
  op.contest_unequal(product(op.dims(slot)), 1, point);
}

void contest_quantized_product(Parts& parts, int left, int right, const std::vector<int>& singles,
                               const std::vector<int>& by_column) {
  OpCall& op = parts.op();
  op.require(op.rank(left) > 0 && op.rank(right) > 0, "an operand is a scalar");
  for (const int slot : singles) contest_unless_single(parts, slot);
  const Contested& point =
      "Quantized products: the weights' scale and zero point are neither both one number nor both one for each column of one matrix"_contested;
  std::optional<Dim> count;
  for (const int slot : by_column) {
    if (!op.has(slot)) continue;
    op.leave_open(op.rank(slot) > 1, point);
    if (op.rank(slot) == 1 && op.dims(slot)[0] != 1) {
      op.leave_open(op.rank(right) != 2 || never_equal(op.dims(slot)[0], op.dims(right).back()), point);
      op.contest_unequal(op.dims(slot)[0], op.dims(right).back(), point);
    }
    op.contest_unequal(product(op.dims(slot)), count.value_or(product(op.dims(slot))), point);
    count = product(op.dims(slot));
  }
}

void contest_a_full_accumulator(OpCall& op, int channel_axis, int bias_slot) {
  constexpr double kWidestStep = 255;
  const Tensor& weights = op.operand(3).value;
  const Tensor& zeros = op.has(5) ? op.operand(5).value : Tensor();
  const Tensor& bias = bias_slot != kNone && op.has(bias_slot) ? op.operand(bias_slot).value : Tensor();
  if (weights.size() == 0 || weights.rank() < 2 || !is_integer(weights.dtype())) return;
  const int axis = normalize_axis(channel_axis, weights.rank());
  const int64_t channels = weights.shape()[axis];
  std::vector<double> sums(channels);
  for (int64_t at = 0; at < bias.size(); ++at)
    sums[at % channels] = std::max(sums[at % channels], std::abs(bias.real(at)));
  if (bias.size() == 1) std::ranges::fill(sums, sums[0]);
  const int64_t depth = weights.size() / channels;
  if (std::ranges::max(sums) + static_cast<double>(depth) * kWidestStep * kWidestStep <= INT32_MAX) return;
  const int64_t stride = strides_of(weights.shape())[axis];
  for (int64_t at = 0; at < weights.size(); ++at) {
    const int64_t channel = at / stride % channels;
    sums[channel] += kWidestStep *
                     std::abs(weights.real(at) - (zeros.size() > 0 ? zeros.real(channel % zeros.size()) : 0));
  }
  op.contest(std::ranges::max(sums) > INT32_MAX,
             "Quantized products: with its bias, a sum may wrap at 32 bits"_contested);
}

ValueId dequantized(Parts& parts, int slot, int64_t axis) {
  const ValueId scale = parts.cast(parts.operand(slot + 1), DType::F32);
  if (parts.rank(scale) > 1) throw Unsupported("a scale for each row of each matrix");
  ValueId zero = parts.operand(slot + 2);
  if (is_single(parts, scale)) return parts("DequantizeLinear", {parts.operand(slot), scale, zero});
  if (zero != kNone && is_single(parts, zero)) zero = parts("Expand", {zero, parts.shape(scale, 0, 1)});
  return parts("DequantizeLinear", {parts.operand(slot), scale, zero}, {{"axis", axis}});
}

ValueId dequantized_bias(Parts& parts, int slot, ValueId scale) {
  return parts("DequantizeLinear", {parts.operand(slot), scale}, {{"axis", parts.op().rank(slot) - 1}});
}

ValueId quantized(Parts& parts, ValueId value, int scale_slot, DType unless_given) {
  const ValueId zero = parts.op().has(scale_slot + 1) ? parts.operand(scale_slot + 1)
                                                      : parts.constant(Tensor(unless_given, {}));
  return parts("QuantizeLinear", {value, parts.cast(parts.operand(scale_slot), DType::F32), zero});
}

OpList quantize_ops() {
  constexpr std::string_view kWindow =
      "auto_pad:string=NOTSET dilations:ints? group:int=1 kernel_shape:ints? pads:ints? strides:ints?";
  return {
      with_traits(kQuantizes, {"QuantizeLinear", "float|i32, float|i32|f8e8m0, int|narrow? -> _",
                               "axis:int=1@13+ saturate:int=1@19+ block_size:int=0@21+ "
                               "output_dtype:int=0@21+ precision:int=0@23+",
                               quantize_shape, nullptr, 0, 10, quantize}),
      with_traits(kDequantizes, {"DequantizeLinear", "T:int|narrow, float|f8e8m0, T? -> _",
                                 "axis:int=1@13+ block_size:int=0@21+ output_dtype:int=0@23+",
                                 dequantize_shape, nullptr, 0, 10, dequantize}),
      composite("QuantizeExactly", "f32, f32, f32? -> f32", "axis:int=1 block_size:int=0", rescale<true>, 1,
                kNative),
      composite("DequantizeExactly", "f32, f32?, f32? -> f32", "axis:int=1 block_size:int=0", rescale<false>,
                1, kNative | kKeepsPoles),
      composite("DynamicQuantizeLinear", "f32 -> u8, f32, u8", "", quantize_dynamically, 11),
      composite("MatMulInteger", "A:i8|u8, B:i8|u8, A?, B? -> i32", "", matmul_integer, 10, kNeedsElements),
      composite("ConvInteger", "A:i8|u8, B:i8|u8, A?, B? -> i32", kWindow, conv_integer, 10,
                kUnchecked | kNeedsElements),
      composite("QLinearMatMul", "A:i8|u8|narrow, S:float, A, B:i8|u8|narrow, S, B, S, Y:i8|u8|narrow -> Y",
                "", quantized_matmul, 10, kFused | kNeedsElements),
      composite("QLinearConv", "A:i8|u8, f32, A, B:i8|u8, f32, B, f32, Y:i8|u8, i32? -> Y", kWindow,
                quantized_conv, 10, kFused | kUnchecked | kNeedsElements),
  };
}

}  // namespace passproof
