// Proves lemmas, by trying the tactics of one table within one budget.
#pragma once

#include "properties/search/candidate_inputs.h"
#include "properties/search/regions.h"

namespace passproof::search {

enum class Effort : uint8_t {
  Glance,  ///< Only what is exact and quick.
  Guess,   ///< The match is only suggested, so a failure costs no proof.
  Output,  ///< Everything, and after a failure Z3 is asked where to look for a difference.
};

struct Tactic;

class Tactics {
 public:
  /// With `candidates`, a failure that costs the proof adds to them.
  Tactics(Kernel& kernel, Floats floats, CandidateInputs* candidates)
      : kernel_(kernel), floats_(floats), candidates_(candidates) {}

  Regions& regions() { return regions_; }

  /// Replaces the frame's value by one of BEFORE.
  bool replace(int frame, ValueId value, ValueId old_value, Effort effort);
  /// Shows that a node of the miter does not fail wherever the frame's node runs.
  bool define(int frame, NodeId place, NodeId miter_node);
  bool accept_inputs();
  /// Shows that each element of a value of BEFORE has a value over the reals.
  bool make_total(ValueId value);

  /// Why the latest of these failed.
  const std::string& obstacle() const { return obstacle_; }

 private:
  /// What is left for the lemma at hand.
  struct Budget {
    int64_t terms;  ///< For each tactic.
    int undecided;  ///< Further attempts would contain whatever Z3 is stuck on.
  };

  bool attempt(const Tactic& tactic, const Claim& claim, Budget& budget);
  bool prove_conditions(const Claim& claim);
  /// Whether any is total now that was not before.
  bool make_reads_total(Lemma& lemma);
  void look_for_candidates(Claim claim);

  Kernel& kernel_;
  const Miter& miter_ = kernel_.miter();
  Floats floats_;
  CandidateInputs* candidates_;
  Regions regions_{kernel_};
  bool is_still_exact_ = true;
  std::map<std::pair<ValueId, ValueId>, std::pair<Effort, std::string>> failed_;
  std::set<ValueId> not_total_;
  std::string obstacle_;
  bool is_explained_ = false;
};

}  // namespace passproof::search
