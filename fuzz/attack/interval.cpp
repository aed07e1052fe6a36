// Each function is monotone between the ends that it is evaluated at, or has a known largest slope.

#include "fuzz/attack/interval.h"

#include <cmath>
#include <map>

#include "core/support/error.h"

namespace passproof::soundness {
namespace {

/// The sine of a larger number would take too long to reduce.
constexpr mpfr_exp_t kLargestExponent = 4096;

using OfOne = int (*)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t);
using OfTwo = int (*)(mpfr_ptr, mpfr_srcptr, mpfr_srcptr, mpfr_rnd_t);

[[noreturn]] void undecided(const char* what) { throw Unsupported("the judge cannot decide {}", what); }

bool is_moderate(mpfr_srcptr end) {
  return mpfr_zero_p(end) || (mpfr_regular_p(end) && mpfr_get_exp(end) <= kLargestExponent);
}

/// Restores the invariant. An infinity that comes from finite operands is a pole, so it is no value.
void settle(Interval& result, const Interval& a, const Interval& b) {
  result.valueless = a.valueless || b.valueless;
  if (is_moderate(result.low.get()) && is_moderate(result.high.get())) return;
  const bool is_nan = result.is_nan() && mpfr_nan_p(result.high.get());
  if (!is_nan && (result.is_finite() || !mpfr_equal_p(result.low.get(), result.high.get())))
    undecided("whether a number is finite");
  result.valueless |= is_nan || (a.is_finite() && b.is_finite());
}

bool holds_zero(const Interval& a) { return a.is_finite() && !are_apart(a, Interval()); }

/// For a function that is monotone in each operand.
Interval at_corners(OfTwo function, const Interval& a, const Interval& b) {
  const std::array first{a.low.get(), a.high.get()};
  const std::array second{b.low.get(), b.high.get()};
  const int rows = a.is_point() ? 1 : 2;
  const int columns = b.is_point() ? 1 : 2;
  Interval result;
  for (int i = 0; i < rows * columns; ++i) {
    Interval corner;
    const int inexact = function(corner.low.get(), first[i / columns], second[i % columns], MPFR_RNDD);
    corner.high = corner.low;
    if (inexact != 0) mpfr_nextabove(corner.high.get());
    if (i > 0 && corner.is_nan() != result.is_nan()) undecided("whether a number is NaN");
    if (i == 0 || mpfr_less_p(corner.low.get(), result.low.get())) result.low = corner.low;
    if (i == 0 || mpfr_greater_p(corner.high.get(), result.high.get())) result.high = corner.high;
  }
  settle(result, a, b);
  return result;
}

template <OfOne Function, bool Falls = false>
Interval monotone(const Interval& a) {
  Interval result;
  const int inexact = Function(result.low.get(), (Falls ? a.high : a.low).get(), MPFR_RNDD);
  if (a.is_point()) {
    result.high = result.low;
    if (inexact != 0) mpfr_nextabove(result.high.get());
  } else {
    Function(result.high.get(), (Falls ? a.low : a.high).get(), MPFR_RNDU);
    // The domain may lie between the ends.
    if (result.is_nan() && holds_zero(a)) undecided("whether an operand is in the domain");
  }
  settle(result, a, a);
  return result;
}

/// For a function whose slope is at most 1.
template <OfOne Function>
Interval wave(const Interval& a) {
  Interval start = a;
  start.high = start.low;
  // NOLINTNEXTLINE(misc-redundant-expression): an interval less itself spans its width.
  return a.is_point() ? monotone<Function>(a) : monotone<Function>(start) + (a - a);
}

Interval absolute(const Interval& a) { return maximum(maximum(a, -a), Interval()); }

int sign_of(mpfr_ptr result, mpfr_srcptr number, mpfr_rnd_t direction) {
  return mpfr_set_d(result, mpfr_nan_p(number) ? std::nan("") : mpfr_sgn(number), direction);
}

// Neither of these takes the exponential of a large number.
Interval logistic(const Interval& a) {
  return (monotone<mpfr_tanh>(a * Interval(0.5)) + Interval(1)) * Interval(0.5);
}
Interval soft_plus(const Interval& a) {
  return maximum(a, Interval()) + monotone<mpfr_log1p>(monotone<mpfr_exp>(-absolute(a)));
}

}  // namespace

Interval::Interval(double number) : valueless(std::isnan(number)) {
  mpfr_set_d(low.get(), number, MPFR_RNDN);
  high = low;
}

Interval Interval::of_integer(Wide number) {
  return Interval(static_cast<double>(number >> 32) * 0x1p32) +
         Interval(static_cast<double>(number & UINT32_MAX));
}

Interval operator+(const Interval& a, const Interval& b) {
  Interval result;
  mpfr_add(result.low.get(), a.low.get(), b.low.get(), MPFR_RNDD);
  mpfr_add(result.high.get(), a.high.get(), b.high.get(), MPFR_RNDU);
  settle(result, a, b);
  return result;
}

Interval operator-(const Interval& a) {
  Interval result;
  mpfr_neg(result.low.get(), a.high.get(), MPFR_RNDD);
  mpfr_neg(result.high.get(), a.low.get(), MPFR_RNDU);
  result.valueless = a.valueless;
  return result;
}

Interval operator*(const Interval& a, const Interval& b) { return at_corners(mpfr_mul, a, b); }

Interval operator/(const Interval& a, const Interval& b) {
  if (!holds_zero(b)) return at_corners(mpfr_div, a, b);
  if (!b.is_point()) undecided("whether a divisor is zero");
  // The reals have one zero, whatever sign the rounding gave it.
  Interval result = at_corners(mpfr_div, a, Interval());
  result.valueless = true;
  return result;
}

Interval power(const Interval& base, const Interval& exponent) {
  const bool is_whole = exponent.is_point() && mpfr_integer_p(exponent.low.get());
  if (base.lower() < 0 && !exponent.is_point()) undecided("whether an exponent is whole");
  if (!holds_zero(base) || base.is_point()) return at_corners(mpfr_pow, base, exponent);
  if (!is_whole || exponent.lower() <= 0) undecided("whether a base is zero");
  return hull(at_corners(mpfr_pow, base, exponent), Interval());
}

Interval maximum(const Interval& a, const Interval& b) {
  if (a.is_nan() || b.is_nan()) return a.is_nan() ? a : b;
  Interval result;
  mpfr_max(result.low.get(), a.low.get(), b.low.get(), MPFR_RNDD);
  mpfr_max(result.high.get(), a.high.get(), b.high.get(), MPFR_RNDU);
  result.valueless = a.valueless || b.valueless;
  return result;
}

UnaryFunction unary_function(std::string_view op) {
  static const std::map<std::string_view, UnaryFunction> kFunctions{
      {"Abs", absolute},
      {"Acos", monotone<mpfr_acos, true>},
      {"Acosh", monotone<mpfr_acosh>},
      {"Asin", monotone<mpfr_asin>},
      {"Asinh", monotone<mpfr_asinh>},
      {"Atan", monotone<mpfr_atan>},
      {"Atanh", monotone<mpfr_atanh>},
      {"Ceil", monotone<mpfr_rint_ceil>},
      {"Cos", wave<mpfr_cos>},
      {"Cosh", [](const Interval& a) { return monotone<mpfr_cosh>(absolute(a)); }},
      {"Erf", monotone<mpfr_erf>},
      {"Exp", monotone<mpfr_exp>},
      {"Floor", monotone<mpfr_rint_floor>},
      {"Log", monotone<mpfr_log>},
      {"Neg", [](const Interval& a) { return -a; }},
      {"Reciprocal", [](const Interval& a) { return Interval(1) / a; }},
      {"Relu", [](const Interval& a) { return maximum(a, Interval()); }},
      {"Round", monotone<mpfr_rint_roundeven>},
      {"Sigmoid", logistic},
      {"Sign", monotone<sign_of>},
      {"Sin", wave<mpfr_sin>},
      {"Sinh", monotone<mpfr_sinh>},
      {"Softplus", soft_plus},
      {"Sqrt", monotone<mpfr_sqrt>},
      {"Tan", [](const Interval& a) { return wave<mpfr_sin>(a) / wave<mpfr_cos>(a); }},
      {"Tanh", monotone<mpfr_tanh>},
  };
  const auto found = kFunctions.find(op);
  return found == kFunctions.end() ? nullptr : found->second;
}

bool are_apart(const Interval& a, const Interval& b) {
  return mpfr_less_p(a.high.get(), b.low.get()) || mpfr_less_p(b.high.get(), a.low.get());
}

int order(const Interval& a, const Interval& b) {
  if (a.valueless || b.valueless) undecided("the order of what has no value");
  if (!are_apart(a, b) && !(a.is_point() && b.is_point())) undecided("the order of two numbers");
  return mpfr_cmp(a.low.get(), b.low.get());
}

Interval hull(const Interval& a, const Interval& b) {
  Interval result = maximum(a, b);
  result.low = minimum(a, b).low;
  settle(result, a, b);
  return result;
}

Interval widened(const Interval& a, DType dtype, int places) {
  if (!a.is_finite()) return a;
  const Interval step =
      absolute(a) * Interval(2 * unit_roundoff(dtype)) + Interval(smallest_subnormal(dtype));
  return a + hull(step, -step) * Interval(places);
}

Interval rounded(const Interval& a, DType dtype) {
  if (!a.is_finite()) return a;
  // Rounding is monotone, so ends that were first moved outwards to doubles still enclose the result.
  Interval result = hull(Interval(round_to(dtype, a.lower())), Interval(round_to(dtype, a.upper())));
  if (!result.is_finite()) undecided("what an overflow means");
  result.valueless = a.valueless;
  return result;
}

std::string to_string(const Interval& a) {
  if (a.valueless) return "no value";
  const auto text = [](const Bound& end) {
    std::array<char, 128> digits{};
    mpfr_snprintf(digits.data(), digits.size(), "%.60Rg", end.get());
    return std::string(digits.data());
  };
  return text(a.low) == text(a.high) ? text(a.low) : fmt::format("[{}, {}]", a.lower(), a.upper());
}

}  // namespace passproof::soundness
