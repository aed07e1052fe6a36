#include "properties/extensions/weight.h"
#include "core/prim/loops.h"

#include <fmt/format.h>

#include <algorithm>

namespace passproof {

// Converters cut off what float16 cannot hold at this number, or further out.
constexpr double kLowestCutOff = 10'000;
// They also lift what it would flush to zero, by up to this many of its smallest steps.
constexpr double kHighestLift = 2;

double Weight::step(int64_t at) const {
  const DType type = codes.dtype();
  const double tiny = is_float(type) ? smallest_subnormal(type) : 1;
  const double spacing =
      is_float(type) ? std::max(tiny, std::ldexp(2 * unit_roundoff(type),
                                                 std::ilogb(std::max(std::abs(codes.real(at)), tiny))))
                     : 1;
  // The scale was rounded too, and so is its product with a code.
  return scales ? std::abs(scales.real(at % scales.size())) * spacing +
                      4 * unit_roundoff(scale_type) * std::abs(numbers.real(at))
                : spacing;
}

bool Weight::is_cut_off(int64_t at, double original) const {
  const DType type = codes.dtype();
  const double code = codes.real(at);
  const double most = is_float(type) ? largest_finite(type) : static_cast<double>(highest_integer(type));
  if (!scales) {
    const double tiny = smallest_subnormal(type);
    return code * original > 0 &&
           (std::abs(original) > most ? std::abs(code) >= std::min(kLowestCutOff, most)
                                      : std::abs(original) < tiny && std::abs(code) <= kHighestLift * tiny);
  }
  // A symmetric range leaves out the lowest code, and with a negative scale the highest is the lowest number.
  const double least = is_float(type) || is_signed(type) ? -most : 0;
  const double excess = (original - numbers.real(at)) * scales.real(at % scales.size());
  return excess > 0 ? code >= most : excess < 0 && code <= least;
}

WeightCheck Weight::compare(const Original& original) const {
  // The step of a bias or of a single number is that of other tensors, and two bits have no finer one.
  const bool has_own_step = scales && bits > 2 && bits <= 16 && numbers.size() > 1;
  const double longest = has_own_step ? peak(original.numbers) / 4 : HUGE_VAL;
  WeightCheck check{name, original.name, numbers.size()};
  double kept_magnitude = 0;
  std::array<std::pair<double, int64_t>, 2>
      worst{};  // Of the elements that have moved, and that are cut off.
  for (int64_t at = 0; at < numbers.size(); ++at) {
    const double exact = original.numbers.real(at);
    if (numbers.real(at) == exact && std::isfinite(exact)) kept_magnitude += std::abs(exact);
    if (numbers.real(at) == exact || (std::isnan(exact) && std::isnan(numbers.real(at)))) continue;
    const double gap = std::abs(numbers.real(at) - exact);
    const double steps = std::fmin(gap / std::min(step(at), longest), HUGE_VAL);
    const bool is_beyond = steps > 1 && gap > step(at) && is_cut_off(at, exact);
    kept_magnitude += std::abs(exact) - (is_beyond ? 2 * gap : 0);
    if (steps <= 1) continue;
    ++(is_beyond ? check.beyond : check.moved);
    worst[is_beyond ? 1 : 0] = std::max(worst[is_beyond ? 1 : 0], {steps, at});
  }
  const bool is_mostly_cut_off = scales && (2 * check.beyond > numbers.size() || !(kept_magnitude >= 0));
  if (is_mostly_cut_off) check.moved += std::exchange(check.beyond, 0);
  if (check.moved == 0) return check;
  const auto [steps, at] = is_mostly_cut_off ? std::max(worst[0], worst[1]) : worst[0];
  Shape index = strides_of(numbers.shape());
  for (size_t axis = 0; axis < index.size(); ++axis) index[axis] = at / index[axis] % numbers.shape()[axis];
  check.most_steps = steps;
  check.worst = fmt::format("{}{} stands for {:.6g}, ", name, to_string(index), numbers.real(at)) +
                (step(at) > longest
                     ? fmt::format("and not {:.6g}: a step of {:.3g} is too coarse for numbers up to {:.3g}",
                                   original.numbers.real(at), step(at), 4 * longest)
                     : fmt::format("which is {:.3g} steps from {:.6g}", steps, original.numbers.real(at)));
  return check;
}

}  // namespace passproof
