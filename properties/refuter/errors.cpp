#include "properties/refuter/errors.h"

#include <algorithm>
#include <cmath>

#include "core/eval/interface.h"

namespace passproof {
namespace {

bool has_finite_element(const Tensor& tensor) {
  for (int64_t at = 0; at < tensor.size(); ++at) {
    if (std::isfinite(tensor.real(at))) return true;
  }
  return false;
}

void take_in(OutputError& error, const Tensor& expected, const Tensor& actual, size_t sample) {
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
           std::min(error.cosine, std::isnan(cosine) ? 0 : cosine),
           gap / largest > error.relative ? sample : error.sample};
}

}  // namespace

Measurement errors_between(const Graph& before, const std::vector<OutputPair>& samples) {
  Measurement measured{std::vector<OutputError>(before.outputs.size())};
  for (size_t i = 0; i < samples.size(); ++i) {
    bool is_whole = samples[i][1].size() >= before.outputs.size();
    if (!is_whole && !measured.first_failure) measured.first_failure = i;
    for (size_t output = 0; output < std::min(before.outputs.size(), samples[i][1].size()); ++output) {
      const Tensor& expected = samples[i][0][output];
      const Tensor& got = samples[i][1][output];
      if (!is_computable(expected.dtype())) continue;
      if (!is_computable(got.dtype()) || expected.shape() != got.shape() ||
          (expected.size() > 0 && !has_finite_element(expected))) {
        is_whole = false;
        continue;
      }
      measured.errors[output].name = before.outputs[output].name;
      take_in(measured.errors[output], expected, got, i);
    }
    measured.samples += is_whole ? 1 : 0;
  }
  std::erase_if(measured.errors, [](const OutputError& error) { return error.name.empty(); });
  if (measured.errors.empty()) measured.samples = 0;
  return measured;
}

bool is_measured(Samples& samples, size_t index) {
  return (index < kMeasuredSamples || samples.are_given()) && samples.at(index) != nullptr;
}

Measurement measure_errors(const Graph& before, const Graph& after, Samples& samples) {
  std::vector<OutputPair> outputs;
  for (size_t i = 0; is_measured(samples, i); ++i) {
    const Sample& sample = *samples.at(i);
    const RunResult actual = run(after, inputs_for(after, before, sample.inputs), kComparableRun);
    outputs.push_back({sample.result.tensors(), actual.failure ? std::vector<Tensor>() : actual.tensors()});
  }
  return errors_between(before, outputs);
}

double relative_error(const Tensor& expected, const Tensor& actual) {
  if (!is_computable(expected.dtype()) || !is_computable(actual.dtype())) return 0;
  if (expected.shape() != actual.shape()) return HUGE_VAL;
  OutputError error;
  take_in(error, expected, actual, 0);
  return error.relative;
}

std::vector<Tensor> inputs_for(const Graph& graph, const Graph& other, const std::vector<Tensor>& inputs) {
  std::vector<Tensor> own = arguments_for(other, graph, inputs);
  for (size_t i = 0; i < own.size(); ++i) {
    const DType type = graph.values[graph.inputs[i].value].declared.value_or(Type{}).dtype;
    if (is_float(type) && is_float(own[i].dtype()) && type != own[i].dtype()) own[i] = own[i].converted(type);
  }
  return own;
}

}  // namespace passproof
