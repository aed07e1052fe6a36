#include "properties/refuter/hazards.h"

#include <algorithm>
#include <cmath>

#include "core/eval/infer.h"
#include "core/eval/signature.h"
#include "core/ir/op_def.h"
#include "core/ir/queries.h"
#include "core/support/clock.h"
#include "properties/refuter/errors.h"
#include "properties/refuter/wide.h"

namespace passproof {
namespace {

constexpr double kLargestOrdinary = 10'000;
constexpr int64_t kWorkOfAStep = 300;
/// BEFORE must be this many times as accurate as AFTER.
constexpr double kClearlyBetter = 64;
/// Under `lossy` digits are lost on purpose, so only an overflow that does this much harm counts.
constexpr double kRuinous = 0.25;

/// Each element is `centre`, give or take `spread`.
struct Region {
  double centre;
  double spread;
};
// The likeliest first: overflows, underflows, and then a large mean beside a small variance.
constexpr std::array<Region, 13> kRegions{{{0, kLargestOrdinary},
                                           {1, 0},
                                           {0, 300},
                                           {0, 1e-4},
                                           {-200, 10},
                                           {kLargestOrdinary - 1, 1},
                                           {0, 30},
                                           {200, 10},
                                           {0, 0},
                                           {-1, 0},
                                           {0, 1e-25},
                                           {1 - kLargestOrdinary, 1},
                                           {0, 1e-2}}};

double largest_magnitude(const Tensor& tensor) {
  double largest = 0;
  for (int64_t at = 0; at < tensor.size(); ++at) largest = std::max(largest, std::abs(tensor.real(at)));
  return largest;
}

bool has_nan(const Tensor& tensor) {
  for (int64_t at = 0; at < tensor.size(); ++at) {
    if (std::isnan(tensor.real(at))) return true;
  }
  return false;
}

/// BEFORE adds a number so large that it leaves no fraction, as in (x + 12582912) - 12582912, and AFTER does
/// not.
bool rounds_on_purpose(const Graph& graph) {
  return std::ranges::any_of(graph.nodes, [&](const Node& node) {
    return (node.is(prim::Add) || node.is(prim::Sub)) &&
           std::ranges::any_of(node.operands, [&](ValueId operand) {
             const Node& source = graph.producer(operand);
             if (!source.is_constant() || source.payload().size() != 1 || !is_float(source.payload().dtype()))
               return false;
             const double spacing =
                 2 * unit_roundoff(source.payload().dtype()) * std::abs(source.payload().real(0));
             return spacing == 1 || spacing == 1.5;
           });
  });
}

class HazardFinder {
 public:
  HazardFinder(const Graph& before, const Graph& after, const Contract& contract)
      : before_(before), after_(after), contract_(contract) {
    const Facts facts = infer(before);
    for (const Node& node : before.nodes) {
      for (const ValueId result : node.results) {
        const DType type = facts[result].type.dtype;
        if (is_float(type)) roundoff_ = std::max(roundoff_, unit_roundoff(type));
        const auto is_real = [&](ValueId operand) {
          return operand != kNone && is_float(facts[operand].type.dtype) && !facts[operand].value;
        };
        if (std::ranges::none_of(node.operands, is_real)) continue;
        const bool is_step =
            node.def != nullptr && (node.def->has(kStep) || node.is(prim::Round) || node.is(prim::Mod) ||
                                    (!is_float(type) && node.def->parsed->operand(0).value_relevant));
        has_steps_ = has_steps_ || is_step;
      }
    }
  }

  std::optional<Hazard> on(const Sample& sample) const {
    if (sample.result.failure || !meets_assumptions(before_, sample.inputs, contract_.assumptions))
      return std::nullopt;
    const RunResult actual = run(after_, inputs_for(after_, before_, sample.inputs), kComparableRun);
    for (size_t output = 0; !actual.failure && output < actual.outputs.size(); ++output) {
      const Tensor& expected = sample.result.outputs[output].value;
      const Tensor& got = actual.outputs[output].value;
      if (!is_float(expected.dtype()) || !is_finite(expected) || expected.shape() != got.shape()) continue;
      const double error = relative_error(expected, got);
      // Near the smallest numbers, nothing has all its digits.
      if (is_finite(got) &&
          (error <= (contract_.is_lossy ? kRuinous : std::sqrt(roundoff_)) ||
           largest_magnitude(expected) * roundoff_ < std::sqrt(smallest_subnormal(DType::F32))))
        continue;
      if (is_tolerated(expected, got) || !is_accurate(sample, output, error)) continue;
      if (std::optional<Hazard> hazard = described(sample.inputs, output, expected, got)) return hazard;
    }
    return std::nullopt;
  }

 private:
  bool is_tolerated(const Tensor& expected, const Tensor& got) const {
    for (int64_t at = 0; at < expected.size(); ++at) {
      if (!(std::abs(got.real(at) - expected.real(at)) <=
            contract_.atol + contract_.rtol * std::abs(expected.real(at))))
        return false;
    }
    return true;
  }

  bool is_accurate(const Sample& sample, size_t output, double error_of_after) const {
    if (loses_a_rounding_) return true;
    const Tensor& own = sample.result.outputs[output].value;
    const double allowed = std::min(std::sqrt(roundoff_), error_of_after / kClearlyBetter);
    const RunResult exact = run_wide(before_, sample.inputs, kComparableRun).result;
    if (exact.failure || relative_error(own, exact.outputs[output].value) > allowed) return false;
    // A step turns any rounding error into a large one, and BEFORE may only have been lucky.
    RunOptions shaken = kComparableRun;
    for (shaken.jitter_seed = 1; has_steps_ && std::isfinite(error_of_after) && shaken.jitter_seed <= 4;
         ++shaken.jitter_seed) {
      const RunResult moved = run(before_, sample.inputs, shaken);
      if (moved.failure || 4 * relative_error(own, moved.outputs[output].value) > error_of_after)
        return false;
    }
    return true;
  }

  std::optional<Hazard> described(const std::vector<Tensor>& inputs, size_t output, const Tensor& expected,
                                  const Tensor& got) const {
    const std::vector<Tensor> own_inputs = inputs_for(after_, before_, inputs);
    Evaluation evaluation = start_run(kComparableRun);
    const Facts values = evaluate(after_, facts_of(own_inputs), evaluation);
    auto [start, trouble] = first_trouble(values, run_wide(after_, own_inputs, kComparableRun).values);
    if (contract_.is_lossy && is_finite(got) && trouble != "overflows") return std::nullopt;
    const bool is_real = start == kNone && !loses_a_rounding_;
    if (start == kNone)
      std::tie(start, trouble) = std::pair(after_.outputs[output].value,
                                           loses_a_rounding_ ? "is no longer rounded" : "loses its digits");
    int64_t worst = 0;
    const auto gap = [&](int64_t at) {
      return std::isfinite(got.real(at)) ? std::abs(got.real(at) - expected.real(at)) : HUGE_VAL;
    };
    for (int64_t at = 1; at < got.size(); ++at) worst = gap(at) > gap(worst) ? at : worst;
    const std::string effect =
        fmt::format("output '{}' has {} where BEFORE has {}", before_.outputs[output].name,
                    element_text(got, worst), element_text(expected, worst));
    return Hazard{fmt::format("{} {} in {}, so that {}", describe(after_, after_.values[start].producer),
                              trouble, to_string(values[start].type.dtype), effect),
                  describe_value(after_, start), inputs, is_real, effect};
  }

  /// The first value that is computed from finite operands, and is not finite itself. Without one, the first
  /// that is far from exact.
  std::pair<ValueId, std::string_view> first_trouble(const Facts& values, const Facts& exact) const {
    const Facts fixed = infer(after_);
    std::pair<ValueId, std::string_view> inexact{kNone, ""};
    for (ValueId value = 0; value < after_.value_count(); ++value) {
      const Tensor& own = values[value].value;
      const Node& node = after_.producer(value);
      if (!is_float(own.dtype()) || !node.is_operator() || fixed[value].value) continue;
      const auto is_ordinary = [&](ValueId operand) {
        return operand == kNone || is_finite(values[operand].value);
      };
      const auto is_a_mask = [&](ValueId operand) {
        return operand != kNone && is_float(fixed[operand].value.dtype()) &&
               largest_magnitude(fixed[operand].value) >= kLargestOrdinary;
      };
      if (!is_finite(own) && std::ranges::all_of(node.operands, is_ordinary) &&
          (has_nan(own) || std::ranges::none_of(node.operands, is_a_mask))) {
        if (!has_nan(own) && inexact.second != "underflows") return {value, "overflows"};
        return inexact.first != kNone ? inexact : std::pair(value, "gives NaN");
      }
      if (inexact.first == kNone && exact[value].value &&
          relative_error(exact[value].value, own) > std::sqrt(unit_roundoff(own.dtype())))
        inexact = {value, largest_magnitude(exact[value].value) * unit_roundoff(own.dtype()) <
                                  smallest_subnormal(own.dtype())
                              ? "underflows"
                              : "loses its digits"};
    }
    return inexact;
  }

  const Graph& before_;
  const Graph& after_;
  const Contract& contract_;
  const bool loses_a_rounding_ = rounds_on_purpose(before_) && !rounds_on_purpose(after_);
  double roundoff_ = 0;  ///< Of BEFORE's narrowest float.
  bool has_steps_ = false;
};

Tensor moved_into(Region region, const Tensor& like, const std::string& name, const InputHints& hints,
                  Random& random) {
  double least = region.centre - region.spread;
  double most = region.centre + region.spread;
  for (const auto* ranges : {&hints.ranges, &hints.assumptions.ranges}) {
    if (!ranges->contains(name)) continue;
    const auto [low, high] = std::pair<double, double>(ranges->at(name));
    std::tie(least, most) = std::pair(std::clamp(least, low, high), std::clamp(most, low, high));
  }
  return random_tensor(like.dtype(), like.shape(), least, most, random);
}

}  // namespace

std::optional<Hazard> find_hazard(const Graph& before, const Graph& after, Samples& samples,
                                  const InputHints& hints, const Contract& contract, int64_t work) {
  const Sample* base = samples.at(0);
  if (base == nullptr) return std::nullopt;
  const HazardFinder finder(before, after, contract);
  const int64_t each = 2 * (base->result.work + kWorkOfAStep * before.node_count());
  const auto is_ordinary = [](const Tensor& input) {
    return !is_float(input.dtype()) || (is_finite(input) && largest_magnitude(input) <= kLargestOrdinary);
  };
  for (size_t i = 0; samples.are_given() ? samples.at(i) != nullptr : i == 0 && work >= each; ++i) {
    if (!samples.are_given() && !std::ranges::all_of(base->inputs, is_ordinary)) break;
    if (std::optional<Hazard> hazard = finder.on(*samples.at(i))) return hazard;
  }
  std::vector<size_t> floats;
  for (size_t position = 0; position < base->inputs.size() && !samples.are_given(); ++position) {
    if (is_float(base->inputs[position].dtype()) && !before.inputs[position].fallback)
      floats.push_back(position);
  }
  Random random(1);
  // All inputs at once, and then each alone.
  for (size_t turn = 0; turn < (floats.size() > 1 ? floats.size() + 1 : floats.size()); ++turn) {
    for (const Region region : kRegions) {
      work -= each;
      if (work < 0 || is_out_of_time()) return std::nullopt;
      Sample sample{base->inputs};
      for (const size_t position : turn == 0 ? floats : std::vector{floats[turn - 1]})
        sample.inputs[position] =
            moved_into(region, sample.inputs[position], describe_value(before, before.inputs[position].value),
                       hints, random);
      sample.result = run(before, sample.inputs, kComparableRun);
      if (std::optional<Hazard> hazard = finder.on(sample)) return hazard;
    }
  }
  return std::nullopt;
}

}  // namespace passproof
