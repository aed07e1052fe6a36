// onnxruntime's operators on quantized tensors. Most dequantize, apply one of ONNX's, and quantize again.
#include <algorithm>

#include "core/prim/quantize.h"
#include "dialects/onnxruntime/ops/vendor.h"

namespace passproof {
namespace {

/// Each of these operands is a scale, which its zero point follows.
void require_plain_levels(Parts& parts, const std::vector<int>& scales) {
  OpCall& op = parts.op();
  // For these, onnxruntime's shape inference asks for more than its kernels do.
  const bool is_strict = op.node().op.ends_with("Add") || op.node().op.ends_with("Mul") ||
                         op.node().op.ends_with("Mean") || op.node().op == "QLinearAveragePool";
  for (const int scale : scales) {
    for (const int slot : {scale, scale + 1}) {
      contest_unless_single(parts, slot);
      op.require(!is_strict || (op.has(slot) && op.rank(slot) == 0),
                 "each scale and zero point must be given, as a scalar");
    }
    const Tensor& step = op.operand(scale).value;
    if (!step && op.node().op.ends_with("Softmax")) op.may_fail();
    op.require(step.size() != 1 || step.real(0) > 0, "a scale is not positive");
  }
}

/// Dequantizes the first operand, applies `op`, and quantizes the result.
void around(Parts& parts, std::string_view op, std::vector<ValueId> others, Attributes attributes) {
  require_plain_levels(parts, {1, 3});
  const bool is_moved = parts.op().has("channels_last") && parts.op().flag("channels_last");
  const ValueId data = dequantized(parts, 0);
  others.insert(others.begin(), is_moved ? channels_first(parts, data) : data);
  const ValueId result = parts(op, std::move(others), std::move(attributes));
  parts.yield({quantized(parts, is_moved ? channels_last(parts, result) : result, 3, parts.op().dtype(0))});
}

/// QLinearSigmoid stands for Sigmoid, and so on.
std::string_view plain_name(const Parts& parts) {
  return std::string_view(parts.op().node().op).substr(std::string_view("QLinear").size());
}

void quantized_unary(Parts& parts) {
  OpCall& op = parts.op();
  if (plain_name(parts).ends_with("AveragePool")) {
    // Where a window covers the image, it multiplies each sum by one number, of limited range.
    const bool is_known = op.operand(1).value.size() == 1 && op.operand(3).value.size() == 1;
    if (!is_known) op.may_fail();
    op.require(!is_known || op.in(1).real(0) < 256 * op.in(3).real(0), "the scales are too far apart");
  }
  if (plain_name(parts) == "AveragePool")
    op.contest(
        op.flag("ceil_mode") && op.flag("count_include_pad"),
        "AveragePool in blocks, QLinearAveragePool: it counts the pads, and a window may pass them"_contested);
  around(parts, plain_name(parts), {}, parts.op().handed_on("channels_last"));
}

void quantized_mean(Parts& parts) {
  around(parts, "ReduceMean", {parts.list(parts.op().ints("axes"))},
         {{"keepdims", parts.op().integer("keepdims")}});
}

void quantized_softmax(Parts& parts) {
  const OpCall& op = parts.op();
  if (op.integer("opset") < 13 && normalize_axis(op.integer("axis"), op.rank(0)) != op.rank(0) - 1)
    throw Unsupported("a Softmax over several axes");
  around(parts, "Softmax", {}, {{"axis", op.integer("axis")}});
}

void quantized_binary(Parts& parts) {
  require_plain_levels(parts, {1, 4, 6});
  parts.yield({quantized(parts, parts(plain_name(parts), {dequantized(parts, 0), dequantized(parts, 3)}), 6,
                         parts.op().dtype(0))});
}

void quantized_where(Parts& parts) {
  require_plain_levels(parts, {2, 5, 7});
  for (const int slot : {2, 3, 5, 6, 7, 8})
    parts.op().contest(
        !parts.op().operand(slot).value,
        "QLinearWhere: a scale or a zero point is no constant, on which onnxruntime may die"_contested);
  for (const int slot : {1, 4})
    parts.op().contest(parts.op().dims(slot) != parts.op().dims(0),
                       "QLinearWhere: it broadcasts, on which onnxruntime may die"_contested);
  parts.yield({quantized(
      parts, parts("Where", {parts.operand(0), dequantized(parts, 1), dequantized(parts, 4)}), 7)});
}

void quantized_concat(Parts& parts) {
  check(parts.op().operand_count() % 3 == 2, "each tensor needs a scale and a zero point");
  std::vector<ValueId> pieces;
  require_plain_levels(parts, {0});
  for (int slot = 2; slot < parts.op().operand_count(); slot += 3) {
    require_plain_levels(parts, {slot + 1});
    pieces.push_back(dequantized(parts, slot));
  }
  parts.yield({quantized(parts, parts("Concat", std::move(pieces), parts.op().handed_on()), 0)});
}

void quantized_conv_by_pixel(Parts& parts) {
  const OpCall& op = parts.op();
  std::vector<ValueId> operands(op.operand_count());
  for (int slot = 0; slot < op.operand_count(); ++slot) operands[slot] = parts.operand(slot);
  if (op.flag("channels_last")) operands[0] = channels_first(parts, operands[0]);
  const ValueId result = parts("QLinearConv", std::move(operands), op.handed_on("channels_last"));
  parts.yield({op.flag("channels_last") ? channels_last(parts, result) : result});
}

void quantized_gemm(Parts& parts) {
  OpCall& op = parts.op();
  op.dims(0, 2);
  for (const int slot : {1, 2, 7, 8}) contest_unless_single(parts, slot);
  op.require_same_dims(op.dims(4), op.dims(5), "the weights' scale and zero point");
  contest_a_full_accumulator(op, op.flag("transB") ? 0 : 1, 6);
  std::vector operands{dequantized(parts, 0), dequantized(parts, 3, op.flag("transB") ? 0 : 1)};
  if (op.has(6))
    operands.push_back(dequantized_bias(parts, 6, parts("Mul", {parts.operand(1), parts.operand(4)})));
  Attributes attributes = op.handed_on();
  if (op.real("alpha") != 1) attributes["beta"] = static_cast<float>(op.real("alpha"));
  op.require(op.has(7) == op.has(8), "the result's scale and zero point come together");
  const ValueId result = parts("Gemm", std::move(operands), std::move(attributes));
  parts.yield({op.has(7) ? quantized(parts, result, 7, op.dtype(0)) : result});
}

/// The operands are those of MatMulInteger.
void yield_scaled_product(Parts& parts, std::vector<ValueId> operands, ValueId left_scale,
                          ValueId right_scale, int bias_slot) {
  OpCall& op = parts.op();
  op.require(op.rank(1) >= 2, "the weights are no matrix");
  if (op.has(bias_slot))
    op.require_same_dims(op.dims(bias_slot), {op.dims(1).back()}, "the bias and the columns");
  // The sum of products would overflow in 16 bits.
  const ValueId product = parts.cast(parts("MatMulInteger", std::move(operands)), DType::F32);
  const ValueId scale =
      parts("Mul", {parts.cast(left_scale, DType::F32), parts.cast(right_scale, DType::F32)});
  const ValueId result = parts.cast(parts("Mul", {product, scale}), parts.dtype(right_scale));
  parts.yield({parts.op().has(bias_slot) ? parts("Add", {result, parts.operand(bias_slot)}) : result});
}

void matmul_integer_to_float(Parts& parts) {
  contest_quantized_product(parts, 0, 1, {2, 4}, {3, 5});
  yield_scaled_product(parts, {parts.operand(0), parts.operand(1), parts.operand(4), parts.operand(5)},
                       parts.operand(2), parts.operand(3), 6);
}

void dynamic_quantize_matmul(Parts& parts) {
  contest_quantized_product(parts, 0, 1, {}, {2, 3});
  const std::vector<ValueId> left = parts.several("DynamicQuantizeLinear", {parts.operand(0)}, 3);
  yield_scaled_product(parts, {left[0], parts.operand(1), left[2], parts.operand(3)}, left[1],
                       parts.operand(2), 4);
}

/// What is left of the data once each block of its last axis has been rounded to 8 bits.
ValueId rounded_by_block(Parts& parts, ValueId data, int64_t depth, int64_t block) {
  const int64_t blocks = (depth + block - 1) / block;
  const ValueId rows = parts.shape(data, 0, -1);
  const ValueId padded =
      parts("Pad", {data, parts.list({0, blocks * block - depth}), kNone, parts.list({-1})});
  const ValueId grouped = parts.reshape(padded, {rows, parts.list({blocks, block})});
  const ValueId step =
      parts("Div", {parts.reduce("ReduceMax", parts("Abs", {grouped}), {-1}), parts.number(127, data)});
  const ValueId rounded = parts("Mul", {parts("Round", {parts("Div", {grouped, step})}), step});
  const ValueId kept = parts("Where", {parts("Greater", {step, parts.number(0, data)}), rounded, grouped});
  return parts.slice(parts.reshape(kept, {rows, parts.list({blocks * block})}), -1, 0, depth);
}

void matmul_few_bits(Parts& parts) {
  enum Operand : uint8_t { kData, kCodes, kScales, kZeros, kGroups, kBias };
  OpCall& op = parts.op();
  const auto [depth, width, bits, block] =
      std::array{op.integer("K"), op.integer("N"), op.integer("bits"), op.integer("block_size")};
  check(depth >= 1 && width >= 1 && std::max({depth, width, block}) <= kLargestDim &&
            (bits == 2 || bits == 4 || bits == 8) && block >= 16 && (block & (block - 1)) == 0,
        "K, N, bits or block_size is out of range");
  if (op.has(kGroups) || op.flag("weight_prepacked") || (op.has(kZeros) && op.dtype(kZeros) != DType::U8))
    throw Unsupported("group indices, prepacked weights, or zero points that are floats");
  const int64_t blocks = (depth + block - 1) / block;
  op.require_same_dims(op.dims(kCodes), {width, blocks, block * bits / 8},
                       "the codes and K, N, bits and block_size");
  for (const int slot : {kScales, kZeros})
    op.require(!op.has(slot) || op.rank(slot) == 1 || op.dims(slot, 2)[0] == width,
               "scales and zero points are a list, or have N rows");
  const Contested& point =
      "MatMulNBits: onnxruntime's kernels for this form refuse a bias, or go wrong on weights that are no constants"_contested;
  const bool are_constant =
      op.operand(kCodes).value && op.operand(kScales).value && (!op.has(kZeros) || op.operand(kZeros).value);
  op.contest(op.has(kBias) && bits != 4, point);
  op.contest(bits == 8 && op.dtype(kData) == DType::F16,
             "MatMulNBits: with codes of 8 bits, onnxruntime may round data of f16 to 8 bits too"_contested);
  if (op.integer("accuracy_level") == 4 && !are_constant) op.contest(true, point);
  const auto unpacked = [&, width = width, bits = bits](int slot, int64_t count) {
    return parts("Unpack",
                 {parts.reshape(parts.operand(slot), {parts.list({width, -1})}), parts.integer(count)},
                 {{"bits", bits}});
  };
  const ValueId scales = parts.reshape(parts.operand(kScales), {parts.list({width, blocks})});
  const ValueId zeros = op.has(kZeros) ? unpacked(kZeros, blocks)
                                       : parts("ConstantOfShape", {parts.list({width, blocks})},
                                               {{"value", Tensor::scalar(DType::U8, 1 << (bits - 1))}});
  const ValueId weights =
      parts("DequantizeLinear", {parts.slice(unpacked(kCodes, blocks * block), 1, 0, depth), scales, zeros},
            {{"block_size", block}});
  constexpr int kEightBitLevel = 4;
  const ValueId data = op.integer("accuracy_level") == kEightBitLevel
                           ? rounded_by_block(parts, parts.operand(kData), depth, block)
                           : parts.operand(kData);
  op.require(op.rank(kData) >= 1, "the data is a scalar");
  op.require_equal(op.dims(kData).back(), depth, "the data's last dimension and K");
  const ValueId product = parts("MatMul", {data, parts.transpose(weights, {1, 0})});
  if (op.has(kBias)) op.require_same_dims(op.dims(kBias), {width}, "the bias and N");
  op.contest(op.has(kBias) && !op.dims(kBias)[0].is_constant(),
             "MatMulNBits: the length of the bias is symbolic, which onnxruntime does not load"_contested);
  parts.yield({op.has(kBias) ? parts("Add", {product, parts.operand(kBias)}) : product});
}

void gather_few_bits(Parts& parts) {
  OpCall& op = parts.op();
  const auto [bits, block] = std::array{op.integer("bits"), op.integer("block_size")};
  const bool is_packed = op.dtype(0) == DType::U8;
  const bool has_such_bits = bits == 4 || (is_packed && (bits == 2 || bits == 8));
  if (is_float(op.dtype(0)) || op.rank(0) != 2 || op.integer("gather_axis") != 0 ||
      op.integer("quantize_axis") != 1 || !has_such_bits || block < 16 || block > kLargestDim ||
      (block & (block - 1)) != 0)
    throw Unsupported("anything but the rows of a matrix of integer codes, in blocks of 16 or more");
  op.contest(
      op.has(3) && !(op.operand(2).type.static_shape() && op.operand(3).type.static_shape()),
      "GatherBlockQuantized: the shape of the scales or the zero points is symbolic, which onnxruntime may not load"_contested);
  const int64_t width = fixed(op.dims(0)[1]) * (is_packed ? 8 / bits : 1);
  const int64_t blocks = (width + block - 1) / block;
  op.require_same_dims(op.dims(2), {op.dims(0)[0], blocks}, "the scales and the blocks");
  if (op.has(3))
    op.require_same_dims(op.dims(3), {op.dims(0)[0], is_packed ? (blocks * bits + 7) / 8 : blocks},
                         "the zero points and the blocks");
  const auto codes = [&, bits = bits](int slot, int64_t count) {
    return is_packed ? parts("Unpack", {parts.operand(slot), parts.integer(count)}, {{"bits", bits}})
                     : parts.operand(slot);
  };
  const ValueId zeros = op.has(3)   ? codes(3, blocks)
                        : is_packed ? parts("ConstantOfShape", {parts.shape(parts.operand(2), 0, 2)},
                                            {{"value", Tensor::scalar(DType::U8, 1 << (bits - 1))}})
                                    : kNone;
  const ValueId table =
      parts("DequantizeLinear", {codes(0, width), parts.operand(2), zeros}, {{"block_size", block}});
  parts.yield({parts("Gather", {table, parts.operand(1)})});
}

void as_in_onnx(Parts& parts) {
  parts.yield({parts(parts.op().node().op, {parts.operand(0), parts.operand(1), parts.operand(2)},
                     parts.op().handed_on())});
}

}  // namespace

OpList onnxruntime_quantized_ops() {
  constexpr std::string_view kUnary = "T:i8|u8, f32, T?, f32, T? -> T";
  constexpr std::string_view kBinary = "T:i8|u8, f32, T?, T, f32, T?, f32, T? -> T";
  OpList ops{
      vendor_op("QuantizeLinear", "T:float, T, int|narrow? -> _", "axis:int?", as_in_onnx,
                kFused | kQuantizes),
      vendor_op("DequantizeLinear", "Q:int|narrow, T:float, Q? -> T", "axis:int?", as_in_onnx,
                kFused | kDequantizes),
      vendor_op("QLinearAdd", kBinary, "", quantized_binary),
      vendor_op("QLinearMul", kBinary, "", quantized_binary),
      vendor_op("QLinearSigmoid", kUnary, "", quantized_unary),
      vendor_op("QLinearLeakyRelu", kUnary, "alpha:float=0.01", quantized_unary),
      vendor_op("QLinearGlobalAveragePool", kUnary, "channels_last:int=0", quantized_unary),
      vendor_op("QLinearAveragePool", kUnary,
                "auto_pad:string=NOTSET ceil_mode:int=0 channels_last:int=0 count_include_pad:int=0 "
                "kernel_shape:ints pads:ints? strides:ints?",
                quantized_unary),
      vendor_op("QLinearReduceMean", kUnary, "axes:ints keepdims:int", quantized_mean),
      vendor_op("QLinearSoftmax", kUnary, "axis:int=-1 opset:int", quantized_softmax),
      vendor_op("QLinearWhere", "bool, T:i8|u8, f32, T, T, f32, T, f32, T -> T", "", quantized_where),
      vendor_op("QLinearConcat", "f32, T:i8|u8, i8|u8|f32* -> T", "axis:int", quantized_concat),
      vendor_op("QLinearConv", "A:i8|u8, f32, A, B:i8|u8, f32, B, f32, Y:i8|u8, i32? -> Y",
                "auto_pad:string=NOTSET channels_last:int=0 dilations:ints? group:int=1 kernel_shape:ints? "
                "pads:ints? strides:ints?",
                quantized_conv_by_pixel),
      vendor_op("QGemm", "A:i8|u8, f32, A, B:i8|u8, f32, B, i32?, f32?, i8|u8? -> _",
                "alpha:float=1 transA:int=0 transB:int=0", quantized_gemm),
      vendor_op("MatMulIntegerToFloat", "A:i8|u8, B:i8|u8, T:float, T, A?, B?, T? -> T", "",
                matmul_integer_to_float),
      vendor_op("DynamicQuantizeMatMul", "f32, B:i8|u8, f32, B?, f32? -> f32", "", dynamic_quantize_matmul),
      vendor_op("GatherBlockQuantized", "Q:u8|narrow, index, T:float, Q? -> T",
                "bits:int=4 block_size:int=128 gather_axis:int=0 quantize_axis:int=1", gather_few_bits),
      vendor_op("MatMulNBits", "T:float, u8, T, u8|float?, i32?, T? -> T",
                "K:int N:int accuracy_level:int=0 bits:int=4 block_size:int weight_prepacked:int=0",
                matmul_few_bits),
  };
  ops.back().rounding_switch = "accuracy_level";
  for (OpDef& def : ops) def.traits |= def.parts == as_in_onnx ? 0 : kNeedsElements;
  return ops;
}

}  // namespace passproof
