#include "harness/campaign/ledger.h"
#include "core/support/strings.h"

#include <algorithm>

namespace passproof {

void Ledger::add(const Summary& summary, const std::string& name) {
  ++cases;
  changed += summary.changed ? 1 : 0;
  declined += summary.declined ? 1 : 0;
  ++verdicts[static_cast<size_t>(summary.verdict)];
  rewrites[static_cast<size_t>(summary.verdict)] += summary.changed ? 1 : 0;
  for (size_t i = 0; i < features.size(); ++i) features[i] += summary.features.present[i] ? 1 : 0;
  op_kinds.insert(summary.features.op_kinds.begin(), summary.features.op_kinds.end());
  if (!summary.hazard.empty() && hazards++ == 0) first_hazard = fmt::format("{}: {}", name, summary.hazard);
  const bool matters = summary.verdict != Verdict::Refuted && !summary.note.empty();
  std::string& first = summary.declined ? first_refusal : first_blocker;
  if (matters && first.empty()) first = fmt::format("{}: {}", name, summary.note);
}

Ledger& Ledger::operator+=(const Ledger& other) {
  declined += other.declined;
  std::ranges::transform(rewrites, other.rewrites, rewrites.begin(), std::plus());
  known.insert(known.end(), other.known.begin(), other.known.end());
  unproved.insert(unproved.end(), other.unproved.begin(), other.unproved.end());
  counts_rewrites = counts_rewrites || other.counts_rewrites;
  may_rest = may_rest || other.may_rest;
  failures += other.failures;
  given.insert(given.end(), other.given.begin(), other.given.end());
  gaps.insert(gaps.end(), other.gaps.begin(), other.gaps.end());
  generated += other.generated;
  neighbours += other.neighbours;
  rewritten_neighbours += other.rewritten_neighbours;
  proved_neighbours += other.proved_neighbours;
  hazards += other.hazards;
  if (first_hazard.empty()) first_hazard = other.first_hazard;
  unreached.insert(unreached.end(), other.unreached.begin(), other.unreached.end());
  cases += other.cases;
  changed += other.changed;
  std::ranges::transform(verdicts, other.verdicts, verdicts.begin(), std::plus());
  std::ranges::transform(features, other.features, features.begin(), std::plus());
  op_kinds.insert(other.op_kinds.begin(), other.op_kinds.end());
  seconds += other.seconds;
  if (first_blocker.empty()) first_blocker = other.first_blocker;
  if (first_refusal.empty()) first_refusal = other.first_refusal;
  findings.insert(findings.end(), other.findings.begin(), other.findings.end());
  return *this;
}

Verdict Ledger::weakest() const {
  if (!findings.empty() || failures > 0) return Verdict::Refuted;
  if (count(Verdict::Unsupported) > declined || declined == cases) return Verdict::Unsupported;
  for (const Verdict verdict : {Verdict::Tested, Verdict::Bounded, Verdict::Approximates}) {
    if (count(verdict) > 0) return verdict;
  }
  return Verdict::Proved;
}

bool Ledger::has_judged(Verdict required) const {
  if (!counts_rewrites) return cases > 0;
  const int64_t unjudged_rewrites = rewrites[static_cast<size_t>(Verdict::Unsupported)];
  const int64_t left_alone = cases - changed - (count(Verdict::Unsupported) - unjudged_rewrites);
  // No neighbour has to be proved, so one that is not shows nothing where a proof is required.
  return changed - unjudged_rewrites + count(Verdict::Refuted) > 0 ||
         (required < Verdict::Tested ? proved_neighbours : rewritten_neighbours) > 0 ||
         (may_rest && left_alone > 0);
}

Conclusion Ledger::conclude(Verdict required) const {
  using Status = Conclusion::Status;
  if (weakest() == Verdict::Refuted) return {Status::Refuted};
  if (!gaps.empty()) return {Status::TooWeak, join(gaps, "; ")};
  if (has_judged(required)) return {meets(weakest(), required) ? Status::Holds : Status::TooWeak};
  if (cases == 0) return {Status::TooWeak, "nothing was checked: no case was run"};
  if (count(Verdict::Unsupported) > declined || declined == cases)
    return {Status::TooWeak, "nothing was checked: no rewrite could be judged"};
  return {Status::TooWeak,
          "nothing was checked: the pass never changed anything; name the operators that it rewrites in the "
          "option ops, or give it an example that it changes"};
}

void Ledger::add_given(const Summary& summary, const std::string& name, bool is_saved_case) {
  add(summary, name);
  const std::string note =
      summary.measured + (summary.measured.empty() || summary.note.empty() ? "" : "; ") + summary.note;
  given.push_back({name, summary.verdict, summary.changed, summary.verdict == Verdict::Refuted ? "" : note});
  if (summary.declined && !is_saved_case) gaps.push_back(name + " was declined");
}

void Ledger::add_neighbour(const Summary& summary) {
  ++neighbours;
  rewritten_neighbours += summary.changed && summary.verdict != Verdict::Unsupported ? 1 : 0;
  proved_neighbours += summary.changed && summary.verdict <= Verdict::Approximates ? 1 : 0;
}

void Ledger::add_pair(const Verification& verification, Features present,
                      const std::string& missing_runtime) {
  add({.verdict = verification.verdict, .features = std::move(present)}, "");
  failures += verification.verdict == Verdict::Refuted ? 1 : 0;
  for (const std::string& gap : {verification.unmeasured, missing_runtime}) {
    if (!gap.empty()) gaps.push_back(gap);
  }
}

Ledger ledger_for(const Pipeline& pipeline, bool has_models, bool has_saved_cases) {
  Ledger ledger;
  ledger.counts_rewrites = !all_have(pipeline, &Pass::has_postconditions);
  ledger.may_rest = has_models ? !any_has(pipeline, &Pass::is_the_users) : has_saved_cases;
  return ledger;
}

Verdict usually_required(const Pipeline& pipeline) {
  return all_have(pipeline, &Pass::has_postconditions) ? Verdict::Proved : Verdict::Tested;
}

}  // namespace passproof
