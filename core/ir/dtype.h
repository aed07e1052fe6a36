#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace passproof {

/// Element types, numbered as in ONNX. Strings and complex numbers are carried through import and export, but
/// nothing is computed on them.
enum class DType : uint8_t {
  Unknown = 0,
  F32 = 1,
  U8 = 2,
  I8 = 3,
  U16 = 4,
  I16 = 5,
  I32 = 6,
  I64 = 7,
  Bool = 9,
  F16 = 10,
  F64 = 11,
  U32 = 12,
  U64 = 13,
  BF16 = 16,
  F8E4M3 = 17,
  F8E4M3UnsignedZero = 18,
  F8E5M2 = 19,
  F8E5M2UnsignedZero = 20,
  U4 = 21,
  I4 = 22,
  F4E2M1 = 23,
  F8E8M0 = 24,
  U2 = 25,
  I2 = 26,
  F6E2M3 = 27,
  F6E3M2 = 28,
};

/// Holds every value of every integer type, so one kernel serves the signed and the unsigned ones.
__extension__ using Wide = __int128;

/// A type that is only stored, moved, cast and quantized to. In a tensor, each element has a byte of its own.
constexpr bool is_narrow(DType t) { return t > DType::BF16 && t <= DType::F6E3M2; }
constexpr bool is_signed(DType t) {
  return t == DType::I64 || t == DType::I32 || t == DType::I16 || t == DType::I8 || t == DType::I4 ||
         t == DType::I2;
}
constexpr bool is_unsigned(DType t) {
  return t == DType::U64 || t == DType::U32 || t == DType::U16 || t == DType::U8 || t == DType::U4 ||
         t == DType::U2;
}
constexpr bool is_minifloat(DType t) { return is_narrow(t) && !is_signed(t) && !is_unsigned(t); }
constexpr bool is_float(DType t) {
  return t == DType::F32 || t == DType::F64 || t == DType::F16 || t == DType::BF16 || is_minifloat(t);
}
constexpr bool is_integer(DType t) { return is_signed(t) || is_unsigned(t); }
constexpr bool is_computable(DType t) { return is_float(t) || is_integer(t) || t == DType::Bool; }

/// Bytes per element; 0 if the type is not computable.
int byte_width(DType dtype);
/// Bits per element in a file.
int bit_width(DType dtype);

/// The range of an integer type, or of bool.
Wide lowest_integer(DType dtype);
Wide highest_integer(DType dtype);

/// The largest relative error of rounding to a float type.
double unit_roundoff(DType dtype);
double largest_finite(DType dtype);
double smallest_subnormal(DType dtype);
/// `value` rounded to the nearest number of a float type.
double round_to(DType dtype, double value);

/// As the text form writes it: "f32".
std::string to_string(DType dtype);
/// As NumPy and the JSON output write it: "float32".
std::string numpy_name(DType dtype);
std::optional<DType> parse_dtype(std::string_view name);
/// Throws InvalidGraph if ONNX cannot have such a number.
DType dtype_numbered(int64_t number);

}  // namespace passproof
