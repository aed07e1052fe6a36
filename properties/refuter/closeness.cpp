#include "properties/refuter/closeness.h"

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <span>

namespace passproof {

namespace {

/// An element that has cancelled is judged by the size of its fellows. A mask's is no guide.
double typical_size(const Tensor& tensor) {
  constexpr double kMask = 1e9;
  std::array<double, 64> fellows;
  const int64_t stride = tensor.size() / std::ssize(fellows) + 1;
  const int64_t count = (tensor.size() + stride - 1) / stride;
  tensor.load(0, stride, count, fellows.data());
  double typical = 0;
  for (const double fellow : std::span(fellows.data(), count)) {
    if (std::abs(fellow) < kMask) typical = std::max(typical, std::abs(fellow));
  }
  return typical;
}

double tolerance_for(DType dtype, double leniency) {
  return leniency * std::sqrt(std::max(unit_roundoff(dtype), unit_roundoff(DType::F32))) / 4;
}

}  // namespace

int64_t closeness_class(const Tensor& tensor, double leniency) {
  if (!is_float(tensor.dtype())) return static_cast<int64_t>(tensor.hash() / 4);
  // The typical sizes of close tensors differ by at most twice the tolerance.
  const double width = 4 * tolerance_for(tensor.dtype(), leniency);
  if (width > 1) return 0;
  return std::lround(std::log(std::max(typical_size(tensor), DBL_TRUE_MIN)) / width);
}

bool are_close(const Tensor& a, const Tensor& b, double leniency) {
  if (a.dtype() != b.dtype() || a.shape() != b.shape()) return false;
  if (const bool is_same = a == b; is_same || !is_float(a.dtype())) return is_same;
  const double typical = typical_size(a);
  const double tolerance = tolerance_for(a.dtype(), leniency);
  for (int64_t i = 0; i < a.size(); ++i) {
    const double x = a.real(i);
    const double y = b.real(i);
    const bool near = std::isfinite(x) && std::abs(x - y) <= tolerance * (std::abs(x) + typical);
    if (x != y && !near && !(std::isnan(x) && std::isnan(y))) return false;
  }
  return true;
}

}  // namespace passproof
