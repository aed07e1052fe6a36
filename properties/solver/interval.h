// The only door to MPFI, whose intervals round outwards.
#pragma once

#include <mpfi.h>

#include <algorithm>
#include <string>
#include "core/ir/prim.h"

namespace passproof::kernel {

class Interval {
 public:
  explicit Interval(double value = 0) {
    mpfi_init2(bounds_, kBits);
    mpfi_set_d(bounds_, value);
  }
  Interval(const Interval& other) : Interval() { *this = other; }
  Interval& operator=(const Interval& other) {
    if (this != &other) mpfi_set(bounds_, other.bounds_);
    return *this;
  }
  ~Interval() { mpfi_clear(bounds_); }

  mpfi_ptr get() { return bounds_; }
  mpfi_srcptr get() const { return bounds_; }
  double least() const { return mpfr_get_d(&bounds_->left, MPFR_RNDD); }
  double most() const { return mpfr_get_d(&bounds_->right, MPFR_RNDU); }
  /// At least the magnitude of each number in it.
  double magnitude() const { return std::max(-least(), most()); }
  /// At least the distance of `number` from each number in it.
  double distance(double number) const;

 private:
  static constexpr int kBits = 192;
  mpfi_t bounds_;
};

/// Under a function such as "Exp". Throws Rejected for one that is not known.
Interval image(std::string_view function, const Interval& operand);

}  // namespace passproof::kernel
