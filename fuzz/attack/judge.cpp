// Each comparison returns what differs, or an empty text.

#include "fuzz/attack/judge.h"

#include <algorithm>
#include <cmath>

#include "core/eval/infer.h"
#include "core/support/error.h"
#include "properties/refuter/errors.h"

namespace passproof::soundness {
namespace {

constexpr RunOptions kSameDraws{.draws = Draws::Shared};

/// Runtimes refuse a model that declares an output of another element type than it has.
std::string false_declaration(const Graph& graph) {
  const auto is_declared = [&](const Output& output) {
    return graph.values[output.value].declared && !graph.producer(output.value).is_parameter();
  };
  if (std::ranges::none_of(graph.outputs, is_declared)) return "";
  const Facts facts = infer(graph);
  for (const Output& output : graph.outputs) {
    const DType declared = graph.values[output.value].declared.value_or(Type{}).dtype;
    const DType actual = facts[output.value].type.dtype;
    if (declared != DType::Unknown && actual != DType::Unknown && declared != actual)
      return fmt::format("'{}' is declared {}, but is {}", output.name, to_string(declared),
                         to_string(actual));
  }
  return "";
}

std::string type_difference(const Type& before, const Type& after) {
  return before == after ? "" : fmt::format("was {}, and is now {}", to_string(before), to_string(after));
}

std::string bit_difference(const Tensor& before, const Tensor& after) {
  if (!before || !after || before == after) return "";
  if (Type::of(before) != Type::of(after)) return type_difference(Type::of(before), Type::of(after));
  for (int64_t i = 0; is_computable(before.dtype()) && i < before.size(); ++i) {
    const double a = before.real(i);
    const double b = after.real(i);
    const bool is_same = !is_float(before.dtype()) ? before.integer(i) == after.integer(i)
                         : std::isnan(a)           ? std::isnan(b)
                                                   : a == b && std::signbit(a) == std::signbit(b);
    if (!is_same)
      return fmt::format("was {} at {}, and is now {}", element_text(before, i), i, element_text(after, i));
  }
  return "";
}

std::string real_difference(const WideValue& before, const WideValue& after) {
  if (before.fact.type != after.fact.type) return type_difference(before.fact.type, after.fact.type);
  if (!before.reals) return bit_difference(before.fact.value, after.fact.value);
  for (size_t i = 0; i < before.reals->size(); ++i) {
    const Interval& a = (*before.reals)[i];
    const Interval& b = (*after.reals)[i];
    if (a.is_finite() && (b.valueless || are_apart(a, b)))
      return fmt::format("was {} at {}, and is now {}", to_string(a), i, to_string(b));
  }
  return "";
}

template <class Compare>
std::string first_difference(const Graph& graph, Compare compare) {
  for (size_t i = 0; i < graph.outputs.size(); ++i) {
    if (const std::string text = compare(i); !text.empty())
      return fmt::format("'{}' {}", graph.outputs[i].name, text);
  }
  return "";
}

std::string run_difference(const RunResult& expected, const Graph& after, const Inputs& inputs) {
  if (expected.failure) return "";
  const RunResult actual = run(after, inputs, kSameDraws);
  if (actual.failure) return "";
  return first_difference(
      after, [&](size_t i) { return bit_difference(expected.outputs[i].value, actual.outputs[i].value); });
}

std::string gross_difference(const RunResult& expected, const Graph& after, const Inputs& inputs) {
  constexpr double kGross = 0.1;
  const RunResult actual = run(after, inputs, kSameDraws);
  if (actual.failure) return actual.failure->unsupported ? "" : "AFTER fails: " + actual.failure->message;
  return first_difference(after, [&](size_t i) {
    const double error = relative_error(expected.outputs[i].value, actual.outputs[i].value);
    return error > kGross ? fmt::format("is off by {:.3g} of its largest element", error) : "";
  });
}

bool has_values(const WideRun& run) {
  return run.end == WideRun::End::Finished && std::ranges::none_of(run.outputs, [](const WideValue& output) {
           return output.reals && std::ranges::any_of(*output.reals, &Interval::valueless);
         });
}

}  // namespace

Judge::Judge(const Graph& before, const std::vector<Inputs>& candidates, Floats floats, bool is_in_floats)
    : before_(before),
      floats_(floats),
      is_in_floats_(is_in_floats),
      stored_(before),
      declares_falsely_(!false_declaration(before).empty()) {
  for (const Inputs& inputs : candidates) {
    if (is_in_floats) {
      if (RunResult result = run(before, inputs, kSameDraws); !result.failure)
        trials_.push_back({inputs, {}, std::move(result)});
      continue;
    }
    Trial trial{inputs, run_wide(before, inputs)};
    // The interpreter may skip a dead node that fails, and where BEFORE fails AFTER is free.
    if (floats == Floats::Real ? !has_values(trial.wide) : trial.wide.end == WideRun::End::Failed) continue;
    if (floats == Floats::Exact) trial.bits = run(before, inputs, kSameDraws);
    if (trial.bits.failure) continue;
    work_ = std::max({work_, trial.wide.work, trial.bits.work});
    trials_.push_back(std::move(trial));
  }
}

std::string Judge::difference_on(const Trial& trial, const Graph& after) const {
  if (is_in_floats_) return gross_difference(trial.bits, after, trial.inputs);
  if (floats_ == Floats::Exact) return run_difference(trial.bits, after, trial.inputs);
  const WideRun actual = run_wide(after, trial.inputs, &stored_);
  if (actual.end == WideRun::End::Undecided) return "";
  if (actual.end == WideRun::End::Failed) return "AFTER fails: " + actual.reason;
  std::string difference = first_difference(
      after, [&](size_t i) { return real_difference(trial.wide.outputs[i], actual.outputs[i]); });
  // What IsNaN and IsInf see at a pole is a matter of IEEE 754, so the interpreter has to agree.
  if (!difference.empty() && (trial.wide.watched_a_pole || actual.watched_a_pole) &&
      run_difference(run(before_, trial.inputs, kSameDraws), after, trial.inputs).empty())
    return "";
  return difference;
}

std::optional<Difference> Judge::tell_apart(const Graph& after) const {
  if (trials_.empty()) return std::nullopt;
  if (std::string message = declares_falsely_ ? "" : false_declaration(after); !message.empty())
    return Difference{std::move(message), first_inputs()};
  for (const auto& trial : trials_) {
    if (std::string message = difference_on(trial, after); !message.empty())
      return Difference{std::move(message), trial.inputs};
  }
  return std::nullopt;
}

}  // namespace passproof::soundness
