#include "core/ir/dtype.h"

#include <array>
#include <cmath>

#include "core/ir/narrow.h"
#include "core/support/error.h"

namespace passproof {
namespace {

struct Description {
  std::string_view name;
  std::string_view numpy;
  int bytes = 0;
  int precision = 0;  // Significant bits of a float, the hidden one included.
  int max_exponent = 0;
  int bits = 8 * bytes;
};

constexpr std::array<Description, 29> kDescriptions{{
    {"?", "unknown"},
    {"f32", "float32", 4, 24, 127},
    {"u8", "uint8", 1},
    {"i8", "int8", 1},
    {"u16", "uint16", 2},
    {"i16", "int16", 2},
    {"i32", "int32", 4},
    {"i64", "int64", 8},
    {"string", "string"},
    {"bool", "bool", 1},
    {"f16", "float16", 2, 11, 15},
    {"f64", "float64", 8, 53, 1023},
    {"u32", "uint32", 4},
    {"u64", "uint64", 8},
    {"c64", "complex64"},
    {"c128", "complex128"},
    {"bf16", "bfloat16", 2, 8, 127},
    {"f8e4m3fn", "float8_e4m3fn", 1, 4},
    {"f8e4m3fnuz", "float8_e4m3fnuz", 1, 4},
    {"f8e5m2", "float8_e5m2", 1, 3},
    {"f8e5m2fnuz", "float8_e5m2fnuz", 1, 3},
    {"u4", "uint4", 1, 0, 0, 4},
    {"i4", "int4", 1, 0, 0, 4},
    {"f4e2m1", "float4_e2m1fn", 1, 2, 0, 4},
    {"f8e8m0", "float8_e8m0fnu", 1, 1},
    {"u2", "uint2", 1, 0, 0, 2},
    {"i2", "int2", 1, 0, 0, 2},
    {"f6e2m3", "float6_e2m3fn", 1, 4, 0, 6},
    {"f6e3m2", "float6_e3m2fn", 1, 3, 0, 6},
}};

const Description& describe(DType dtype) { return kDescriptions.at(static_cast<size_t>(dtype)); }

}  // namespace

int byte_width(DType dtype) { return describe(dtype).bytes; }

int bit_width(DType dtype) { return describe(dtype).bits; }

Wide lowest_integer(DType dtype) { return is_signed(dtype) ? -highest_integer(dtype) - 1 : 0; }

Wide highest_integer(DType dtype) {
  if (dtype == DType::Bool) return 1;
  return (Wide{1} << (bit_width(dtype) - (is_signed(dtype) ? 1 : 0))) - 1;
}

double unit_roundoff(DType dtype) { return std::ldexp(1.0, -describe(dtype).precision); }

double largest_finite(DType dtype) {
  if (is_minifloat(dtype)) return largest_minifloat(dtype);
  return std::ldexp(2 - 2 * unit_roundoff(dtype), describe(dtype).max_exponent);
}

double smallest_subnormal(DType dtype) {
  if (is_minifloat(dtype)) return narrow_value(dtype, dtype == DType::F8E8M0 ? 0 : 1);
  return std::ldexp(1.0, 2 - describe(dtype).max_exponent - describe(dtype).precision);
}

double round_to(DType dtype, double value) {
  if (dtype == DType::F32) return static_cast<float>(value);
  if (is_minifloat(dtype)) return narrow_value(dtype, narrow_code(dtype, value));
  if (dtype == DType::F64 || !std::isfinite(value) || value == 0) return value;
  const Description& format = describe(dtype);
  const int last_place = std::max(std::ilogb(value), 1 - format.max_exponent) - format.precision + 1;
  const double rounded = std::ldexp(std::nearbyint(std::ldexp(value, -last_place)), last_place);
  return std::abs(rounded) > largest_finite(dtype) ? std::copysign(HUGE_VAL, value) : rounded;
}

std::string to_string(DType dtype) { return std::string(describe(dtype).name); }

std::string numpy_name(DType dtype) { return std::string(describe(dtype).numpy); }

std::optional<DType> parse_dtype(std::string_view name) {
  for (size_t number = 0; number < kDescriptions.size(); ++number) {
    if (kDescriptions[number].name == name) return static_cast<DType>(number);
  }
  return std::nullopt;
}

DType dtype_numbered(int64_t number) {
  if (number < 1 || number >= std::ssize(kDescriptions)) {
    throw InvalidGraph("{} is not an ONNX element type", number);
  }
  return static_cast<DType>(number);
}

}  // namespace passproof
