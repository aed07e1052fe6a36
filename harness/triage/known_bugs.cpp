#include "harness/triage/known_bugs.h"

#include <algorithm>

#include "core/ir/queries.h"
#include "harness/cases/isolated.h"
#include "harness/cases/replay.h"
#include "harness/triage/diagnosis.h"
#include "harness/triage/observation.h"
#include "harness/triage/retrial.h"
#include "harness/triage/substitutes.h"

namespace passproof {
namespace {

constexpr int64_t kFailuresToTrustPattern = 3;
// With no pass to switch off, only a pattern that mostly fails can vouch for a failure.
constexpr int64_t kTellingPercent = 30;
constexpr int kMostBugsInAGraph = 8;

/// A baseline must be sound, but whatever else lies in the folder for findings is not our business.
std::optional<Case> readable_case(const Path& file, bool is_required) {
  try {
    return case_in_folder(file);
  } catch (const Error&) {
    if (is_required) throw;
    return std::nullopt;
  }
}

}  // namespace

void KnownBugs::load(const Path& folder, bool is_baseline, const Pipeline& pipeline, const Call& call) {
  if (!is_baseline && !std::filesystem::is_directory(folder)) return;
  for (const Path& file : case_files_in(folder)) {
    if (is_out_of_time()) return;
    const std::optional<Case> saved = readable_case(file, is_baseline);
    if (!saved || saved->expect != Verdict::Refuted) continue;
    const auto pass = std::ranges::find(pipeline, saved->symptom.pass, &Pass::name);
    if (pass == pipeline.end()) continue;
    CheckOptions check = options_for(*saved);
    check.call = call;
    std::optional<Finding> finding = check_safely({*pass}, saved->graph, check).finding;
    if (!finding) continue;
    add(saved_at(file, explain(*std::move(finding), check)), is_baseline);
  }
}

bool KnownBugs::Bug::may_show_in(const Pattern& graph) const {
  return failures >= kFailuresToTrustPattern && !pattern.empty() && std::ranges::includes(graph, pattern);
}

KnownBugs::Bug& KnownBugs::add(SavedFinding saved, bool in_baseline) {
  saved.count = 0;
  Pattern pattern = pattern_of(saved.finding.before);
  return bugs_.emplace_back(Bug{std::move(saved), in_baseline, std::move(pattern)});
}

void KnownBugs::observe(const Graph& graph) {
  const Pattern pattern = bugs_.empty() ? Pattern() : pattern_of(graph);
  for (Bug& bug : bugs_) bug.matches += std::ranges::includes(pattern, bug.pattern) ? 1 : 0;
}

KnownBugs::Bug* KnownBugs::find(const Symptom& symptom, const Cause& cause) {
  const auto found = std::ranges::find_if(bugs_, [&](const Bug& bug) {
    const Finding& known = bug.saved.finding;
    return known.symptom.pass == symptom.pass && explains(known.cause, cause) &&
           (!bug.in_baseline || cause.is_settled);
  });
  return found == bugs_.end() ? nullptr : &*found;
}

/// Spares the reduction. Outside the baseline it is a guess: if that is wrong, the run fails anyway, and the
/// hidden bug shows again in a graph without the pattern.
KnownBugs::Bug* KnownBugs::recognize(const Finding& finding, const Pattern& pattern,
                                     const CheckOptions& check) {
  const Retrial retrial(check, finding.contract);
  const auto found = std::ranges::find_if(bugs_, [&](const Bug& bug) {
    const Cause& cause = bug.saved.finding.cause;
    if (bug.saved.finding.pass != finding.pass || !fails_like(cause, finding)) return false;
    if (finding.pass->has_postconditions) return true;
    if (cause.needs_overridable) return retrial.needs_overridable(finding);
    if (!std::ranges::includes(pattern, cause.ops)) return false;
    const auto is_needed = [&](const std::string& family) {
      return std::ranges::any_of(with_negations(finding.before, family),
                                 [&](const Graph& graph) { return !retrial.failure_on(graph, finding); });
    };
    if (bug.in_baseline) return !cause.ops.empty() && std::ranges::all_of(cause.ops, is_needed);
    if (cause.guilty.empty())
      return (!cause.complaint.empty() && finding.pass->switches.empty()) ||
             (bug.may_show_in(pattern) && bug.failing_percent() >= kTellingPercent);
    return (!cause.complaint.empty() || bug.may_show_in(pattern)) &&
           !retrial.failure_on(finding.before, finding, {cause.guilty});
  });
  // A call that was cut short has passed for a cure.
  return found == bugs_.end() || is_out_of_time() ? nullptr : &*found;
}

/// The blame for a failure that comes and goes may fall on a bystander. A known bug's cure shows that up.
KnownBugs::Bug* KnownBugs::find_by_cure(const Finding& finding, const CheckOptions& check) {
  const Pattern pattern = pattern_of(finding.before);
  const Retrial retrial(check, finding.contract);
  const auto found = std::ranges::find_if(bugs_, [&](const Bug& bug) {
    const Cause& cause = bug.saved.finding.cause;
    return bug.saved.finding.pass == finding.pass && fails_like(cause, finding) && !cause.needs_overridable &&
           !cause.guilty.empty() && !cause.ops.empty() && !bug.in_baseline &&
           std::ranges::includes(pattern, cause.ops) &&
           !retrial.failure_on(finding.before, finding, {cause.guilty});
  });
  return found == bugs_.end() || is_out_of_time() ? nullptr : &*found;
}

std::optional<Finding> KnownBugs::failure_behind(const Bug& bug, const Finding& finding,
                                                 const CheckOptions& check) {
  const Retrial retrial(check, finding.contract);
  for (const std::string& family : bug.saved.finding.cause.ops) {
    for (const Graph& graph : with_negations(finding.before, family)) {
      if (same_graph(graph, finding.before)) continue;
      if (std::optional<Finding> found = retrial.failure_on(graph, finding)) return found;
    }
  }
  return std::nullopt;
}

Diagnosed::Standing KnownBugs::record(Finding finding, int64_t number, const CheckOptions& check,
                                      const TriageOptions& options, int depth) {
  const Stopwatch stopwatch;
  const Finding original = finding;
  const Pattern pattern = pattern_of(original.before);
  Bug* bug = recognize(finding, pattern, check);
  std::optional<Finding> hidden;
  if (bug == nullptr) {
    const auto is_known = [&](const Cause& cause) { return find(original.symptom, cause) != nullptr; };
    Diagnosed diagnosed = diagnose_unless(is_known, std::move(finding), check, options.reduce_seconds);
    if (diagnosed.standing != Diagnosed::Standing::Confirmed) return diagnosed.standing;
    finding = std::move(diagnosed.finding);
    bug = find(original.symptom, finding.cause);
    if (bug == nullptr) bug = find_by_cure(finding, check);
    if (bug != nullptr && bug->in_baseline && depth < kMostBugsInAGraph)
      hidden = failure_behind(*bug, original, check);
  }
  if (hidden &&
      record(*std::move(hidden), number, check, options, depth + 1) == Diagnosed::Standing::Confirmed)
    return Diagnosed::Standing::Confirmed;
  if (bug == nullptr) {
    const Deadline deadline(options.reduce_seconds - stopwatch.seconds());
    if (!is_out_of_time()) finding.observation = observe_neighbours(finding, original.before, check);
    bug = &add(save_finding(std::move(finding), operator_count(original.before), options.out), false);
  }
  if (bug->saved.count++ == 0) bug->saved.first = number;
  ++bug->failures;
  std::erase_if(bug->pattern, [&](const std::string& mark) { return !pattern.contains(mark); });
  return Diagnosed::Standing::Confirmed;
}

void KnownBugs::adopt(SavedFinding saved, const CheckOptions& check, const Path& out) {
  Bug* bug = find(saved.finding.symptom, saved.finding.cause);
  if (bug == nullptr) bug = find_by_cure(saved.finding, check);
  if (bug == nullptr) {
    bug = &add(saved_at(copy_finding(saved.case_file, out), std::move(saved.finding)), false);
    bug->saved.original_nodes = saved.original_nodes;
    bug->saved.first = saved.first;
  }
  bug->saved.count += saved.count;
}

std::vector<SavedFinding> KnownBugs::met(bool in_baseline) const {
  std::vector<SavedFinding> found;
  for (const Bug& bug : bugs_) {
    if (bug.saved.count > 0 && bug.in_baseline == in_baseline) found.push_back(bug.saved);
  }
  return found;
}

}  // namespace passproof
