// The stages that can refute a pair without a proof.

#include <algorithm>
#include "core/eval/roundings.h"
#include "core/eval/validate.h"
#include "core/support/clock.h"
#include "properties/refuter/interface.h"
#include "properties/refuter/mask_kinds.h"
#include "properties/refuter/witness.h"
#include "properties/verify/near_misses.h"
#include "properties/verify/stages.h"

namespace passproof {
namespace {

/// Below this much work for one run, trying every sample costs less than a proof does.
constexpr int64_t kQuickRun = 50'000;
constexpr int64_t kWorkWithoutAProof = 10'000'000;
constexpr double kSecondsToLocate = 10;
// About a millisecond, a twentieth of a second, and some seconds.
constexpr int64_t kWorkToCountHazards = 100'000;
constexpr int64_t kWorkToMentionHazards = 3'000'000;
constexpr int64_t kWorkToRuleOutHazards = 500'000'000;
/// Draws that do not pair up are wrong already. Giving each its own stream shows that in the values.
Failure unpaired_failure(const Obligation& multiplicity, const Graph& before, const Graph& after,
                         Samples& samples, const Contract& contract) {
  Failure failure{FailureKind::Multiplicity, multiplicity.reason};
  if (samples.at(0) == nullptr) return failure;
  constexpr RunOptions kOwnStreams{.draws = Draws::Independent};
  const Sample sample{samples.at(0)->inputs, run(before, samples.at(0)->inputs, kOwnStreams)};
  std::optional<Failure> shown =
      sample.result.failure ? std::nullopt : compare_on(before, after, sample, contract, kOwnStreams).failure;
  if (!shown) return failure;
  shown->message += ": " + multiplicity.reason;
  return *std::move(shown);
}

std::optional<Graph> with_assumed_masks(const Graph& graph, const Assumptions& assumptions) {
  std::optional<kernel::Opened> open =
      assumptions.masks ? kernel::opened(graph, input_facts(graph), {.layers = true}, true) : std::nullopt;
  return open ? std::optional(std::move(open->graph)) : std::nullopt;
}

/// Telling rounding from a difference takes many runs, so a large pair that looks equal is proved first.
bool search_looks_cheaper(Pair& pair) {
  const Sample* sample = pair.samples().at(0);
  return sample == nullptr || sample->result.work < kQuickRun ||
         !looks_alike(pair.before(), pair.after(), *sample, 1);
}

}  // namespace

void require_defined(Samples& samples) {
  if (samples.at(0) != nullptr) return;
  const std::shared_ptr<const Absence>& failure = samples.finder().failure();
  if (!failure || failure->unsupported) return;
  throw NeverDefined(
      "the graph is undefined on every input that was tried ({}); describe its inputs with --shape, --range "
      "or --inputs",
      failure->message);
}

std::optional<Location> locate_difference(const Graph& before, const Graph& after,
                                          const std::vector<Tensor>& witness, const Contract& contract,
                                          const std::vector<Tensor>& sample) {
  const Deadline deadline(kSecondsToLocate);
  Solver solver;
  const ProofOptions options{.floats = contract.floats,
                             .assumptions = contract.assumptions,
                             .sample = sample.empty() ? witness : sample};
  return locate(before, after, witness, contract, find_matches(before, after, options, solver));
}

namespace stages {

void check_form(Pair& pair) try {
  const Graph& before = *pair.written[0];
  const Graph& after = *pair.written[1];
  const Contract& contract = pair.options.contract;
  const Facts after_facts = validate(after);
  const Facts before_facts = infer(before);
  std::optional<Failure>& failure = pair.result.failure;
  if (std::string refusal = new_refusal(before, after, after_facts); !refusal.empty())
    failure = {FailureKind::Invalid, std::move(refusal)};
  // A conversion may change the element types of its interface.
  if (contract.is_lossy && (has_roundings(before) || has_roundings(after))) pair.kind = Pair::kConversion;
  Leniency leniency{false_hints(before, before_facts, "BEFORE")};
  std::ranges::move(false_hints(after, after_facts, "AFTER"), std::back_inserter(leniency.warnings));
  if (auto change = pair.kind == Pair::kPlain ? compare_interfaces(before, after, &leniency) : std::nullopt)
    failure = std::move(change);
  pair.is_closed = failure.has_value();
  if (failure) return;
  pair.result.warnings = std::move(leniency.warnings);
  pair.narrowing = std::move(leniency.narrowing);
  if (pair.kind != Pair::kPlain) return;
  pair.retyped = compare_output_dtypes(before, before_facts, after, after_facts);
  pair.masked = {with_assumed_masks(before, contract.assumptions),
                 with_assumed_masks(after, contract.assumptions)};
} catch (const InvalidGraph& error) {
  pair.result.failure = {FailureKind::Invalid, error.what()};
  pair.is_closed = true;
}

void find_inputs(Pair& pair) {
  pair.announce("looking for inputs");
  Samples& samples = pair.samples();
  require_defined(samples);
  const auto is_empty = [](const Fact& output) { return output.value && output.value.size() == 0; };
  if (const Sample* first = samples.at(0); first != nullptr && first->result.effects.empty() &&
                                           std::ranges::all_of(first->result.outputs, is_empty))
    pair.result.warnings.emplace_back(
        "at the given sizes no output has any elements, so only shapes can differ there");
  // That AFTER's inputs are narrower refutes it only with a sample that it refuses.
  for (size_t i = 0; !pair.narrowing.empty() && !pair.result.failure && samples.at(i) != nullptr; ++i) {
    if (!accepts(pair.before(), pair.after(), samples.at(i)->inputs))
      pair.result.failure = {FailureKind::Interface, pair.narrowing, samples.at(i)->inputs};
  }
  if (pair.kind == Pair::kPlain && !pair.result.failure)
    pair.searches_first = !pair.options.prove || pair.retyped || search_looks_cheaper(pair);
}

void try_changed_weight(Pair& pair) {
  const std::optional<ChangedWeight> weight = find_changed_weight(pair.before(), pair.after());
  if (weight) pair.result.changed_weight = weight->description;
  if (!weight || !weight->shown_by) return;
  // On a long input with an odd mask, the rounding of the mask would explain so small a difference.
  Sampling plain = pair.options.sampling;
  plain.hints.finite_outputs = true;
  Samples small(pair.before(), plain);
  small.finder().start_small();
  pair.result.failure =
      Prober{pair.before(), pair.after(), pair.options.contract, plain, small}.follow(*weight->shown_by);
  if (!pair.result.failure) pair.result.failure = pair.prober().follow(*weight->shown_by);
}

void compare_runs(Pair& pair) {
  pair.announce("comparing runs");
  Comparison comparison =
      search_for_difference(pair.before(), pair.after(), pair.samples(), pair.options.contract);
  pair.cannot_run = comparison.unsupported;
  pair.result.failure = std::move(comparison.failure);
}

void compare_element_types(Pair& pair) { pair.result.failure = pair.retyped; }

void try_unusual_inputs(Pair& pair) {
  pair.announce("trying unusual inputs");
  std::optional<Failure>& failure = pair.result.failure;
  if (pair.proof.multiplicity.confirmed)
    failure = unpaired_failure(pair.proof.multiplicity, pair.before(), pair.after(), pair.samples(),
                               pair.options.contract);
  for (const CandidateInput& candidate : pair.proof.candidates) {
    if (!failure) failure = pair.prober().follow(candidate);
  }
  if (!failure) failure = pair.prober().try_landmarks_of_after();
  if (!failure) failure = pair.prober().try_boundaries(kWorkWithoutAProof);
}

void locate_fault(Pair& pair) {
  const Failure& failure = pair.result.failure.value();
  if (!failure.witness || failure.kind == FailureKind::Interface) return;
  pair.announce("locating the difference");
  const Contract& contract = pair.options.contract;
  pair.result.masks = masks_that_differ(pair.before(), pair.after(), *failure.witness, contract);
  // In the user's own operators, unless it takes the masks' infinities to show it.
  std::optional<Location>& location = pair.result.location =
      locate_difference(*pair.written[0], *pair.written[1], *failure.witness, contract, pair.first_inputs());
  if (!location && (pair.masked[0] || pair.masked[1]))
    location =
        locate_difference(pair.before(), pair.after(), *failure.witness, contract, pair.first_inputs());
  if (location) show_element_behind(failure, *location);
  // The query on a whole model's output is too large to ask, but that on the faulty region is not.
  if (location && pair.solver.is_dumping())
    prove(location->before, location->after, {.floats = contract.floats, .wants_candidates = true},
          pair.solver);
}

void look_for_hazard(Pair& pair) {
  const VerifyOptions& options = pair.options;
  Verification& result = pair.result;
  const Contract& contract = options.contract;
  const bool keeps_every_bit = contract.floats == Floats::Exact ||
                               (result.verdict == Verdict::Proved && result.proof.level == Floats::Exact);
  const bool refutes = contract.hazards != Hazards::AreMentioned;
  if (result.failure || keeps_every_bit || !(options.explain || options.counts_hazards || refutes)) return;
  const int64_t work = contract.hazards == Hazards::AreSought ? kWorkToRuleOutHazards
                       : options.explain                      ? kWorkToMentionHazards
                                                              : kWorkToCountHazards;
  const std::optional<Hazard> hazard =
      find_hazard(pair.before(), pair.after(), pair.samples(), options.sampling.hints, contract, work);
  if (!hazard) return;
  result.hazards.push_back(*hazard);
  if (!refutes) return;
  result.failure = {FailureKind::Hazard, hazard->message, hazard->witness};
  if (hazard->is_real && result.verdict >= Verdict::Tested) {
    result.failure = {FailureKind::Value, "an output changes", hazard->witness, hazard->effect};
    result.hazards.clear();
  }
}

void measure_outputs(Pair& pair) {
  Verification& result = pair.result;
  if (result.verdict != Verdict::Proved &&
      !(result.failure && result.failure->kind == FailureKind::Interface))
    result.errors = measure_errors(pair.before(), pair.after(), pair.samples()).errors;
}

}  // namespace stages

}  // namespace passproof
