// Linear quantization to integers, and the products that work on it, defined by their parts.

#include "core/ops/families.h"
#include "core/ops/parts.h"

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
  expected[axis] = ceil_div(expected[axis], block);
  parts.op().require_same_dims(parts.dims(parameter), expected, "a scale or zero point and the blocks");
  return parts("Gather", {parameter, parts("Div", {parts.positions(data, axis), parts.list({block})})},
               {{"axis", axis}});
}

ValueId spread_operand(Parts& parts, int slot) {
  const OpCall& op = parts.op();
  return op.has(slot) ? spread(parts, parts.operand(slot), parts.operand(0), op.integer("axis"),
                               op.integer("block_size"))
                      : kNone;
}

DType chosen_dtype(const OpCall& op, std::string_view attribute, DType fallback) {
  return op.has(attribute) && op.integer(attribute) != 0 ? dtype_from_onnx(op.integer(attribute)) : fallback;
}

/// Rounds halves to even, adds the zero point, and saturates. A narrower float could not hold the bounds.
ValueId saturated(Parts& parts, ValueId steps, ValueId zero_point, DType target) {
  if (!is_integer(target)) throw Unsupported("quantization to {}", to_string(target));
  ValueId level = parts.cast(parts("Round", {steps}), DType::F64);
  if (zero_point != kNone) level = parts("Add", {level, parts.cast(zero_point, DType::F64)});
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
  same_shape(op);
}

void quantize(Parts& parts) {
  OpCall& op = parts.op();
  const DType precision = chosen_dtype(op, "precision", is_float(op.dtype(1)) ? op.dtype(1) : DType::F32);
  const ValueId steps = parts(
      "Div", {parts.cast(parts.operand(0), precision), parts.cast(spread_operand(parts, 1), precision)});
  parts.yield({saturated(parts, steps, spread_operand(parts, 2), op.result(0).type.dtype)});
}

void dequantize_shape(OpCall& op) {
  op.result(0).type.dtype = chosen_dtype(op, "output_dtype", op.dtype(1));
  same_shape(op);
}

void dequantize(Parts& parts) {
  const ValueId steps = centred(parts, parts.operand(0), spread_operand(parts, 2));
  parts.yield({parts.cast(parts("Mul", {steps, parts.cast(spread_operand(parts, 1), DType::F64)}),
                          parts.op().result(0).type.dtype)});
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

ValueId integer_product(Parts& parts, int a, int a_zero, int b, int b_zero) {
  return parts("MatMul", {centred(parts, parts.operand(a), per_row(parts, parts.operand(a_zero))),
                          centred(parts, parts.operand(b), parts.operand(b_zero))});
}

ValueId integer_convolution(Parts& parts, int data, int data_zero, int weights, int weight_zero,
                            ValueId bias) {
  const auto centred_operand = [&](int slot, int zero) {
    return centred(parts, parts.operand(slot),
                   parts.op().has(zero) ? spread(parts, parts.operand(zero), parts.operand(slot), 0) : kNone);
  };
  return parts("Conv",
               {centred_operand(data, data_zero), centred_operand(weights, weight_zero),
                bias == kNone ? kNone : parts.cast(bias, DType::F64)},
               parts.op().node().attributes);
}

/// The accumulator wraps at 32 bits.
ValueId accumulated(Parts& parts, ValueId total) {
  return parts.cast(parts.cast(total, DType::I64), DType::I32);
}

ValueId requantized(Parts& parts, ValueId total, ValueId left_scale, ValueId right_scale, DType target) {
  const auto wide = [&](ValueId value) { return parts.cast(value, DType::F64); };
  const ValueId factor = parts("Div", {parts("Mul", {left_scale, right_scale}), parts.operand(6)});
  return saturated(parts, parts("Mul", {total, wide(factor)}), parts.operand(7), target);
}

void matmul_integer(Parts& parts) { parts.yield({accumulated(parts, integer_product(parts, 0, 2, 1, 3))}); }
void conv_integer(Parts& parts) {
  parts.yield({accumulated(parts, integer_convolution(parts, 0, 2, 1, 3, kNone))});
}

void quantized_matmul(Parts& parts) {
  const ValueId total = integer_product(parts, 0, 2, 3, 5);
  const auto result_as = [&](DType target) {
    return requantized(parts, total, per_row(parts, parts.operand(1)), parts.operand(4), target);
  };
  const ValueId result = result_as(parts.op().dtype(7));
  if (parts.dtype(result) == DType::I8 && parts.fact(result).value) {
    const ValueId unbounded = result_as(DType::I32);
    if (parts.fact(unbounded).value.indices() != parts.fact(result).value.indices()) {
      throw Unsupported("an i8 result overflows, where ONNX's text saturates and its test data wraps");
    }
  }
  parts.yield({result});
}

void quantized_conv(Parts& parts) {
  const ValueId total = integer_convolution(parts, 0, 2, 3, 5, parts.operand(8));
  parts.yield({requantized(parts, total, parts.operand(1), spread(parts, parts.operand(4), total, 1),
                           parts.op().dtype(7))});
}

}  // namespace

OpList quantize_ops() {
  constexpr std::string_view kWindow =
      "auto_pad:string=NOTSET dilations:ints group:int=1 kernel_shape:ints pads:ints strides:ints";
  return {
      {"QuantizeLinear", "float|i32, float|i32, int? -> _",
       "axis:int=1@13+ saturate:int=1@19+ block_size:int=0@21+ output_dtype:int=0@21+ precision:int=0@23+",
       quantize_shape, nullptr, 0, 10, quantize},
      {"DequantizeLinear", "T:int, float, T? -> _",
       "axis:int=1@13+ block_size:int=0@21+ output_dtype:int=0@23+", dequantize_shape, nullptr, 0, 10,
       dequantize},
      composite("DynamicQuantizeLinear", "f32 -> u8, f32, u8", "", quantize_dynamically, 11),
      composite("MatMulInteger", "A:i8|u8, B:i8|u8, A?, B? -> i32", "", matmul_integer, 10),
      composite("ConvInteger", "A:i8|u8, B:i8|u8, A?, B? -> i32", kWindow, conv_integer, 10),
      composite("QLinearMatMul", "A:i8|u8, S:float, A, B:i8|u8, S, B, S, Y:i8|u8 -> Y", "", quantized_matmul,
                10),
      composite("QLinearConv", "A:i8|u8, f32, A, B:i8|u8, f32, B, f32, Y:i8|u8, i32? -> Y", kWindow,
                quantized_conv, 10),
  };
}

}  // namespace passproof
