#include "properties/refuter/compare.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/prim/loops.h"
#include "core/support/error.h"
#include "core/support/jobs.h"
#include "properties/refuter/interface.h"
#include "properties/refuter/wide.h"

namespace passproof {
namespace {

// An element that flips between two values goes unnoticed once in 2^kNoiseRuns for each graph.
constexpr uint64_t kNoiseRuns = 12;
constexpr size_t kFewSuspects = 16;
constexpr double kNoiseMargin = 4;
// About ten milliseconds.
constexpr int64_t kWorkWorthAProcess = 1'000'000;

/// Something that a run shows to the outside.
struct Observation {
  std::string name;
  Tensor tensor;
  // In a wide run.
  bool is_doubtful = false;
  bool left_range = false;
};
using Observations = std::vector<Observation>;

void observe(const std::string& name, const Fact& fact, Observations& seen) {
  if (!fact.items) return seen.push_back({name, fact.value});
  for (size_t i = 0; i < fact.items->size(); ++i)
    observe(fmt::format("{}.{}", name, i), (*fact.items)[i], seen);
}

bool tensor_less(const Tensor& a, const Tensor& b) {
  if (a.dtype() != b.dtype() || a.shape() != b.shape())
    return std::pair(a.dtype(), a.shape()) < std::pair(b.dtype(), b.shape());
  for (int64_t i = 0; is_computable(a.dtype()) && i < a.size(); ++i) {
    const auto key = [&](const Tensor& tensor) {
      const double value = tensor.real(i);
      return std::isnan(value) ? std::tuple(true, 0.0, false) : std::tuple(false, value, std::signbit(value));
    };
    if (key(a) != key(b)) return key(a) < key(b);
  }
  return false;
}

/// Effects are sorted, since the order of those that no edge orders is free. The prover checks the order.
Observations observe(const Graph& graph, const RunResult& result) {
  Observations seen;
  for (size_t i = 0; i < result.outputs.size(); ++i) observe(graph.outputs[i].name, result.outputs[i], seen);
  std::vector<Effect> effects = result.effects;
  std::ranges::stable_sort(effects, [](const Effect& a, const Effect& b) {
    return a.op != b.op ? a.op < b.op
                        : std::ranges::lexicographical_compare(a.operands, b.operands, tensor_less);
  });
  for (const Effect& effect : effects) {
    for (const Tensor& operand : effect.operands) seen.push_back({effect.op + "(..)", operand});
  }
  return seen;
}

bool same_element(const Tensor& a, const Tensor& b, int64_t at) {
  if (!is_float(a.dtype())) return a.integer(at) == b.integer(at);
  const double x = a.real(at);
  const double y = b.real(at);
  return std::isnan(x) ? std::isnan(y) : x == y && std::signbit(x) == std::signbit(y);
}

std::optional<Failure> compare_forms(const RunResult& expected, const RunResult& actual,
                                     const Observations& old_seen, const Observations& new_seen) {
  if (expected.effects.size() != actual.effects.size()) {
    return Failure{FailureKind::Multiplicity, fmt::format("{} effects happened before, and {} after",
                                                          expected.effects.size(), actual.effects.size())};
  }
  if (old_seen.size() != new_seen.size()) return Failure{FailureKind::Shape, "a sequence has another length"};
  for (size_t i = 0; i < old_seen.size(); ++i) {
    const Type old_type = Type::of(old_seen[i].tensor);
    const Type new_type = Type::of(new_seen[i].tensor);
    if (old_type == new_type) continue;
    const bool retyped = old_type.dtype != new_type.dtype;
    return Failure{
        retyped ? FailureKind::Dtype : FailureKind::Shape,
        fmt::format("the {} of output '{}' changes", retyped ? "element type" : "shape", old_seen[i].name),
        {},
        fmt::format("{}: {} before, {} after", old_seen[i].name, to_string(old_type), to_string(new_type))};
  }
  return std::nullopt;
}

/// After NonZero, for one, a shape depends on contents, and so may depend on how they were rounded.
bool rounding_moves_a_shape(const Graph& graph, const std::vector<Tensor>& inputs, const RunResult& plain,
                            RunOptions options) {
  const Facts facts = infer(graph);
  const auto is_inferred = [&](const Output& output) {
    const std::optional<Dims>& dims = facts[output.value].type.dims;
    return dims && std::ranges::none_of(*dims, &Dim::has_unknown);
  };
  if (std::ranges::all_of(graph.outputs, is_inferred)) return false;
  options.spares_constants = true;
  for (options.jitter_seed = 1; options.jitter_seed <= kNoiseRuns; ++options.jitter_seed) {
    if (!std::ranges::equal(run(graph, inputs, options).outputs, plain.outputs, {}, &Fact::type, &Fact::type))
      return true;
  }
  return false;
}

/// An overflow or an underflow may decide how many elements NonZero finds, where the reals have neither.
bool range_moves_a_shape(const Graph& before, const Graph& after, const std::vector<Tensor>& inputs,
                         const RunOptions& options) {
  const WideRun old_run = run_wide(before, inputs, options);
  const WideRun new_run = run_wide(after, arguments_for(before, after, inputs), options);
  const Facts old_facts = infer(before);
  const Facts new_facts = infer(after);
  const auto is_counted = [](const Type& type) {
    return !type.dims || std::ranges::any_of(*type.dims, &Dim::has_unknown);
  };
  if (old_run.result.failure || new_run.result.failure) return false;
  bool is_any_counted = false;
  for (size_t i = 0; i < before.outputs.size(); ++i) {
    const bool counts = is_counted(old_facts[before.outputs[i].value].type) ||
                        is_counted(new_facts[after.outputs[i].value].type);
    if (counts && (old_run.left_range[i] || new_run.left_range[i])) return true;
    if (old_run.result.outputs[i].type.dims != new_run.result.outputs[i].type.dims) return false;
    is_any_counted =
        is_any_counted ||
        (counts && std::ranges::any_of(inputs, [](const Tensor& input) { return is_float(input.dtype()); }));
  }
  return is_any_counted;
}

/// An element that differs, by more than has been explained so far.
struct Suspect {
  size_t observation;
  int64_t at;
  double gap;
};

std::vector<Suspect> differing_elements(const Observations& old_seen, const Observations& new_seen) {
  std::vector<Suspect> suspects;
  for (size_t i = 0; i < old_seen.size(); ++i) {
    const Tensor& a = old_seen[i].tensor;
    const Tensor& b = new_seen[i].tensor;
    if (a == b || !is_computable(a.dtype())) continue;
    for (int64_t at = 0; at < a.size(); ++at) {
      if (same_element(a, b, at)) continue;
      const double gap = std::abs(is_float(a.dtype()) ? a.real(at) - b.real(at)
                                                      : static_cast<double>(a.integer(at) - b.integer(at)));
      suspects.push_back({i, at, std::isnan(gap) ? HUGE_VAL : gap});
    }
  }
  return suspects;
}

Failure value_failure(const Observations& old_seen, const Observations& new_seen,
                      const std::vector<Suspect>& suspects) {
  const Suspect& first = suspects.front();
  const std::string& name = old_seen[first.observation].name;
  const Tensor& old_tensor = old_seen[first.observation].tensor;
  const Shape index = index_at(first.at, old_tensor.shape());
  double magnitude = 0;
  for (const Suspect& suspect : suspects) {
    const double size = std::abs(old_seen[suspect.observation].tensor.real(suspect.at));
    magnitude = std::max(magnitude, std::isfinite(size) ? suspect.gap / std::max(size, 1.0) : 1);
  }
  return {FailureKind::Value,
          fmt::format("output '{}' changes", name),
          {},
          difference_text(name, index, old_tensor, new_seen[first.observation].tensor),
          magnitude,
          name,
          index};
}

/// How far each suspect moves between a plain and a shaken run.
std::vector<double> moves_of(const std::vector<Suspect>& suspects, const Observations& plain,
                             const Observations& seen) {
  std::vector<double> moves(suspects.size());
  std::ranges::transform(suspects, moves.begin(), [&](const Suspect& suspect) {
    if (suspect.observation >= plain.size()) return 0.0;
    const Tensor& steady = plain[suspect.observation].tensor;
    // If rounding can change a shape or make the run undefined, nothing can be concluded from this input.
    if (seen.size() != plain.size() || seen[suspect.observation].tensor.shape() != steady.shape())
      return HUGE_VAL;
    const Tensor& moved = seen[suspect.observation].tensor;
    if (same_element(moved, steady, suspect.at)) return 0.0;
    const double distance = std::abs(moved.real(suspect.at) - steady.real(suspect.at));
    return std::isnan(distance) ? HUGE_VAL : distance;
  });
  return moves;
}

/// Clears the suspects whose moves account for their gaps.
void excuse_by(std::vector<Suspect>& suspects, const std::vector<double>& moves) {
  size_t kept = 0;
  for (size_t i = 0; i < suspects.size(); ++i) {
    if (suspects[i].gap > kNoiseMargin * moves[i]) suspects[kept++] = suspects[i];
  }
  suspects.resize(kept);
}

/// One of the two graphs, and what its plain run has shown.
struct Side {
  const Graph& graph;
  std::vector<Tensor> inputs;
  const Observations& plain;

  std::vector<double> shake(const std::vector<Suspect>& suspects, RunOptions options, uint64_t seed) const {
    options.jitter_seed = seed;
    const RunResult shaken = run(graph, inputs, options);
    return moves_of(suspects, plain, shaken.failure ? Observations() : observe(graph, shaken));
  }
};

/// Shakes each graph with the seeds from `first` to `last`.
void excuse_by_shaking(std::vector<Suspect>& suspects, const std::array<Side, 2>& sides,
                       const RunOptions& options, uint64_t first, uint64_t last, bool is_slow) {
  const auto shake = [&](uint64_t turn) { return sides[turn % 2].shake(suspects, options, turn / 2); };
  for (uint64_t turn = 2 * first, end = 2 * (last + 1); turn < end && !suspects.empty();) {
    const int at_once = is_slow ? static_cast<int>(std::min<uint64_t>(job_count(), end - turn)) : 1;
    std::vector<double> moves(suspects.size());
    for (const std::vector<double>& own : side_by_side(at_once, [&](int job) { return shake(turn + job); }))
      std::ranges::transform(moves, own, moves.begin(), std::ranges::max);
    excuse_by(suspects, moves);
    turn += at_once;
  }
}

void excuse_last_places(std::vector<Suspect>& suspects, const Observations& old_seen,
                        const Contract& contract) {
  std::erase_if(suspects, [&](const Suspect& suspect) {
    const Tensor& tensor = old_seen[suspect.observation].tensor;
    if (!is_float(tensor.dtype())) return false;
    const double relative = contract.rtol + 4 * unit_roundoff(tensor.dtype());
    const double underflow = smallest_subnormal(tensor.dtype()) / unit_roundoff(tensor.dtype());
    return suspect.gap <= contract.atol + underflow + relative * std::abs(tensor.real(suspect.at));
  });
}

Observations observe(const Graph& graph, const WideRun& wide) {
  Observations seen;
  for (size_t i = 0; !wide.result.failure && i < graph.outputs.size(); ++i) {
    const size_t first = seen.size();
    observe(graph.outputs[i].name, wide.result.outputs[i], seen);
    for (size_t item = first; item < seen.size(); ++item) {
      seen[item].is_doubtful = wide.is_doubtful[i];
      seen[item].left_range = wide.left_range[i];
    }
  }
  return seen;
}

/// Shaking is relative, so it misses what overflow and underflow do. More precision takes that away.
void excuse_in_doubles(std::vector<Suspect>& suspects, const Observations& plain, const Graph& before,
                       const Graph& after, const std::vector<Tensor>& inputs, RunOptions options) {
  options.jitter_seed = 0;
  const WideRun old_run = run_wide(before, inputs, options);
  const WideRun new_run = run_wide(after, arguments_for(before, after, inputs), options);
  const Observations old_seen = observe(before, old_run);
  const Observations new_seen = observe(after, new_run);
  std::erase_if(suspects, [&](const Suspect& suspect) {
    if (suspect.observation >= std::min(old_seen.size(), new_seen.size())) return false;
    const Tensor& old_tensor = old_seen[suspect.observation].tensor;
    const Tensor& new_tensor = new_seen[suspect.observation].tensor;
    const Shape& shape = plain[suspect.observation].tensor.shape();
    if (old_seen[suspect.observation].is_doubtful || new_seen[suspect.observation].left_range ||
        old_tensor.shape() != shape || new_tensor.shape() != shape)
      return true;
    if (!is_float(old_tensor.dtype())) return same_element(old_tensor, new_tensor, suspect.at);
    const double gap = std::abs(old_tensor.real(suspect.at) - new_tensor.real(suspect.at));
    return kNoiseMargin * gap < suspect.gap || !std::isfinite(old_tensor.real(suspect.at));
  });
  for (options.jitter_seed = 1;
       old_run.approximates && options.jitter_seed <= kNoiseRuns && !suspects.empty(); ++options.jitter_seed)
    excuse_by(suspects, moves_of(suspects, old_seen, observe(before, run_wide(before, inputs, options))));
}

/// Over the reals inputs are finite, but an initializer that is not overridden is what it is.
bool are_ordinary(const Graph& graph, const std::vector<Tensor>& inputs) {
  return std::ranges::equal(inputs, graph.inputs, [](const Tensor& given, const Input& input) {
    return is_finite(given) || given == input.fallback;
  });
}

std::optional<Failure> compare_over_reals(const Graph& before, const Graph& after, const Sample& sample,
                                          const RunResult& actual, const Contract& contract,
                                          RunOptions options) {
  const Observations old_seen = observe(before, sample.result);
  const Observations new_seen = observe(after, actual);
  if (!are_ordinary(before, sample.inputs)) return std::nullopt;
  if (std::optional<Failure> failure = compare_forms(sample.result, actual, old_seen, new_seen)) {
    const bool is_rounding =
        failure->kind == FailureKind::Shape &&
        (range_moves_a_shape(before, after, sample.inputs, options) ||
         rounding_moves_a_shape(before, sample.inputs, sample.result, options) ||
         rounding_moves_a_shape(after, arguments_for(before, after, sample.inputs), actual, options));
    return is_rounding ? std::nullopt : failure;
  }
  std::vector<Suspect> suspects = differing_elements(old_seen, new_seen);
  if (suspects.empty() || !std::ranges::all_of(old_seen, is_finite, &Observation::tensor))
    return std::nullopt;
  excuse_last_places(suspects, old_seen, contract);
  const std::array<Side, 2> sides{
      {{before, sample.inputs, old_seen}, {after, arguments_for(before, after, sample.inputs), new_seen}}};
  const bool is_slow = actual.work > kWorkWorthAProcess;
  const size_t all = suspects.size();
  excuse_by_shaking(suspects, sides, options, 1, kNoiseRuns, is_slow);
  // Among thousands of elements that flip, a few sit out any dozen runs.
  if (kFewSuspects * suspects.size() < all)
    excuse_by_shaking(suspects, sides, options, kNoiseRuns + 1, kNoiseRuns + std::bit_width(all), is_slow);
  if (!suspects.empty()) excuse_in_doubles(suspects, old_seen, before, after, sample.inputs, options);
  return suspects.empty() ? std::nullopt : std::optional(value_failure(old_seen, new_seen, suspects));
}

Failure undefined_after(const Graph& after, const std::vector<Tensor>& inputs, const Absence& absence) {
  Facts shapes = facts_of(inputs);
  for (Fact& fact : shapes) fact.value = {};
  const Facts facts = infer(after, shapes);
  const bool by_shape = std::ranges::any_of(facts, &Fact::is_undefined);
  return {by_shape ? FailureKind::Shape : FailureKind::Value,
          "the result becomes undefined",
          {},
          absence.message};
}

}  // namespace

Shape index_at(int64_t at, const Shape& shape) {
  Shape index(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; at /= shape[axis]) index[axis] = at % shape[axis];
  return index;
}

std::string difference_text(const std::string& output, const Shape& index, const Tensor& before,
                            const Tensor& after) {
  const int64_t at = offset_of(index, before.shape());
  return fmt::format("{}{}: {} before, {} after", output, to_string(index), element_text(before, at),
                     element_text(after, at));
}

std::optional<Failure> compare_exactly(const Graph& before, const RunResult& expected,
                                       const RunResult& actual) {
  const auto same_bits = [](const Fact& a, const Fact& b) { return a.value && a.value == b.value; };
  if (expected.effects.empty() && actual.effects.empty() &&
      std::ranges::equal(expected.outputs, actual.outputs, same_bits)) {
    return std::nullopt;
  }
  const Observations old_seen = observe(before, expected);
  const Observations new_seen = observe(before, actual);
  if (std::optional<Failure> failure = compare_forms(expected, actual, old_seen, new_seen)) return failure;
  const std::vector<Suspect> suspects = differing_elements(old_seen, new_seen);
  return suspects.empty() ? std::nullopt : std::optional(value_failure(old_seen, new_seen, suspects));
}

std::shared_ptr<const Absence> contested_as_declared(const Graph& graph) {
  Evaluation evaluation;
  evaluate(graph, input_facts(graph), evaluation);
  return evaluation.first_contested;
}

Comparison compare_on(const Graph& before, const Graph& after, const Sample& sample, const Contract& contract,
                      const RunOptions& options) {
  if (!meets_assumptions(before, sample.inputs, contract.assumptions)) return {};
  const std::vector<Tensor> inputs = arguments_for(before, after, sample.inputs);
  const RunResult actual = run(after, inputs, options);
  if (actual.failure && actual.failure->unsupported) return {.unsupported = actual.failure};
  std::optional<Failure> failure;
  if (actual.failure) {
    // An overflow or a rounding error can push a cast or an index out of range. Over the reals it would not.
    if (contract.floats == Floats::Exact || actual.failure->uninitialized ||
        (are_ordinary(before, sample.inputs) && run_wide(after, inputs, options).fails))
      failure = undefined_after(after, inputs, *actual.failure);
  } else if (contract.floats == Floats::Exact) {
    failure = compare_exactly(before, sample.result, actual);
  } else {
    failure = compare_over_reals(before, after, sample, actual, contract, options);
  }
  for (const Graph* graph : {&before, &after}) {
    if (auto contested = failure && options.is_strict ? contested_as_declared(*graph) : nullptr)
      return {.unsupported = std::move(contested)};
  }
  if (failure) failure->witness = sample.inputs;
  return {std::move(failure)};
}

}  // namespace passproof
