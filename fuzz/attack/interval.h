// The judge's numbers: intervals with 256-bit ends, rounded outwards, so the real result is always inside.
//
// An interval is finite, or else it is exactly one of infinity, minus infinity and NaN. Whatever cannot be
// decided within that, such as the order of two that overlap, throws Unsupported: the judge then abstains.
#pragma once

#include <mpfr.h>

#include <array>
#include <string>
#include <string_view>

#include "core/ir/dtype.h"

namespace passproof::soundness {

/// An MPFR number that holds its own digits, since allocating them would cost more than the arithmetic.
class Bound {
 public:
  Bound() { mpfr_custom_init_set(&number_, MPFR_ZERO_KIND, 0, kBits, digits_.data()); }
  Bound(const Bound& other) : number_(other.number_), digits_(other.digits_) { adopt_digits(); }
  Bound& operator=(const Bound& other) {
    if (this == &other) return *this;
    number_ = other.number_;
    digits_ = other.digits_;
    adopt_digits();
    return *this;
  }

  mpfr_ptr get() { return &number_; }
  mpfr_srcptr get() const { return &number_; }

 private:
  static constexpr int kBits = 256;
  void adopt_digits() { mpfr_custom_move(&number_, digits_.data()); }

  __mpfr_struct number_{};
  std::array<mp_limb_t, kBits / GMP_NUMB_BITS> digits_{};
};

struct Interval {
  Bound low;
  Bound high;
  /// It has no value over the reals, as after a division by zero. The ends are then what IEEE 754 gives.
  bool valueless = false;

  Interval() = default;
  explicit Interval(double number);
  static Interval of_integer(Wide number);

  bool is_finite() const { return mpfr_number_p(low.get()) != 0; }
  bool is_nan() const { return mpfr_nan_p(low.get()) != 0; }
  bool is_point() const { return !is_finite() || mpfr_equal_p(low.get(), high.get()) != 0; }
  double lower() const { return mpfr_get_d(low.get(), MPFR_RNDD); }
  double upper() const { return mpfr_get_d(high.get(), MPFR_RNDU); }
};

Interval operator+(const Interval& a, const Interval& b);
Interval operator-(const Interval& a);
Interval operator*(const Interval& a, const Interval& b);
Interval operator/(const Interval& a, const Interval& b);
inline Interval operator-(const Interval& a, const Interval& b) { return a + -b; }
Interval power(const Interval& base, const Interval& exponent);
Interval maximum(const Interval& a, const Interval& b);
inline Interval minimum(const Interval& a, const Interval& b) { return -maximum(-a, -b); }

/// The elementwise ONNX operator of one operand that has this name, or null.
using UnaryFunction = Interval (*)(const Interval&);
UnaryFunction unary_function(std::string_view op);

/// No number is in both. Neither may be NaN.
bool are_apart(const Interval& a, const Interval& b);
/// Negative, zero or positive, as a - b is.
int order(const Interval& a, const Interval& b);

Interval hull(const Interval& a, const Interval& b);
/// Each end moves out by this many last places of a float type.
Interval widened(const Interval& a, DType dtype, int places);
/// Rounded to the nearest number of a float type. An overflow is undecided.
Interval rounded(const Interval& a, DType dtype);

std::string to_string(const Interval& a);

}  // namespace passproof::soundness
