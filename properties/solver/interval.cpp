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

Interval image(std::string_view function, const Interval& operand) {
  static const std::map<std::string_view, int (*)(mpfi_ptr, mpfi_srcptr)> functions{
      {prim::Sqrt, mpfi_sqrt},  {prim::Exp, mpfi_exp},         {prim::Log, mpfi_log},
      {prim::Sin, mpfi_sin},    {prim::Cos, mpfi_cos},         {prim::Tan, mpfi_tan},
      {prim::Tanh, mpfi_tanh},  {prim::Atan, mpfi_atan},       {prim::Sinh, mpfi_sinh},
      {prim::Cosh, mpfi_cosh},  {prim::Erf, rising<mpfr_erf>}, {prim::Asin, mpfi_asin},
      {prim::Acos, mpfi_acos},  {prim::Asinh, mpfi_asinh},     {prim::Acosh, mpfi_acosh},
      {prim::Atanh, mpfi_atanh}};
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
