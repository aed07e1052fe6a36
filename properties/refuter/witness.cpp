#include "properties/refuter/witness.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include "properties/refuter/closeness.h"
#include "properties/refuter/interface.h"

namespace passproof {
namespace {

constexpr int64_t kMostElementsEdited = 32;
constexpr int64_t kWorkToSimplify = 1'000'000;
constexpr double kLeniencyOfAClearerWitness = 50;

Tensor mapped(const Tensor& tensor, const std::function<double(int64_t, double)>& function) {
  Tensor result(tensor.dtype(), tensor.shape());
  for (int64_t i = 0; i < tensor.size(); ++i) {
    const double value = function(i, tensor.real(i));
    // Going through a double would change a large integer.
    if (value == tensor.real(i) && !is_float(tensor.dtype())) {
      result.copy(i, tensor, i);
    } else {
      result.set(i, value);
    }
  }
  return result;
}

class WitnessSimplifier {
 public:
  WitnessSimplifier(const Graph& before, const Graph& after, const Contract& contract, Failure failure,
                    std::vector<Tensor> inputs)
      : before_(before),
        after_(after),
        contract_(contract),
        best_(std::move(failure)),
        inputs_(std::move(inputs)) {}

  Failure simplify() && {
    for (size_t position = 0; position < inputs_.size(); ++position) {
      if (!is_computable(inputs_[position].dtype())) continue;
      const auto attempt = [&](const std::function<double(int64_t, double)>& edit) {
        return try_input(position, mapped(inputs_[position], edit));
      };
      if (attempt([](int64_t, double) { return 0; }) || attempt([](int64_t, double) { return 1; })) continue;
      attempt([](int64_t, double value) { return std::round(value) + 0.0; });
      for (int64_t at = 0; at < inputs_[position].size() && inputs_[position].size() <= kMostElementsEdited;
           ++at) {
        if (!attempt([&](int64_t i, double value) { return i == at ? 0 : value; })) {
          attempt([&](int64_t i, double value) { return i == at ? 1 : value; });
        }
      }
    }
    return std::move(best_);
  }

 private:
  bool try_input(size_t position, Tensor candidate) {
    if (candidate == inputs_[position]) return true;
    if (work_ > kWorkToSimplify) return false;
    Sample sample{inputs_};
    sample.inputs[position] = std::move(candidate);
    sample.result = run(before_, sample.inputs, kComparableRun);
    work_ += 8 * sample.result.work;
    if (sample.result.failure) return false;
    std::optional<Failure> failure = compare_on(before_, after_, sample, contract_).failure;
    if (!failure || failure->kind != best_.kind ||
        failure->magnitude < std::min(best_.magnitude, kClearDifference))
      return false;
    best_ = *std::move(failure);
    inputs_ = std::move(sample.inputs);
    return true;
  }

  const Graph& before_;
  const Graph& after_;
  const Contract& contract_;
  Failure best_;
  std::vector<Tensor> inputs_;
  int64_t work_ = 0;
};

}  // namespace

bool looks_alike(const Graph& before, const Graph& after, const Sample& sample, double leniency) {
  const RunResult actual = run(after, arguments_for(before, after, sample.inputs), kComparableRun);
  return std::ranges::equal(sample.result.outputs, actual.outputs, [&](const Fact& a, const Fact& b) {
    return are_close(a.value, b.value, leniency);
  });
}

Comparison search_for_difference(const Graph& before, const Graph& after, Samples& samples,
                                 const Contract& contract) {
  Comparison found;
  const Sample* witness = nullptr;
  std::shared_ptr<const Absence> contested;
  bool has_run = false;
  for (size_t i = 0; const Sample* sample = samples.at(i); ++i) {
    // To rule out rounding takes dozens of runs, which a slightly clearer witness is not worth.
    if (found.failure && sample->result.work > kWorkToSimplify &&
        looks_alike(before, after, *sample, kLeniencyOfAClearerWitness))
      continue;
    Comparison comparison = compare_on(before, after, *sample, contract);
    if (comparison.unsupported && comparison.unsupported->is_final() && !found.failure) return comparison;
    if (comparison.unsupported) contested = comparison.unsupported;
    has_run = has_run || !comparison.unsupported;
    if (comparison.failure && (!found.failure || comparison.failure->magnitude > found.failure->magnitude)) {
      found = std::move(comparison);
      witness = sample;
    }
    if (found.failure && found.failure->magnitude >= kClearDifference) break;
  }
  if (!has_run) return {.unsupported = contested};
  if (found.failure && witness != nullptr && samples.is_cheap() && samples.is_editable()) {
    found.failure = WitnessSimplifier(before, after, contract, *found.failure, witness->inputs).simplify();
  }
  return found;
}

}  // namespace passproof
