#include "harness/triage/diagnosis.h"

#include <algorithm>
#include <cmath>

#include "core/ir/queries.h"
#include "core/support/clock.h"
#include "generators/reduce/reduce.h"
#include "harness/cases/isolated.h"
#include "harness/triage/retrial.h"
#include "harness/triage/substitutes.h"

namespace passproof {
namespace {

enum class Shrinking : uint8_t { Operators, Everything };
/// What takes the place of the operators that a bug does not need.
enum class Substitutes : uint8_t { Kept, Discarded };

constexpr int kOperatorsOfAModel = 40;
constexpr double kSecondsToPolishAHang = 3;
// Beyond the time for reducing. A call that is cut short costs a new worker.
constexpr double kSecondsForALastCall = 2;
constexpr double kSecondsToFindACause = 5;

std::string complaint_of(const Finding& finding) {
  const FailureKind kind = finding.symptom.kind;
  const Attempt& attempt = finding.attempt;
  // Each of our passes has properties that tell its faults apart.
  if (kind == FailureKind::Property || finding.pass->has_postconditions) return finding.symptom.property;
  if (kind == FailureKind::Invalid || kind == FailureKind::Interface)
    return gist_of(finding.failure.message, finding.before);
  // A signal, a bare exit status or a limit says nothing of its cause.
  return attempt.complaint.empty() ? "" : attempt.place + " " + gist_of(attempt.message(), finding.before);
}

Opinion opinion_of(const Finding& finding, bool is_final = false) {
  if (!finding.pass->reviewer || (finding.pass->reviewer->is_slow() && !is_final)) return {};
  return finding.pass->reviewer->review(finding.before, finding.attempt.model, finding.failure,
                                        finding.contract.floats);
}

/// How near to its source a wrong result shows.
int directness(FailureKind kind) {
  switch (kind) {
    case FailureKind::Shape:
    case FailureKind::Dtype:
      return 3;
    case FailureKind::Value:
      return 2;
    case FailureKind::Invalid:
    case FailureKind::Crash:
      return 1;
    default:
      return 0;
  }
}

class Diagnosis {
 public:
  Diagnosis(Finding finding, const CheckOptions& check, double seconds)
      : retrial_(check, finding.contract), seconds_(seconds) {
    adopt(std::move(finding));
  }

  /// False if the failure does not repeat.
  bool reduce_until(const std::function<bool(const Cause&)>& is_known, bool may_change_kind) {
    may_change_kind_ = may_change_kind && !best_.pass->has_postconditions;
    if (!repeats()) return false;
    const Finding original = best_;
    start_from_region();
    // Dropping operators takes few calls, and usually suffices to recognize a bug. It also drops those whose
    // folding only cleared the way, and whose pass would otherwise take the blame.
    shrink(Shrinking::Operators);
    find_cause(Substitutes::Kept);
    if (is_known(best_.cause)) return true;
    // A hang or a runaway costs a wait and a new worker at every step.
    const bool costs_a_wait = (best_.attempt.hit_limit || best_.symptom.kind == FailureKind::Timeout) &&
                              operator_count(original.before) < kSmallGraph;
    if (costs_a_wait) seconds_ = std::min(seconds_, stopwatch_.seconds() + kSecondsToPolishAHang);
    shrink(Shrinking::Everything);
    if (!costs_a_wait && !is_late()) find_cause(Substitutes::Kept);
    if (best_.symptom.kind != FailureKind::Timeout || is_known(best_.cause) || hangs_for_long()) return true;
    best_ = original;
    find_cause(Substitutes::Discarded);
    return hangs_for_long();
  }

  void explain() {
    if (repeats()) find_cause(Substitutes::Discarded);
  }

  void get_a_slow_opinion() {
    if (best_.pass->reviewer && best_.pass->reviewer->is_slow()) best_.opinion = opinion_of(best_, true);
  }

  Finding& finding() { return best_; }

 private:
  /// Finding the cause may take as long again as reducing, since without it one bug would make many entries.
  bool is_late(double factor = 1) const {
    return is_out_of_time() || stopwatch_.seconds() > factor * seconds_;
  }

  void adopt(Finding finding) {
    best_ = std::move(finding);
    best_.cause = {.kind = best_.symptom.kind,
                   .complaint = complaint_of(best_),
                   .is_settled = best_.pass->has_postconditions};
    best_.opinion = opinion_of(best_);
  }

  bool repeats() {
    std::optional<Finding> again = retrial_.repeat(best_);
    if (!again) return false;
    // An optimizer that reads stray memory fails in another way each time.
    if (again->symptom != best_.symptom) adopt(*std::move(again));
    return true;
  }

  bool hangs_for_long() {
    const std::optional<Finding> again = retrial_.hang_for_long(best_);
    if (again) best_.failure = again->failure;
    return again.has_value();
  }

  /// The finding on another graph, if it is the same bug, no less certain and still plain to see.
  std::optional<Finding> same_bug_on(const Graph& graph) {
    std::optional<Finding> found = retrial_.failure_on(graph, best_);
    if (!found) return std::nullopt;
    const FailureKind kind = found->symptom.kind;
    found->cause = {kind,
                    best_.cause.guilty,
                    complaint_of(*found),
                    best_.cause.ops,
                    best_.cause.needs_overridable,
                    best_.cause.is_settled};
    const bool is_more_direct = may_change_kind_ && directness(best_.cause.kind) > 0 &&
                                directness(kind) > directness(best_.cause.kind);
    if (!is_more_direct && !fails_like(best_.cause, *found)) return std::nullopt;
    if (kind == best_.cause.kind &&
        found->failure.magnitude < std::min(best_.failure.magnitude, kClearDifference))
      return std::nullopt;
    if (!cure_.empty() && retrial_.failure_on(found->before, *found, cure_)) return std::nullopt;
    found->opinion = opinion_of(*found);
    return found->opinion.stance <= best_.opinion.stance ? std::move(found) : std::nullopt;
  }

  /// Cutting a large model in halves breaks the pattern that a fusion looks for, again and again.
  void start_from_region() {
    if (operator_count(best_.before) < kOperatorsOfAModel || !best_.after || !best_.failure.witness ||
        best_.symptom.kind > FailureKind::Dtype || crosses_dialects(best_.before, *best_.after) ||
        has_writes(best_.before) || has_writes(*best_.after))
      return;
    const std::optional<Location> location =
        locate_difference(best_.before, *best_.after, *best_.failure.witness, best_.contract);
    if (!location || location->old_value == kNone) return;
    // A fusion may ask for operators around those that it replaces.
    for (const int radius : {1, 2, 4, 8}) {
      const NodeId centre = best_.before.values[location->old_value].producer;
      if (std::optional<Finding> found = same_bug_on(neighbourhood_of(best_.before, centre, radius)))
        return void(best_ = *std::move(found));
    }
  }

  void shrink(Shrinking what) {
    if (is_late()) return;
    const Deadline deadline(seconds_ - stopwatch_.seconds() + kSecondsForALastCall);
    int most_operators = operator_count(best_.before);
    const auto still_fails = [&](const Graph& candidate) {
      if (operator_count(candidate) > most_operators) return false;
      std::optional<Finding> found = same_bug_on(candidate);
      if (!found) return false;
      best_ = *std::move(found);
      most_operators = operator_count(candidate) - (what == Shrinking::Operators ? 1 : 0);
      return true;
    };
    reduce(best_.before, still_fails, [&] { return is_late(); });
  }

  /// Whether the bug shows on one of these graphs. With `keep`, that one is the finding from now on.
  bool survives(const std::vector<Graph>& graphs, bool keep) {
    for (const Graph& graph : graphs) {
      if (is_late(2) || operator_count(graph) >= kSmallGraph) break;
      std::optional<Finding> found = same_bug_on(graph);
      if (!found) continue;
      if (keep) best_ = *std::move(found);
      return true;
    }
    return false;
  }

  void find_cause(Substitutes substitutes) {
    const bool keep = substitutes == Substitutes::Kept;
    if (best_.pass->has_postconditions) return;
    const Deadline deadline(2 * seconds_ - stopwatch_.seconds() + kSecondsToFindACause);
    cure_ = retrial_.cure_for(best_);
    best_.cause.guilty = cure_.empty() ? "" : cure_.back();
    std::set<std::string> families;
    for (const Node& node : best_.before.nodes) {
      if (node.is_operator()) families.insert(family_of(node));
    }
    std::set<std::string> needed;
    for (const std::string& family : families) {
      if (survives(with_negations(best_.before, family, Substitute::Other), false) &&
          survives(with_negations(best_.before, family), keep && family != unary_substitute(best_.before)))
        continue;
      const bool any_binary = survives(with_subtraction(best_.before, family, Substitute::Other), false) &&
                              survives(with_subtraction(best_.before, family), keep);
      needed.emplace(any_binary ? binary_substitute(best_.before) : family);
    }
    // Whatever reads a draw only makes its loss visible.
    if (const std::string random(kRandomFamily); needed.contains(random)) needed = {random};
    best_.cause.ops = std::move(needed);
    best_.cause.needs_overridable = retrial_.needs_overridable(best_) && !is_out_of_time();
    best_.cause.is_settled = !is_late(2) && operator_count(best_.before) < kSmallGraph;
    // A call that was cut short has passed for a cure.
    if (is_out_of_time()) best_.cause.guilty.clear();
  }

  Retrial retrial_;
  Finding best_;
  double seconds_;
  bool may_change_kind_ = false;
  std::vector<std::string> cure_;  ///< With these off, the failure is gone.
  Stopwatch stopwatch_;
};

Finding as_unrepeatable(Diagnosis& diagnosis) {
  // Each such failure complains of something else, and nothing tells their causes apart.
  if (!diagnosis.finding().pass->has_postconditions) diagnosis.finding().cause.complaint.clear();
  diagnosis.finding().failure.message +=
      is_out_of_time() ? " (there was no time to reduce it)" : " (it did not do so again on the same graph)";
  return std::move(diagnosis.finding());
}

}  // namespace

Finding diagnose(Finding finding, const CheckOptions& check, double reduce_seconds) {
  Diagnosis diagnosis(std::move(finding), check, reduce_seconds);
  const bool repeats = diagnosis.reduce_until([](const Cause&) { return false; }, false);
  diagnosis.get_a_slow_opinion();
  return repeats ? std::move(diagnosis.finding()) : as_unrepeatable(diagnosis);
}

Diagnosed diagnose_unless(const std::function<bool(const Cause&)>& is_known, Finding finding,
                          const CheckOptions& check, double reduce_seconds) {
  // A converter that was calibrated on the user's samples makes something else of any piece.
  const bool is_calibrated = finding.pass->is_lossy && !check.sampling.hints.given.empty() &&
                             finding.symptom.kind == FailureKind::Value;
  Diagnosis diagnosis(std::move(finding), check, reduce_seconds);
  const bool repeats = is_calibrated || diagnosis.reduce_until(is_known, true);
  if (!repeats && diagnosis.finding().symptom.kind == FailureKind::Timeout)
    return {Diagnosed::Standing::Unconfirmed};
  if (!is_known(diagnosis.finding().cause)) diagnosis.get_a_slow_opinion();
  Finding result = repeats ? std::move(diagnosis.finding()) : as_unrepeatable(diagnosis);
  const bool is_void = result.opinion.stance == Opinion::Stance::Rejects && check.model_file.empty();
  return {is_void ? Diagnosed::Standing::Void : Diagnosed::Standing::Confirmed, std::move(result)};
}

bool fails_like(const Cause& known, const Finding& finding) {
  return known.kind == finding.symptom.kind && known.complaint == complaint_of(finding);
}

Finding explain(Finding finding, const CheckOptions& check) {
  Diagnosis diagnosis(std::move(finding), check, HUGE_VAL);
  diagnosis.explain();
  return std::move(diagnosis.finding());
}

Finding diagnose_shortfall(const Pipeline& pipeline, Graph graph, Verdict required, CheckOptions check,
                           double reduce_seconds) {
  check.call.is_quiet = true;
  CaseResult weak = check_safely(pipeline, graph, check);
  check.model_file.clear();
  const auto is_as_weak = [&](const Graph& candidate) {
    CaseResult again = check_safely(pipeline, candidate, check);
    if (!again.changed || again.declined || again.verdict != weak.verdict) return false;
    weak = std::move(again);
    return true;
  };
  const Stopwatch stopwatch;
  graph = reduce(std::move(graph), is_as_weak,
                 [&] { return is_out_of_time() || stopwatch.seconds() > reduce_seconds; });
  Finding finding{.symptom = {to_string(pipeline), fmt::format("gets '{}' where '{}' is required",
                                                               to_string(weak.verdict), to_string(required))},
                  .failure = {.message = weak.blocker},
                  .before = std::move(graph),
                  .pass = pipeline.front(),
                  .contract = check.contract,
                  .expect = required};
  try {
    if (weak.verdict < Verdict::Unsupported) finding.after = run_passes(pipeline, finding.before, check.call);
  } catch (const Unsupported&) {  // NOLINT(bugprone-empty-catch): the time is up, and BEFORE will do.
  }
  return finding;
}

}  // namespace passproof
