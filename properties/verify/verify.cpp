#include "properties/verify/verify.h"

#include "core/eval/dialect.h"
#include "core/ir/ranks.h"
#include "core/support/clock.h"
#include "properties/certificate/certificate.h"
#include "properties/refuter/opaque.h"
#include "properties/verify/advice.h"
#include "properties/verify/consultation.h"
#include "properties/verify/stages.h"

namespace passproof {
namespace {

/// Beyond the time that is allowed.
constexpr double kSecondsForTheLastWord = 2;

/// Returns how many of the given samples the assumptions rule out.
size_t settle_assumptions(const Graph& before, VerifyOptions& options) {
  Assumptions& assumptions = options.contract.assumptions;
  assumptions = applicable_to(before, with_stated(assumptions, before));
  if (assumptions.masks && options.contract.floats == Floats::Exact)
    throw InputError("masks can only be assumed over the reals, and not with exact floats");
  InputHints& hints = options.sampling.hints;
  hints.assumptions = assumptions;
  hints.empty_dims = std::max(hints.empty_dims, options.contract.empty_dims);
  hints.special_floats = options.contract.floats == Floats::Exact;
  return std::erase_if(hints.given, [&](const std::vector<Tensor>& sample) {
    return !meets_assumptions(before, sample, assumptions);
  });
}

Verification verify_values(const Graph& before, const Graph& after, const VerifyOptions& options) {
  Verification result = run_stages(before, after, options);
  result.assumptions = options.contract.assumptions.flags();
  // A rewrite cannot grant itself a precondition.
  for (const std::string& statement : after.assumed) {
    if (std::ranges::count(before.assumed, statement) == 0)
      result.warnings.push_back(
          fmt::format("only AFTER assumes {}, so that is not assumed; state it in BEFORE", statement));
  }

  return result;
}

void find_by_names(Location& location, const Graph& before, const Graph& after) {
  const auto old_value = std::ranges::find(before.values, location.old_name, &Value::name);
  const auto new_value = std::ranges::find(after.values, location.new_name, &Value::name);
  const bool are_found = old_value != before.values.end() && new_value != after.values.end();
  location.old_value = are_found ? static_cast<ValueId>(old_value - before.values.begin()) : kNone;
  location.new_value = are_found ? static_cast<ValueId>(new_value - after.values.begin()) : kNone;
}

/// By passproof alone.
Verification verify_observed(const Graph& before, const Graph& after, const Observed& observed,
                             VerifyOptions options) {
  const Deadline deadline(options.seconds);
  if (!observed.can_be_run) return {.blocker = observed.unmodelled};
  options.prove = options.prove && observed.unmodelled.empty() && observed.change_of_views.empty();
  Verification result = verify_values(before, after, options);
  if (result.verdict == Verdict::Unsupported) {
    const auto rest = beside_opaque(before, after);
    Verification partial = rest ? verify_values((*rest)[0], (*rest)[1], options) : Verification();
    if (partial.failure && partial.failure->witness) result = std::move(partial);
    // Its numbers are those of the smaller graphs.
    if (result.location) find_by_names(*result.location, before, after);
  }
  // A wrong value says more.
  if (!observed.change_of_views.empty() && !result.failure)
    return {
        .verdict = Verdict::Refuted,
        .failure = Failure{
            .kind = FailureKind::Interface, .message = observed.change_of_views, .is_about_memory = true}};
  if (!observed.unmodelled.empty() && !result.failure) {
    result.verdict = Verdict::Unsupported;
    result.blocker = observed.unmodelled;
    result.advice.clear();
  }
  return result;
}

std::string source_in(const Graph& graph, const std::string& name) {
  return graph.sources && graph.sources->contains(name) ? graph.sources->at(name) : "";
}

}  // namespace

Verification verify(const Graph& before, const Graph& after, VerifyOptions options) {
  std::optional<Matched> matched;
  Observed observed;
  try {
    matched = match_interfaces(before, after, options.matching, options.contract.assumptions);
    observed = matched ? std::move(matched->observed) : dialect_of(before, after).observe(before, after);
  } catch (const InvalidGraph& error) {
    return {.verdict = Verdict::Refuted, .failure = Failure{FailureKind::Invalid, error.what()}};
  }
  if (matched && !matched->mismatch.empty()) {
    return {.verdict = Verdict::Refuted,
            .failure = Failure{FailureKind::Interface, matched->mismatch},
            .advice = std::string(kAdviceOnInterfaces)};
  }
  if (matched && !observed.graphs) return {.blocker = observed.unmodelled};
  const Graph& old_values = observed.graphs ? (*observed.graphs)[0] : before;
  const Graph& new_values = observed.graphs ? (*observed.graphs)[1] : after;
  const Stopwatch stopwatch;
  const Deadline deadline(options.seconds + kSecondsForTheLastWord);
  const VerifyOptions as_given = options;
  const size_t ruled_out = settle_assumptions(old_values, options);
  std::optional<Consultation> consultation;
  if (options.runtimes != std::array<Runtime*, 2>{}) {
    const auto side = [&](size_t i, const Graph& graph, const Graph& values) {
      return RuntimeSide{graph, values, options.written[i], options.runtimes[i],
                         matched ? &matched->wirings[i] : nullptr};
    };
    consultation.emplace(std::array{side(0, before, old_values), side(1, after, new_values)}, options);
    if (options.contract.is_lossy && !has_open_rank(before))
      options.measure_in_runtime = [&](Samples& samples) { return consultation->measure(samples); };
  }
  Verification result = verify_observed(old_values, new_values, observed, options);
  if (consultation) consultation->conclude(result);
  consultation.reset();
  std::ranges::copy(options.contract.meanings.flags(after.definitions),
                    std::back_inserter(result.assumptions));
  result.certificate = with_definitions(std::move(result.certificate), after.definitions);
  if (ruled_out > 0) {
    result.warnings.push_back(
        fmt::format("the assumptions rule out {} of the samples, and those are not run", ruled_out));
    if (options.contract.must_measure && result.unmeasured.empty())
      result.unmeasured = result.warnings.back();
  }
  // The limit is part of what was asked.
  if (!result.unmeasured.empty() && result.verdict < Verdict::Tested) {
    result.verdict = Verdict::Tested;
    result.blocker = result.unmeasured;
    result.certificate.clear();
  }
  if (result.failure && !matched && has_writes(after)) result.failure->is_about_memory = true;
  if (matched) {
    result.correspondence = matched->correspondence;
    std::ranges::copy(matched->correspondence.crossings(), std::back_inserter(result.warnings));
  }
  if (std::optional<Location>& location = result.location) {
    location->source = source_in(before, location->old_name);
    if (location->source.empty()) location->source = source_in(after, location->new_name);
    // Its numbers are those of other graphs.
    if (matched) find_by_names(*location, before, after);
  }
  const Deadline own_time(options.seconds - stopwatch.seconds());
  if (options.explain && result.advice.empty())
    result.advice = advice_on(result, {before, after}, {old_values, new_values}, as_given);
  return result;
}

}  // namespace passproof
