#include "properties/verify/runtime_pair.h"

#include <algorithm>

#include "core/eval/dialect.h"
#include "core/eval/interface.h"
#include "core/eval/roundings.h"
#include "core/support/clock.h"
#include "properties/refuter/compare.h"
#include "properties/refuter/errors.h"
#include "properties/refuter/wide.h"

namespace passproof {
namespace {

constexpr int kNudges = 8;
constexpr uint64_t kShakes = 6;
constexpr double kMarginOverNoise = 4;
/// Sigmoid and its like are off by some rounding errors of the number 1, however small their result is.
constexpr double kLeastScale = 0.1;
constexpr double kSizeOfAMask = 1e4;
/// Through a contested node, as the specification has it.
constexpr RunOptions kLenientRun{.draws = Draws::Shared};

double coarsest_roundoff(const Graph& graph) {
  double roundoff = unit_roundoff(DType::F32);
  for (const Fact& fact : infer(graph)) {
    if (is_float(fact.type.dtype) && !is_narrow(fact.type.dtype))
      roundoff = std::max(roundoff, unit_roundoff(fact.type.dtype));
  }
  return roundoff;
}

bool has_draws(const Graph& graph) {
  return std::ranges::any_of(graph.nodes, [](const Node& node) {
    return (node.def != nullptr && node.def->draws != nullptr && node.def->draws(node)) ||
           node.attributes.contains("seed") ||
           std::ranges::any_of(node.bodies, [](const Body& body) { return has_draws(*body.graph); });
  });
}

double distance(const Tensor& a, const Tensor& b, int64_t at) {
  if (!is_float(a.dtype())) return std::abs(static_cast<double>(a.integer(at) - b.integer(at)));
  const double x = a.real(at);
  const double y = b.real(at);
  return x == y || (std::isnan(x) && std::isnan(y)) ? 0 : std::isnan(x - y) ? HUGE_VAL : std::abs(x - y);
}

double scale_of(const Tensor& tensor) {
  double scale = kLeastScale;
  for (int64_t at = 0; at < tensor.size(); ++at) {
    if (const double size = std::abs(tensor.real(at)); size < kSizeOfAMask) scale = std::max(scale, size);
  }
  return scale;
}

Tensor nudged(const Tensor& tensor, Random& random) {
  if (!is_float(tensor.dtype())) return tensor;
  Tensor result(tensor.dtype(), tensor.shape());
  for (int64_t at = 0; at < tensor.size(); ++at) {
    const auto steps = static_cast<double>(random.between(-4, 4));
    result.set(at, tensor.real(at) * (1 + steps * unit_roundoff(tensor.dtype())));
  }
  return result;
}

bool meets_a_subnormal(const Graph& graph, const std::vector<Tensor>& inputs) {
  Evaluation evaluation = start_run(kLenientRun);
  return std::ranges::any_of(evaluate(graph, facts_of(inputs), evaluation), [](const Fact& fact) {
    const DType type = fact.type.dtype;
    for (int64_t at = 0; fact.value && (type == DType::F32 || type == DType::F64) && at < fact.value.size();
         ++at) {
      const double number = fact.value.real(at);
      if ((type == DType::F32 ? std::fpclassify(static_cast<float>(number)) : std::fpclassify(number)) ==
          FP_SUBNORMAL)
        return true;
    }
    return false;
  });
}

/// Where it fails, it has no opinion.
std::vector<RuntimeRun> interpreted(const Graph& graph, const std::vector<std::vector<Tensor>>& samples,
                                    double seconds) {
  const Stopwatch stopwatch;
  std::vector<RuntimeRun> runs(samples.size(), {.is_loaded = true});
  for (size_t i = 0; i < samples.size(); ++i) {
    runs[i].message = input_mismatch(graph, samples[i]);
    if (!runs[i].message.empty()) continue;
    const RunResult result = run(graph, samples[i], {.is_strict = true});
    if (result.failure) runs[i].message = result.failure->message;
    if (result.failure) continue;
    runs[i].end = RuntimeRun::End::Ran;
    runs[i].outputs = result.tensors();
    if (stopwatch.seconds() > seconds) break;
  }
  return runs;
}

std::vector<RuntimeRun> run_wired(const RuntimeSide& side, std::vector<std::vector<Tensor>> samples,
                                  double seconds) {
  const RuntimeRun unadapted{.message = "the adapter fails"};
  for (std::vector<Tensor>& inputs : samples) {
    std::optional<std::vector<Tensor>> fed = passed_through(side.wiring->feed, inputs);
    if (!fed) return {samples.size(), unadapted};
    inputs = *std::move(fed);
  }
  std::vector<RuntimeRun> runs = side.runtime->run(side.graph, side.written, samples, seconds);
  for (RuntimeRun& run : runs) {
    if (!run.ran()) continue;
    std::optional<std::vector<Tensor>> collected = passed_through(side.wiring->collect, run.outputs);
    run = collected ? RuntimeRun{run.end, "", true, *std::move(collected)} : unadapted;
  }
  return runs;
}

}  // namespace

Runtime* leading_runtime(const std::array<RuntimeSide, 2>& sides) {
  // Both are waited for, so that a process that is forked afterwards shares them.
  Runtime* first = sides[0].has_runtime() ? sides[0].runtime : nullptr;
  return sides[1].has_runtime() ? sides[1].runtime : first;
}

RuntimePair::RuntimePair(std::array<RuntimeSide, 2> sides, Contract contract)
    : sides_(std::move(sides)),
      contract_(std::move(contract)),
      roundoff_(std::max(coarsest_roundoff(sides_[0].functional), coarsest_roundoff(sides_[1].functional))),
      draws_(has_draws(sides_[0].graph) || has_draws(sides_[1].graph)),
      is_conversion_(contract_.is_lossy &&
                     (has_roundings(sides_[0].functional) || has_roundings(sides_[1].functional))) {}

std::vector<RuntimeRun> RuntimePair::run_side(int side, const std::vector<std::vector<Tensor>>& samples,
                                              double seconds) const {
  const auto& [graph, functional, written, runtime, wiring] = sides_[side];
  std::vector<std::vector<Tensor>> own = samples;
  const bool is_as_written = wiring == nullptr && sides_[side].has_runtime();
  for (std::vector<Tensor>& inputs : own)
    inputs = inputs_for(is_as_written ? graph : functional, sides_[0].graph, inputs);
  if (!sides_[side].has_runtime()) return interpreted(functional, own, seconds);
  if (wiring != nullptr) return run_wired(sides_[side], std::move(own), seconds);
  std::vector<RuntimeRun> runs = runtime->run(graph, written, own, seconds);
  for (RuntimeRun& run : runs) {
    if (!run.ran()) continue;
    const size_t count = graph.outputs.size();
    const std::vector<Tensor> given =
        std::exchange(run.outputs, std::vector<Tensor>(functional.outputs.size()));
    std::copy_n(given.begin(), std::min(count, given.size()), run.outputs.begin());
    for (size_t i = count; i < std::min(given.size(), count + graph.inputs.size()); ++i) {
      const std::string name = name_after_call(graph.values[graph.inputs[i - count].value].name);
      const auto found = std::ranges::find(functional.outputs, name, &Output::name);
      if (found != functional.outputs.end()) run.outputs[found - functional.outputs.begin()] = given[i];
    }
  }
  return runs;
}

std::vector<RuntimeTrial> RuntimePair::run(const std::vector<std::vector<Tensor>>& samples,
                                           double seconds) const {
  std::vector<RuntimeTrial> trials;
  std::vector<std::vector<Tensor>> taken;
  for (RuntimeRun& run : run_side(0, samples, seconds)) {
    trials.push_back({samples[trials.size()], std::move(run)});
    if (trials.back().before.ran()) taken.push_back(trials.back().inputs);
  }
  if (taken.empty()) return trials;
  std::vector<RuntimeRun> runs = run_side(1, taken, HUGE_VAL);
  for (size_t next = 0; RuntimeTrial & trial : trials) {
    if (trial.before.ran()) trial.after = std::move(runs[next++]);
  }
  return trials;
}

std::vector<RuntimePair::Gap> RuntimePair::gaps_in(const RuntimeTrial& trial) const {
  // Over the reals, BEFORE has no meaning where it is not finite.
  const bool is_meaningful = std::ranges::all_of(
      trial.before.outputs, [](const Tensor& output) { return !output || is_finite(output); });
  std::vector<Gap> gaps;
  for (size_t output = 0; !draws_ && output < trial.before.outputs.size(); ++output) {
    const Tensor& expected = trial.before.outputs[output];
    const Tensor& actual = trial.after.outputs.at(output);
    if (!expected || !actual) continue;
    if (expected.shape() != actual.shape() || (expected.dtype() != actual.dtype() && !is_conversion_)) {
      gaps.push_back({output, kNone, HUGE_VAL});
      continue;
    }
    if (is_conversion_ || !is_meaningful || expected == actual) continue;
    const double tolerance = std::sqrt(roundoff_) / 4;
    const double floor = contract_.atol + tolerance * scale_of(expected);
    Gap widest{output, kNone, 0};
    for (int64_t at = 0; at < expected.size(); ++at) {
      const double size = distance(expected, actual, at);
      const double allowed = floor + (contract_.rtol + tolerance) * std::abs(expected.real(at));
      if (size > widest.size && (size > allowed || !is_float(expected.dtype()))) widest = {output, at, size};
    }
    if (widest.at != kNone) gaps.push_back(widest);
  }
  return gaps;
}

void RuntimePair::excuse(std::vector<Gap>& gaps, const std::vector<Tensor>& steady,
                         const std::vector<Tensor>& moved) {
  std::erase_if(gaps, [&](const Gap& gap) {
    if (gap.output >= std::min(steady.size(), moved.size())) return false;
    const Tensor& a = steady[gap.output];
    const Tensor& b = moved[gap.output];
    if (a.shape() != b.shape()) return true;
    if (gap.at == kNone || a.dtype() != b.dtype() || !is_computable(a.dtype())) return false;
    double noise = 0;
    for (int64_t at = 0; at < a.size(); ++at) noise = std::max(noise, distance(a, b, at));
    return gap.size <= kMarginOverNoise * noise;
  });
}

void RuntimePair::excuse_by_nudged_inputs(std::vector<Gap>& gaps, const RuntimeTrial& trial) const {
  Random random(0, 0);
  std::vector<std::vector<Tensor>> samples(kNudges, trial.inputs);
  for (std::vector<Tensor>& inputs : samples) {
    for (Tensor& input : inputs) input = nudged(input, random);
  }
  samples.push_back(trial.inputs);
  const std::vector<RuntimeTrial> others = run(samples);
  // A kernel that reads stray memory moves too, but not by rounding.
  const bool repeats = others.back().after.outputs == trial.after.outputs;
  for (const RuntimeTrial& other : others) {
    excuse(gaps, trial.before.outputs, other.before.outputs);
    if (repeats) excuse(gaps, trial.after.outputs, other.after.outputs);
  }
}

void RuntimePair::excuse_by_our_runs(std::vector<Gap>& gaps, const std::vector<Tensor>& inputs) const {
  const Graph& before = sides_[0].functional;
  const Graph& after = sides_[1].functional;
  const std::array arguments{inputs, inputs_for(after, before, inputs)};
  if (!input_mismatch(after, arguments[1]).empty()) return;
  const std::array plain{passproof::run(before, arguments[0], kLenientRun),
                         passproof::run(after, arguments[1], kLenientRun)};
  // One runtime may flush to zero what another keeps, or order a tie in another way.
  const bool has_two_runtimes = sides_[0].runtime != sides_[1].runtime;
  if (has_two_runtimes &&
      ((plain[0].failure && plain[0].failure->unspecified) || meets_a_subnormal(after, arguments[1])))
    std::erase_if(gaps, [](const Gap& gap) { return gap.at != kNone; });
  // We see the same gap, and know it for rounding or for a mask that is assumed.
  if (!plain[0].failure && !plain[1].failure &&
      (contract_.assumptions.masks ||
       !compare_on(before, after, {inputs, plain[0]}, {.rtol = contract_.rtol, .atol = contract_.atol},
                   kLenientRun)
            .failure))
    excuse(gaps, plain[0].tensors(), plain[1].tensors());
  for (const int side : {0, 1}) {
    if (plain[side].failure || gaps.empty()) continue;
    const WideRun wide = run_wide(sides_[side].functional, arguments[side], kLenientRun);
    std::erase_if(gaps, [&](const Gap& gap) {
      return !wide.result.failure && gap.at != kNone &&
             (side == 0 ? wide.is_doubtful : wide.left_range)[gap.output];
    });
    // Either may keep more bits than the types have.
    if (has_two_runtimes && side == 0) excuse(gaps, plain[side].tensors(), wide.result.tensors());
    RunOptions shaken = kLenientRun;
    for (shaken.jitter_seed = 1; shaken.jitter_seed <= kShakes && !gaps.empty(); ++shaken.jitter_seed)
      excuse(gaps, plain[side].tensors(),
             passproof::run(sides_[side].functional, arguments[side], shaken).tensors());
  }
}

bool RuntimePair::looks_different(const RuntimeTrial& trial) const {
  return !trial.after.ran() || !gaps_in(trial).empty();
}

std::optional<Failure> RuntimePair::difference(const RuntimeTrial& trial) const {
  const std::string place = "in " + leading_runtime(sides_)->name();
  if (!trial.after.ran()) {
    return Failure{FailureKind::Invalid,
                   fmt::format("{}, AFTER {}: {}", place, trial.after.is_loaded ? "fails" : "does not load",
                               trial.after.message),
                   trial.inputs};
  }
  std::vector<Gap> gaps = gaps_in(trial);
  if (!gaps.empty()) excuse_by_nudged_inputs(gaps, trial);
  if (!gaps.empty()) excuse_by_our_runs(gaps, trial.inputs);
  if (gaps.empty()) return std::nullopt;
  const auto [output, at, size] = gaps.front();
  const std::string& name = sides_[0].functional.outputs[output].name;
  const Tensor& expected = trial.before.outputs[output];
  const Tensor& actual = trial.after.outputs[output];
  if (at == kNone) {
    const bool is_retyped = expected.shape() == actual.shape();
    return Failure{
        is_retyped ? FailureKind::Dtype : FailureKind::Shape,
        fmt::format("{}, the {} of output '{}' changes", place, is_retyped ? "element type" : "shape", name),
        trial.inputs,
        fmt::format("{}: {} before, {} after", name, to_string(Type::of(expected)),
                    to_string(Type::of(actual)))};
  }
  const Shape index = index_at(at, expected.shape());
  return Failure{FailureKind::Value,
                 fmt::format("{}, output '{}' changes", place, name),
                 trial.inputs,
                 difference_text(name, index, expected, actual),
                 std::isfinite(size) ? size / std::max(std::abs(expected.real(at)), 1.0) : 1,
                 name,
                 index};
}

}  // namespace passproof
