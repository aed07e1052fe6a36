#include "properties/refuter/probes.h"

#include <algorithm>
#include <cmath>

#include "core/ir/queries.h"
#include "core/prim/loops.h"
#include "core/support/clock.h"
#include "core/support/strings.h"
#include "properties/refuter/boundaries.h"
#include "properties/refuter/interface.h"
#include "properties/refuter/witness.h"

namespace passproof {
namespace {

// Beyond this, the sizes in a model from Z3 are not worth running.
constexpr double kMostElementsForACandidate = 1 << 24;
constexpr int64_t kWorkOfANode = 300;
constexpr int64_t kMostSpecialWork = 200'000;

void set_element(Tensor& tensor, int64_t at, long double value) {
  if (!is_float(tensor.dtype()))
    return tensor.set(at, static_cast<Wide>(std::clamp(value, -0x1p64L, 0x1p64L)));
  const long double largest = largest_finite(tensor.dtype());
  tensor.set(at, static_cast<double>(std::clamp(value, -largest, largest)));
}

/// Which of the three two results differ in; empty if only in rounding.
std::string_view special_kind(double a, double b) {
  if (std::isnan(a) != std::isnan(b)) return "NaN";
  if (a != b && (std::isinf(a) || std::isinf(b))) return "infinity";
  return a == 0 && b == 0 && std::signbit(a) != std::signbit(b) ? "the sign of a zero" : "";
}

}  // namespace

std::optional<Failure> Prober::try_inputs(std::vector<Tensor> inputs) const {
  const Sampling only{.trials = 0, .hints = sampling.hints, .first = std::move(inputs)};
  if (!accepts(before, after, *only.first)) {
    const bool is_defined = Samples(before, only).at(0) != nullptr;
    return is_defined ? std::optional(Failure{FailureKind::Interface,
                                              "AFTER refuses input shapes that BEFORE accepts", only.first})
                      : std::nullopt;
  }
  Samples one(before, only);
  return search_for_difference(before, after, one, contract).failure;
}

std::optional<Failure> Prober::follow(const CandidateInput& candidate) const {
  if (!candidate.sizes.empty() && elements_at(infer(before), candidate.sizes) > kMostElementsForACandidate)
    return std::nullopt;
  const std::optional<Sample> base = samples.finder().next(candidate.sizes);
  if (!base) return std::nullopt;
  // The model's positions may be off where a function was uninterpreted, so its values are also tried
  // everywhere.
  for (const bool everywhere : {false, true}) {
    std::vector<Tensor> inputs(base->inputs.size());
    std::ranges::transform(base->inputs, inputs.begin(), [](const Tensor& input) {
      return is_computable(input.dtype()) ? input.clone() : input;
    });
    for (const CandidateInput::Element& element : candidate.elements) {
      if (element.input >= inputs.size() || !samples.is_editable()) continue;
      Tensor& tensor = inputs[element.input];
      const bool is_inside =
          std::ranges::equal(element.position, tensor.shape(),
                             [](int64_t index, int64_t size) { return index >= 0 && index < size; });
      if (is_inside) set_element(tensor, offset_of(element.position, tensor.shape()), element.value);
      for (int64_t at = 0; everywhere && at < tensor.size(); ++at) set_element(tensor, at, element.value);
    }
    if (std::optional<Failure> failure = try_inputs(std::move(inputs)); failure || candidate.elements.empty())
      return failure;
  }
  return std::nullopt;
}

std::optional<Failure> Prober::try_landmarks_of_after() const {
  if (before.inputs.size() != after.inputs.size() || !samples.is_cheap() || !samples.is_editable() ||
      landmarks_of(before) == landmarks_of(after))
    return std::nullopt;
  Samples others(after, sampling);
  for (size_t i = 0; const Sample* sample = others.at(i); ++i) {
    if (std::optional<Failure> failure = try_inputs(sample->inputs)) return failure;
  }
  return std::nullopt;
}

std::optional<Failure> Prober::try_boundaries(int64_t work) const {
  if (samples.at(0) == nullptr) return std::nullopt;
  const int64_t each = samples.at(0)->result.work + kWorkOfANode * before.node_count();
  Boundaries boundaries(before, after, samples, sampling.seed);
  for (; work >= each && !is_out_of_time(); work -= each) {
    std::optional<std::vector<Tensor>> inputs = boundaries.next();
    if (!inputs) break;
    // A long axis costs more than the first sample did.
    int64_t extra = -each;
    for (const Tensor& input : *inputs) extra += input.size() * operator_count(before);
    if (extra > work) continue;
    work -= std::max<int64_t>(extra, 0);
    if (std::optional<Failure> failure = try_inputs(*std::move(inputs))) return failure;
  }
  return std::nullopt;
}

std::string Prober::special_difference() const {
  const Sample* base = samples.at(0);
  if (base == nullptr || base->result.work > kMostSpecialWork) return "";
  std::vector<std::string_view> kinds;
  for (const double special : {-0.0, 0.0, HUGE_VAL, -HUGE_VAL, static_cast<double>(NAN)}) {
    std::vector<Tensor> inputs = base->inputs;
    for (Tensor& input : inputs) {
      if (is_float(input.dtype()))
        input = Tensor::of(input.dtype(), input.shape(), std::vector(input.size(), special));
    }
    const RunResult expected = run(before, inputs, kComparableRun);
    const RunResult actual = run(after, arguments_for(before, after, inputs), kComparableRun);
    for (size_t i = 0; !expected.failure && !actual.failure && i < expected.outputs.size(); ++i) {
      const Tensor& a = expected.outputs[i].value;
      const Tensor& b = actual.outputs[i].value;
      for (int64_t at = 0; is_float(a.dtype()) && a.shape() == b.shape() && at < a.size(); ++at) {
        const std::string_view kind = special_kind(a.real(at), b.real(at));
        if (!kind.empty() && std::ranges::count(kinds, kind) == 0) kinds.push_back(kind);
      }
    }
  }
  return join(kinds, ", ");
}

}  // namespace passproof
