#include "properties/refuter/closeness.h"

#include <algorithm>
#include <cmath>

namespace passproof {

bool are_close(const Tensor& a, const Tensor& b, double leniency) {
  if (a.dtype() != b.dtype() || a.shape() != b.shape()) return false;
  if (!is_float(a.dtype())) return a == b;
  // An element that has cancelled is judged by the size of its fellows. A mask's is no guide.
  constexpr int64_t kFellows = 64;
  constexpr double kMask = 1e9;
  const int64_t stride = a.size() / kFellows + 1;
  double typical = 0;
  for (int64_t i = 0; i < a.size(); i += stride) {
    if (std::abs(a.real(i)) < kMask) typical = std::max(typical, std::abs(a.real(i)));
  }
  const double tolerance =
      leniency * std::sqrt(std::max(unit_roundoff(a.dtype()), unit_roundoff(DType::F32))) / 4;
  for (int64_t i = 0; i < a.size(); ++i) {
    const double x = a.real(i);
    const double y = b.real(i);
    const bool near = std::isfinite(x) && std::abs(x - y) <= tolerance * (std::abs(x) + typical);
    if (x != y && !near && !(std::isnan(x) && std::isnan(y))) return false;
  }
  return true;
}

}  // namespace passproof
