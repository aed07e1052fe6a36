// Elementwise functions of one float. Each is computed in double precision and rounded once.

#include "core/prim/families.h"
#include "core/prim/loops.h"

namespace passproof {
namespace {

template <double (*Function)(double)>
OpDef function(std::string_view name, int since, Traits traits = kRounds) {
  constexpr auto kCall = [](double x) { return Function(x); };
  return {name, "T:float -> T", "", same_shape, on_floats<kCall>, kElementwise | traits, since};
}

double reciprocal(double x) { return 1 / x; }
double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }
// log(1 + exp(x)), arranged so that exp cannot overflow.
double softplus(double x) { return larger(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }

}  // namespace

OpList math_ops() {
  return {
      function<std::floor>("Floor", 6, kFinite | kTotal | kStep),
      function<std::ceil>("Ceil", 6, kFinite | kTotal | kStep),
      function<std::nearbyint>("Round", 11, kFinite | kTotal | kStep),
      function<reciprocal>("Reciprocal", 6),
      function<std::sqrt>("Sqrt", 6, kRounds | kKeepsPoles),
      function<std::exp>("Exp", 6, kRounds | kTotal),
      function<std::log>("Log", 6, kRounds | kKeepsPoles | kApproximated),
      function<std::expm1>("Expm1", 29, kRounds | kTotal),
      function<std::log1p>("Log1p", 29),
      function<std::erf>("Erf", 9, kRounds | kBounded | kTotal | kApproximated),
      function<sigmoid>("Sigmoid", 6, kRounds | kTotal | kBounded | kApproximated),
      function<softplus>("Softplus", 1, kRounds | kTotal | kApproximated),
      function<std::sin>("Sin", 7, kRounds | kBounded | kTotal | kApproximated),
      function<std::cos>("Cos", 7, kRounds | kBounded | kTotal | kApproximated),
      function<std::tan>("Tan", 7),
      function<std::asin>("Asin", 7),
      function<std::acos>("Acos", 7),
      function<std::atan>("Atan", 7, kRounds | kBounded | kTotal),
      function<std::sinh>("Sinh", 9, kRounds | kTotal),
      function<std::cosh>("Cosh", 9, kRounds | kTotal),
      function<std::tanh>("Tanh", 6, kRounds | kBounded | kTotal | kApproximated),
      function<std::asinh>("Asinh", 9, kRounds | kTotal),
      function<std::acosh>("Acosh", 9),
      function<std::atanh>("Atanh", 9),
  };
}

}  // namespace passproof
