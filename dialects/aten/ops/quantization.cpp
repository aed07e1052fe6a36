// The quantizers that PT2E puts into a program, and the product of floats of 8 bits.
#include <cmath>

#include "dialects/aten/ops/call.h"

namespace passproof::aten {
namespace {

const Contested& kOddQuantizer =
    "aten, quantizers: the scale is not positive, or a type, a zero point or a bound is not one that an observer gives"_contested;

/// A scale in f32 or a zero point as a code: one number, or a list with one for each channel.
ValueId setting(Call& call, const std::string& name, DType type) {
  const bool is_by_channel = call.has("axis");
  const ValueId given = call.tensor(is_by_channel ? name + "s" : name);
  const Tensor known = call->fact(given).value;
  bool is_odd =
      is_float(call.dtype(given)) != is_float(type) || call.dtype(given) == DType::Bool ||
      (is_by_channel ? call.rank(given) != 1 ||
                           call.dims(given)[0] !=
                               call.dims(call.tensor("input")).at(call.axis("axis", call.tensor("input")))
                     : product(call.dims(given)) != 1) ||
      (!known && !is_float(type) && call.dtype(given) != type);
  for (int64_t at = 0; at < known.size(); ++at) {
    const double value = known.real(at);
    is_odd = is_odd || (is_float(type) ? !(value > 1e-30 && value < 1e30)
                                       : value < static_cast<double>(lowest_integer(type)) ||
                                             value > static_cast<double>(highest_integer(type)));
  }
  call.op().leave_open(is_odd, kOddQuantizer);
  if (known) return call->constant(known.converted(type).reshaped(is_by_channel ? known.shape() : Shape{}));
  // PyTorch divides by it in Python.
  if (!is_by_channel && is_float(call.dtype(call.tensor("input")))) call.op().may_fail();
  return call.cast(is_by_channel ? given : call.reshape(given, {call.list({})}), type);
}

DType type_of_codes(Call& call) {
  const DType type = call.dtype_or(DType::Unknown);
  const int64_t least = call.integer("quant_min");
  const int64_t most = call.integer("quant_max");
  call.op().leave_open(!is_integer(type) || byte_width(type) > 4 ||
                           (is_unsigned(type) && type != DType::U8) || least < lowest_integer(type) ||
                           most > highest_integer(type) || least > most ||
                           (call.has("axis") && call.rank(call.tensor("input")) == 0),
                       kOddQuantizer);
  return type;
}

Attributes axis_of(Call& call) {
  return call.has("axis") ? Attributes{{"axis", call.axis("axis", call.tensor("input"))}} : Attributes{};
}

Results quantize(Call& call) {
  const DType type = type_of_codes(call);
  const ValueId x = call.tensor("input");
  call.op().leave_open(!is_float(call.dtype(x)) || call.dtype(x) == DType::F64 || type == DType::I32,
                       kOddQuantizer);
  const ValueId codes =
      call("QuantizeLinear",
           {call.cast(x, DType::F32), setting(call, "scale", DType::F32), setting(call, "zero_point", type)},
           axis_of(call));
  if (call.integer("quant_min") == lowest_integer(type) && call.integer("quant_max") == highest_integer(type))
    return codes;
  const auto bound = [&](std::string_view name) {
    return call.cast(call->integer(call.integer(name)), type);
  };
  return call("Clip", {codes, bound("quant_min"), bound("quant_max")});
}

Results dequantize(Call& call) {
  const DType type = type_of_codes(call);
  const ValueId codes = call.tensor("input");
  const bool has_zero = call.has("zero_point") || call.has("zero_points");
  call.op().leave_open(call.dtype(codes) != type || call.dtype_or(DType::F32, "out_dtype") != DType::F32,
                       kOddQuantizer);
  // By channel, the difference is taken in the type of the zero points.
  call.op().leave_open(call.has("zero_points") && byte_width(call.dtype(call.tensor("zero_points"))) < 4,
                       kOddQuantizer);
  return call(
      "DequantizeLinear",
      {codes, setting(call, "scale", DType::F32), has_zero ? setting(call, "zero_point", type) : kNone},
      axis_of(call));
}

Results scaled_product(Call& call) {
  const Contested& odd =
      "aten._scaled_mm: it is not given two matrices of 8-bit floats, a scale in f32 for each or for each row and column, and a wider result"_contested;
  const std::array matrices{call.self(), call.tensor("mat2")};
  const std::array scales{call.tensor("scale_a"), call.tensor("scale_b")};
  const DType type = call.dtype_or(call.dtype(matrices[0]), "out_dtype");
  call.op().leave_open(!is_float(type) || is_narrow(type) || type == DType::F64 || call.has("scale_result"),
                       odd);
  const bool is_single = product(call.dims(scales[0])) == 1 && product(call.dims(scales[1])) == 1;
  std::array<ValueId, 2> factors{};
  for (const int side : {0, 1}) {
    call.op().leave_open(!is_minifloat(call.dtype(matrices[side])) || call.rank(matrices[side]) != 2 ||
                             call.dtype(scales[side]) != DType::F32,
                         odd);
    Dims each{1, 1};
    each[side] = call.dims(matrices[side])[side];
    call.op().leave_open(is_single ? call.rank(scales[side]) > 2 : call.dims(scales[side]) != each, odd);
    factors[side] = call("Mul", {call.cast(matrices[side], DType::F32), scales[side]});
  }
  const ValueId result = call("MatMul", {factors[0], factors[1]});
  if (!call.has("bias")) return call.cast(result, type);
  const ValueId bias = call.tensor("bias");
  call.op().leave_open(call.dims(bias) != Dims{call.dims(result)[1]} || call.dtype(bias) != type, odd);
  return call.cast(call("Add", {result, call.cast(bias, DType::F32)}), type);
}

}  // namespace

Operators quantization_operators() {
  const std::string range = " quant_min:int quant_max:int dtype:dtype";
  Operators all{{"_scaled_mm",
                 "self mat2 scale_a scale_b bias? scale_result? out_dtype:dtype? ~use_fast_accum:bool=0",
                 scaled_product, Storage::Contiguous, 1, kNeedsElements}};
  for (const auto& [form, settings] : {std::pair("tensor", "input scale:number zero_point:number"),
                                       {"tensor.tensor", "input scale zero_point"},
                                       {"channel", "input scales zero_points? axis:int"}}) {
    all.push_back(
        {fmt::format("torch::quantized_decomposed.quantize_per_{}", form), settings + range, quantize});
    all.push_back({fmt::format("torch::quantized_decomposed.dequantize_per_{}", form),
                   settings + range + " out_dtype:dtype?", dequantize});
  }
  return all;
}

}  // namespace passproof::aten
