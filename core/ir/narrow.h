// The bit patterns of the narrow types: floats of 8 bits or fewer, and integers of 4 or 2.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/ir/dtype.h"

namespace passproof {

double narrow_value(DType dtype, uint8_t code);
/// An integer wraps. A float rounds to the nearest, and overflows to infinity, or else to NaN, or else not at
/// all.
uint8_t narrow_code(DType dtype, double value);
double largest_minifloat(DType dtype);

/// Between one code a byte and a stream of codes of this many bits, the lowest bit first.
std::string packed(std::string_view codes, int bits);
std::string unpacked(std::string_view stream, int bits, int64_t count);

}  // namespace passproof
