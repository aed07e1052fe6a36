#include "harness/campaign/tally.h"

#include <algorithm>

namespace passproof {

void Tally::add(const Summary& summary, const std::string& name) {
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

Tally& Tally::operator+=(const Tally& other) {
  declined += other.declined;
  std::ranges::transform(rewrites, other.rewrites, rewrites.begin(), std::plus());
  known.insert(known.end(), other.known.begin(), other.known.end());
  unproved.insert(unproved.end(), other.unproved.begin(), other.unproved.end());
  counts_rewrites = counts_rewrites || other.counts_rewrites;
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

Verdict Tally::weakest() const {
  if (!findings.empty()) return Verdict::Refuted;
  if (count(Verdict::Unsupported) > declined || (declined > 0 && declined == cases))
    return Verdict::Unsupported;
  for (const Verdict verdict : {Verdict::Tested, Verdict::Bounded, Verdict::Approximates}) {
    if (count(verdict) > 0) return verdict;
  }
  return Verdict::Proved;
}

}  // namespace passproof
