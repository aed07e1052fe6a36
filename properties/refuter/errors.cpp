#include "properties/refuter/errors.h"

#include <algorithm>
#include <cmath>

#include "core/ops/interface.h"

namespace passproof {
namespace {

constexpr size_t kMeasuredSamples = 2;

void take_in(OutputError& error, const Tensor& expected, const Tensor& actual) {
  double gap = 0;
  double largest = 0;
  std::array<double, 3> products{};
  for (int64_t at = 0; at < expected.size(); ++at) {
    const double a = expected.real(at);
    const double b = actual.real(at);
    if (!std::isfinite(a)) continue;
    gap = std::max(gap, std::isnan(b) ? HUGE_VAL : std::abs(a - b));
    largest = std::max(largest, std::abs(a));
    products = {products[0] + a * b, products[1] + a * a, products[2] + b * b};
  }
  if (gap == 0) return;
  const double cosine = products[0] / std::sqrt(products[1] * products[2]);
  error = {error.name, std::max(error.absolute, gap), std::max(error.relative, gap / largest),
           std::min(error.cosine, std::isnan(cosine) ? 0 : cosine)};
}

}  // namespace

std::vector<OutputError> measure_errors(const Graph& before, const Graph& after, Samples& samples) {
  std::vector<OutputError> errors(before.outputs.size());
  for (size_t i = 0; (i < kMeasuredSamples || !samples.is_editable()) && samples.at(i) != nullptr; ++i) {
    const Sample& sample = *samples.at(i);
    const RunResult actual = run(after, arguments_for(before, after, sample.inputs), kComparableRun);
    for (size_t output = 0; !actual.failure && output < errors.size(); ++output) {
      const Tensor& expected = sample.result.outputs[output].value;
      if (!is_computable(expected.dtype()) || Type::of(expected) != Type::of(actual.outputs[output].value))
        continue;
      errors[output].name = before.outputs[output].name;
      take_in(errors[output], expected, actual.outputs[output].value);
    }
  }
  std::erase_if(errors, [](const OutputError& error) { return error.name.empty(); });
  return errors;
}

}  // namespace passproof
