// The distinct bugs of a campaign, with those that earlier ones have saved.
#pragma once

#include <algorithm>
#include <vector>

#include "harness/triage/diagnosis.h"
#include "harness/triage/findings.h"
#include "harness/triage/pattern.h"

namespace passproof {

class KnownBugs {
 public:
  struct Bug {
    SavedFinding saved;  ///< Its count is of this campaign's cases.
    bool in_baseline = false;
    /// What its minimized graph shares with every graph that showed it.
    Pattern pattern;
    int64_t matches = 0;   ///< Cases with that pattern, since the bug was found.
    int64_t failures = 0;  ///< Those of them that showed it.

    /// Enough cases have narrowed the pattern, and this graph has it.
    bool may_show_in(const Pattern& graph) const;
    int64_t failing_percent() const { return 100 * failures / std::max(matches, failures); }
  };

  /// Takes in the folder's cases of these passes that still fail. No cause is stored: each is worked out
  /// anew, so a baseline outlives the optimizer's version.
  void load(const Path& folder, bool is_baseline, const Pipeline& pipeline, const Call& call);

  /// Takes note of a case, whatever its verdict.
  void observe(const Graph& graph);

  /// Counts a failure under its bug, which is reduced and saved if it is new. A baseline excuses it only as
  /// far as it needs the operators of a bug there.
  Diagnosed::Standing record(Finding finding, int64_t number, const CheckOptions& check,
                             const TriageOptions& options, int depth = 0);

  /// Counts what another process has found and explained under its bug, which is copied to `out` if it is
  /// new.
  void adopt(SavedFinding saved, const CheckOptions& check, const Path& out);

  /// Those that were met, of the baseline or not.
  std::vector<SavedFinding> met(bool in_baseline) const;
  std::vector<Bug>& all() { return bugs_; }

 private:
  Bug* find(const Symptom& symptom, const Cause& cause);
  /// A failure that is left once the operators of a baseline's bug are replaced.
  static std::optional<Finding> failure_behind(const Bug& bug, const Finding& finding,
                                               const CheckOptions& check);
  Bug* recognize(const Finding& finding, const Pattern& pattern, const CheckOptions& check);
  Bug* find_by_cure(const Finding& finding, const CheckOptions& check);
  Bug& add(SavedFinding saved, bool in_baseline);

  std::vector<Bug> bugs_;
};

}  // namespace passproof
