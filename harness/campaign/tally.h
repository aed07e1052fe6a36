// What the cases of a campaign add up to.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "harness/cases/isolated.h"
#include "harness/triage/findings.h"

namespace passproof {

struct Counts {
  int64_t cases = 0;
  int64_t generated = 0;  ///< The cases that were not given.
  int64_t changed = 0;
  std::array<int64_t, kVerdictNames.size()> verdicts{};
  /// The verdicts of the changed cases alone.
  std::array<int64_t, kVerdictNames.size()> rewrites{};
  int64_t declined = 0;  ///< These are among the unsupported.
  std::array<int64_t, kFeatureNames.size()> features{};
  decltype(Features::op_kinds) op_kinds;
  double seconds = 0;      ///< Without the time spent on reducing.
  int64_t resumed_at = 0;  ///< This many of the cases are from a run that was killed.
  /// Graphs that were searched besides the cases, those of them that the pass rewrote, and those that are
  /// proved.
  int64_t neighbours = 0;
  int64_t rewritten_neighbours = 0;
  int64_t proved_neighbours = 0;
  int64_t hazards = 0;  ///< Cases with one that leaves their verdict standing.
  std::string first_hazard;
  std::string first_blocker;
  std::string first_refusal;
  /// Our passes have properties of their own, so even a graph that they leave alone tests them.
  bool counts_rewrites = false;
};

struct Tally : Counts {
  /// One for each cause.
  std::vector<SavedFinding> findings;
  /// The bugs of the baseline that were met again.
  std::vector<SavedFinding> known;
  /// The first rewrite that was weaker than required, shrunk.
  std::vector<SavedFinding> unproved;
  std::vector<std::string> unreached;  ///< Lines of a Python pass.

  int64_t count(Verdict verdict) const { return verdicts[static_cast<size_t>(verdict)]; }
  bool checked_nothing() const {
    return counts_rewrites && generated > 0 && changed + rewritten_neighbours == 0 &&
           count(Verdict::Refuted) == 0;
  }
  /// An optimizer may decline some graphs, and a baseline excuses its bugs.
  Verdict weakest() const;
  void add(const Summary& summary, const std::string& name);
  Tally& operator+=(const Tally& other);
};

}  // namespace passproof
