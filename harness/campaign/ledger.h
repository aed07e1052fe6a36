// What became of all that a run was asked to judge. Every summary and exit status comes from here alone.
//
// A case is judged, left unchanged, declined or not judged. What was asked for and never became a case, such
// as a missing shard, is a gap. A run holds only if nothing is refuted, it has no gap, something was judged,
// and no verdict is weaker than required.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "harness/cases/isolated.h"
#include "harness/triage/findings.h"

namespace passproof {

/// A graph that the user gave.
struct GivenCase {
  std::string name;
  Verdict verdict = Verdict::Unsupported;
  bool changed = false;
  std::string note;  ///< The error of a conversion, and why it is not proved.
};

/// What a checkpoint and a shard keep.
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
  double seconds = 0;
  int64_t resumed_at = 0;  ///< This many of the cases are from a run that was killed.
  /// Graphs that were searched besides the cases, those of them whose rewrite was judged, and those that are
  /// proved.
  int64_t neighbours = 0;
  int64_t rewritten_neighbours = 0;
  int64_t proved_neighbours = 0;
  int64_t hazards = 0;  ///< Cases with one that leaves their verdict standing.
  std::string first_hazard;
  std::string first_blocker;
  std::string first_refusal;
  std::vector<GivenCase> given;
  std::vector<std::string> gaps;
  /// Only a rewrite tests the pass. Otherwise each case does, as for a pass with postconditions, or a pair.
  bool counts_rewrites = false;
  /// It is enough that the pass leaves the given graphs alone: they are saved cases, or it is a named tool.
  bool may_rest = false;
};

struct Conclusion {
  /// As exit statuses.
  enum class Status : uint8_t { Holds = 0, Refuted = 1, TooWeak = 3 };

  Status status = Status::TooWeak;
  std::string reason;  ///< Why it is too weak, unless the verdicts say so.

  bool holds() const { return status == Status::Holds; }
};

struct Ledger : Counts {
  /// One for each cause.
  std::vector<SavedFinding> findings;
  /// Refutations that are no finding: of a pair, of a fuzzer's bytes, or of what a saved case expects.
  int64_t failures = 0;
  /// The bugs of the baseline that were met again.
  std::vector<SavedFinding> known;
  /// The first rewrite that was weaker than required, shrunk.
  std::vector<SavedFinding> unproved;
  std::vector<std::string> unreached;  ///< Lines of a Python pass.

  int64_t count(Verdict verdict) const { return verdicts[static_cast<size_t>(verdict)]; }
  /// A pass may decline some graphs, and a baseline excuses its bugs.
  Verdict weakest() const;
  Conclusion conclude(Verdict required) const;

  void add(const Summary& summary, const std::string& name);
  /// A model that the pass declines is a gap, but a saved case may be one that it has learnt to decline.
  void add_given(const Summary& summary, const std::string& name, bool is_saved_case);
  void add_neighbour(const Summary& summary);
  /// The one case of `verify`. `missing_runtime` says why none ran it, if one had to.
  void add_pair(const Verification& verification, Features present, const std::string& missing_runtime);
  Ledger& operator+=(const Ledger& other);

 private:
  bool has_judged(Verdict required) const;
};

/// What a pipeline's ledger starts as. `has_models` is false if the given graphs are saved cases, or none.
Ledger ledger_for(const Pipeline& pipeline, bool has_models, bool has_saved_cases);

/// `proved` for passes with postconditions, and else `tested`.
Verdict usually_required(const Pipeline& pipeline);

}  // namespace passproof
