#include "properties/verify/verify.h"

#include "core/ir/ranks.h"
#include "core/ops/aten/memory.h"
#include "core/ops/aten/schema.h"
#include "core/ops/validate.h"
#include "core/support/clock.h"
#include "properties/verify/advice.h"
#include "properties/verify/consultation.h"
#include "properties/verify/pair.h"

namespace passproof {
namespace {

// About a millisecond, a twentieth of a second, and some seconds.
constexpr int64_t kWorkToCountHazards = 100'000;
constexpr int64_t kWorkToMentionHazards = 3'000'000;
constexpr int64_t kWorkToRuleOutHazards = 500'000'000;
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
  hints.special_floats = options.contract.floats == Floats::Exact;
  return std::erase_if(hints.given, [&](const std::vector<Tensor>& sample) {
    return !meets_assumptions(before, sample, assumptions);
  });
}

Verification verify_values(const Graph& before, const Graph& after, const VerifyOptions& options) {
  Verification result = has_open_rank(before) ? verify_at_every_rank(before, after, options)
                                              : verify_as_declared(before, after, options);
  result.assumptions = options.contract.assumptions.flags();
  // A rewrite cannot grant itself a precondition.
  for (const std::string& statement : after.assumed) {
    if (std::ranges::count(before.assumed, statement) == 0)
      result.warnings.push_back(
          fmt::format("only AFTER assumes {}, so that is not assumed; state it in BEFORE", statement));
  }

  return result;
}

/// By passproof alone.
Verification verify_observed(const Graph& before, const Graph& after, const aten::Observed& observed,
                             VerifyOptions options) {
  const Deadline deadline(options.seconds);
  if (!observed.can_be_run) return {.blocker = observed.unmodelled};
  options.prove = options.prove && observed.unmodelled.empty() && observed.change_of_views.empty();
  Verification result = verify_values(before, after, options);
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

}  // namespace

void add_hazard(const Graph& before, const Graph& after, Samples& samples, const VerifyOptions& options,
                Verification& result) {
  const Contract& contract = options.contract;
  const bool keeps_every_bit = contract.floats == Floats::Exact ||
                               (result.verdict == Verdict::Proved && result.proof.level == Floats::Exact);
  const bool refutes = contract.hazards != Hazards::AreMentioned;
  if (result.failure || keeps_every_bit || !(options.explain || options.counts_hazards || refutes)) return;
  const int64_t work = contract.hazards == Hazards::AreSought ? kWorkToRuleOutHazards
                       : options.explain                      ? kWorkToMentionHazards
                                                              : kWorkToCountHazards;
  const std::optional<Hazard> hazard =
      find_hazard(before, after, samples, options.sampling.hints, contract, work);
  if (!hazard) return;
  result.hazards.push_back(*hazard);
  if (!refutes) return;
  result.failure = {FailureKind::Hazard, hazard->message, hazard->witness};
  if (hazard->is_real && result.verdict >= Verdict::Tested) {
    result.failure = {FailureKind::Value, "an output changes", hazard->witness, hazard->effect};
    result.hazards.clear();
  }
  result.verdict = Verdict::Refuted;
  result.certificate.clear();
}

void require_defined(Samples& samples) {
  if (samples.at(0) != nullptr) return;
  const std::shared_ptr<const Absence>& failure = samples.finder().failure();
  if (!failure || failure->unsupported) return;
  throw NeverDefined(
      "the graph is undefined on every input that was tried ({}); describe its inputs with --shape, --range "
      "or --inputs",
      failure->message);
}

Verification verify_as_declared(const Graph& before, const Graph& after, const VerifyOptions& options) {
  return options.contract.is_lossy ? verify_conversion(before, after, options)
                                   : verify_same_meaning(before, after, options);
}

Verification verify(const Graph& before, const Graph& after, VerifyOptions options) {
  aten::Observed observed;
  try {
    if (aten::is_aten(before) || aten::is_aten(after)) validate(after);
    observed = aten::observe(before, after);
  } catch (const InvalidGraph& error) {
    return {.verdict = Verdict::Refuted, .failure = Failure{FailureKind::Invalid, error.what()}};
  }
  const Graph& old_values = observed.graphs ? (*observed.graphs)[0] : before;
  const Graph& new_values = observed.graphs ? (*observed.graphs)[1] : after;
  const Stopwatch stopwatch;
  const Deadline deadline(options.seconds + kSecondsForTheLastWord);
  const VerifyOptions as_given = options;
  const size_t ruled_out = settle_assumptions(old_values, options);
  std::optional<Consultation> consultation;
  if (options.runtime != nullptr) {
    consultation.emplace(*options.runtime,
                         std::array<RuntimeSide, 2>{{{before, old_values, options.written[0]},
                                                     {after, new_values, options.written[1]}}},
                         options);
    if (options.contract.is_lossy && !has_open_rank(before))
      options.measure_in_runtime = [&](Samples& samples) { return consultation->measure(samples); };
  }
  Verification result = verify_observed(old_values, new_values, observed, options);
  if (consultation) consultation->conclude(result);
  consultation.reset();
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
  if (result.failure && aten::has_writes(after)) result.failure->is_about_memory = true;
  const Deadline own_time(options.seconds - stopwatch.seconds());
  if (options.explain && result.advice.empty()) result.advice = advice_on(result, before, after, as_given);
  return result;
}

}  // namespace passproof
