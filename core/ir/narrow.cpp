#include "core/ir/narrow.h"

#include <algorithm>
#include <cmath>

namespace passproof {
namespace {

bool has_unsigned_zero(DType dtype) {
  return dtype == DType::F8E4M3UnsignedZero || dtype == DType::F8E5M2UnsignedZero;
}

int fraction_bits(DType dtype) { return -std::ilogb(unit_roundoff(dtype)) - 1; }

int sign_bit(DType dtype) { return 1 << (bit_width(dtype) - 1); }

int bias_of(DType dtype) {
  return (sign_bit(dtype) >> (fraction_bits(dtype) + 1)) - (has_unsigned_zero(dtype) ? 0 : 1);
}

int largest_code(DType dtype) {
  return dtype == DType::F8E4M3 ? 0x7E : dtype == DType::F8E5M2 ? 0x7B : sign_bit(dtype) - 1;
}

constexpr int kPowerBias = 127;
constexpr uint8_t kPowerNan = 0xFF;

/// Of the type that holds nothing but powers of two. Halves round up.
uint8_t power_code(double value) {
  const int code = value > 0 && std::isfinite(value) ? std::ilogb(value / 0.75) + kPowerBias : -1;
  return code >= 0 && code < kPowerNan ? code : kPowerNan;
}

}  // namespace

double narrow_value(DType dtype, uint8_t code) {
  if (dtype == DType::F8E8M0) return code == kPowerNan ? NAN : std::ldexp(1.0, code - kPowerBias);
  const int sign = code & sign_bit(dtype);
  const int rest = code & (sign_bit(dtype) - 1);
  if (is_integer(dtype)) return is_signed(dtype) ? rest - sign : rest + sign;
  if (has_unsigned_zero(dtype) && code == sign_bit(dtype)) return NAN;
  const int fraction = fraction_bits(dtype);
  const int exponent = std::max(rest >> fraction, 1);
  double magnitude = std::ldexp(rest - ((exponent - 1) << fraction), exponent - bias_of(dtype) - fraction);
  if (rest > largest_code(dtype))
    magnitude = dtype == DType::F8E5M2 && rest == largest_code(dtype) + 1 ? HUGE_VAL : NAN;
  return sign != 0 ? -magnitude : magnitude;
}

uint8_t narrow_code(DType dtype, double value) {
  if (is_integer(dtype)) return static_cast<int64_t>(value) & (2 * sign_bit(dtype) - 1);
  if (dtype == DType::F8E8M0) return power_code(value);
  const int sign = std::signbit(value) ? sign_bit(dtype) : 0;
  // The types without a NaN turn it into a zero.
  if (std::isnan(value))
    return bit_width(dtype) < 8 || has_unsigned_zero(dtype) ? sign_bit(dtype) : sign | 0x7F;
  const int fraction = fraction_bits(dtype);
  const double magnitude = std::min(std::abs(value), 2 * largest_minifloat(dtype));
  const int exponent = magnitude == 0 ? 1 : std::max(std::ilogb(magnitude) + bias_of(dtype), 1);
  int rest = ((exponent - 1) << fraction) +
             static_cast<int>(std::nearbyint(std::ldexp(magnitude, fraction + bias_of(dtype) - exponent)));
  if (rest > largest_code(dtype)) {
    if (has_unsigned_zero(dtype)) return sign_bit(dtype);
    rest = largest_code(dtype) + (bit_width(dtype) == 8 ? 1 : 0);
  }
  return rest == 0 && has_unsigned_zero(dtype) ? 0 : sign | rest;
}

double largest_minifloat(DType dtype) {
  return narrow_value(dtype, dtype == DType::F8E8M0 ? kPowerNan - 1 : largest_code(dtype));
}

std::string packed(std::string_view codes, int bits) {
  std::string stream((codes.size() * bits + 7) / 8, '\0');
  for (size_t i = 0; i < codes.size(); ++i) {
    const unsigned shifted = (static_cast<uint8_t>(codes[i]) & ((1U << bits) - 1)) << (i * bits % 8);
    const size_t at = i * bits / 8;
    stream[at] = static_cast<char>(static_cast<uint8_t>(stream[at]) | shifted);
    if (shifted > 0xFF) stream[at + 1] = static_cast<char>(shifted >> 8);
  }
  return stream;
}

std::string unpacked(std::string_view stream, int bits, int64_t count) {
  const auto byte = [&](size_t at) -> unsigned {
    return at < stream.size() ? static_cast<uint8_t>(stream[at]) : 0;
  };
  std::string codes(count, '\0');
  for (size_t i = 0; i < codes.size(); ++i) {
    const size_t at = i * bits / 8;
    codes[i] = static_cast<char>((byte(at) | byte(at + 1) << 8) >> (i * bits % 8) & ((1U << bits) - 1));
  }
  return codes;
}

}  // namespace passproof
