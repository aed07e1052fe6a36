#include "properties/kernel/terms/weight.h"

#include <fmt/format.h>
#include <algorithm>
#include <cmath>

namespace passproof {
namespace {

// Converters cut off what float16 cannot hold at this number, or further out.
constexpr double kLowestCutOff = 10'000;
// They also lift what it would flush to zero, by up to this many of its smallest steps.
constexpr double kHighestLift = 2;

}  // namespace

double Weight::steps_from(int64_t at, double original) const {
  const double number = numbers.real(at);
  if (number == original || (std::isnan(number) && std::isnan(original))) return 0;
  const DType type = codes.dtype();
  const double spacing =
      is_float(type)
          ? std::max(smallest_subnormal(type),
                     std::ldexp(2 * unit_roundoff(type),
                                std::ilogb(std::max(std::abs(codes.real(at)), smallest_subnormal(type)))))
          : 1;
  // The scale was rounded too, and so is its product with a code.
  const double step = scales ? std::abs(scales.real(scales.size() == 1 ? 0 : at)) * spacing +
                                   4 * unit_roundoff(scale_type) * std::abs(number)
                             : spacing;
  const double steps = std::abs(number - original) / step;
  return std::isnan(steps) ? HUGE_VAL : steps;
}

Weight::Fit Weight::fit(int64_t at, double original) const {
  if (steps_from(at, original) <= 1) return Fit::Near;
  const DType type = codes.dtype();
  const double code = codes.real(at);
  bool is_beyond = false;
  if (scales) {
    const double most = is_float(type) ? largest_finite(type) : static_cast<double>(highest_integer(type));
    // A symmetric range leaves out the lowest code.
    const double least =
        is_float(type) ? -most : static_cast<double>(lowest_integer(type)) + (is_signed(type) ? 1 : 0);
    // With a negative scale, the highest code is the lowest number.
    const double excess = (original - numbers.real(at)) * scales.real(scales.size() == 1 ? 0 : at);
    is_beyond = excess > 0 ? code >= most : excess < 0 && code <= least;
  } else if (code * original > 0) {
    is_beyond = std::abs(original) > largest_finite(type)
                    ? std::abs(code) >= std::min(kLowestCutOff, largest_finite(type))
                    : std::abs(original) < smallest_subnormal(type) &&
                          std::abs(code) <= kHighestLift * smallest_subnormal(type);
  }
  return is_beyond ? Fit::Beyond : Fit::Moved;
}

void WeightCheck::add(const Weight& weight, int64_t at, double original_element) {
  ++elements;
  Weight::Fit fit = weight.fit(at, original_element);
  // No calibration leaves most of a tensor outside its range.
  if (fit == Weight::Fit::Beyond && weight.scales && 2 * (beyond + 1) > weight.numbers.size())
    fit = Weight::Fit::Moved;
  beyond += fit == Weight::Fit::Beyond ? 1 : 0;
  if (fit != Weight::Fit::Moved) return;
  ++moved;
  const double steps = weight.steps_from(at, original_element);
  if (steps <= most_steps) return;
  most_steps = steps;
  Shape index = weight.numbers.shape();
  for (int64_t axis = std::ssize(index) - 1, rest = at; axis >= 0; rest /= weight.numbers.shape()[axis--])
    index[axis] = rest % index[axis];
  worst = fmt::format("{}{} stands for {:.6g}, which is {:.3g} steps from {:.6g}", name, to_string(index),
                      weight.numbers.real(at), steps, original_element);
}

}  // namespace passproof
