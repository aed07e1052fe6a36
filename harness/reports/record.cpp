#include "harness/reports/record.h"

#include <algorithm>

#include "core/ir/queries.h"
#include "harness/cases/finding_text.h"
#include "harness/reports/figure.h"
#include "harness/reports/verification_report.h"

namespace passproof::reports {
Exhibit exhibit_of(const Finding& finding) {
  Exhibit exhibit{finding.before, finding.after, finding.failure};
  exhibit.notes = {{"broken", claim_of(finding)},      {"observed", finding.observation},
                   {"version", finding.pass->version}, {"raised", finding.attempt.place},
                   {"guilty", finding.cause.guilty},   {"runtime", finding.opinion.remark}};
  try {
    if (finding.after && shows_in_values(finding.before, *finding.after, finding.failure))
      exhibit.location =
          locate_difference(finding.before, *finding.after, *finding.failure.witness, finding.contract);
  } catch (const Error& error) {
    // A mark in a picture is not worth the rest of the run.
    exhibit.notes.emplace_back("not located", error.what());
  }
  return exhibit;
}

Exhibit exhibit_of(const SavedFinding& saved) {
  Exhibit exhibit = exhibit_of(saved.finding);
  const int nodes = operator_count(saved.finding.before);
  if (saved.original_nodes > nodes)
    exhibit.notes.emplace_back("reduced",
                               fmt::format("from {} operators to {}", saved.original_nodes, nodes));
  if (saved.count > 1) exhibit.notes.emplace_back("met in", fmt::format("{} cases", saved.count));
  return exhibit;
}

Exhibit exhibit_of(const Verification& verification, Graph before, std::optional<Graph> after) {
  Exhibit exhibit{std::move(before), std::move(after), verification.failure, verification.location};
  exhibit.notes = notes_on(verification);
  exhibit.layers = verification.accuracy.layers;
  for (const std::string& warning : verification.warnings) exhibit.notes.emplace_back("warning", warning);
  return exhibit;
}

}  // namespace passproof::reports
