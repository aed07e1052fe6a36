#include "properties/solver/interval.h"

#include <map>

#include "core/support/rejected.h"

namespace passproof::kernel {
namespace {

/// For a function that never falls.
template <int (*Function)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t)>
int rising(mpfi_ptr result, mpfi_srcptr operand) {
  Function(&result->left, &operand->left, MPFR_RNDD);
  return Function(&result->right, &operand->right, MPFR_RNDU);
}

}  // namespace

Interval image(const std::string& function, const Interval& operand) {
  static const std::map<std::string, int (*)(mpfi_ptr, mpfi_srcptr)> functions{
      {"Sqrt", mpfi_sqrt}, {"Exp", mpfi_exp},     {"Log", mpfi_log},         {"Sin", mpfi_sin},
      {"Cos", mpfi_cos},   {"Tan", mpfi_tan},     {"Tanh", mpfi_tanh},       {"Atan", mpfi_atan},
      {"Sinh", mpfi_sinh}, {"Cosh", mpfi_cosh},   {"Erf", rising<mpfr_erf>}, {"Asin", mpfi_asin},
      {"Acos", mpfi_acos}, {"Asinh", mpfi_asinh}, {"Acosh", mpfi_acosh},     {"Atanh", mpfi_atanh}};
  demand(functions.contains(function), "a fold cannot compute {}", function);
  Interval result;
  functions.at(function)(result.get(), operand.get());
  return result;
}

double Interval::distance(double number) const {
  Interval difference;
  mpfi_sub_d(difference.get(), bounds_, number);
  return difference.magnitude();
}

}  // namespace passproof::kernel
