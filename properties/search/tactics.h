// Proves lemmas, by trying the tactics of one table within one budget.
#pragma once

#include "properties/search/candidate_inputs.h"
#include "properties/search/memory.h"
#include "properties/search/prove.h"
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
  Tactics(Kernel& kernel, const ProofOptions& options, CandidateInputs* candidates)
      : kernel_(kernel),
        floats_(options.floats),
        hurries_(options.hurries),
        candidates_(candidates),
        work_(options.work),
        profile_(options.profile) {}

  Regions& regions() { return regions_; }

  /// Replaces the frame's value by one of BEFORE.
  bool replace(int frame, ValueId value, ValueId old_value, Effort effort);
  /// Shows that a node of the miter does not fail wherever the frame's node runs.
  bool define(int frame, NodeId place, NodeId miter_node);
  bool accept_inputs();
  /// Shows that a value of BEFORE meets no pole, as far as that holds. Returns whether anything was new.
  bool make_total(ValueId value);

  bool is_spent() const;
  /// There will be no proof, so the rest of the search only tells how much holds, and gets less work.
  void give_up() { is_hopeless_ = true; }

  /// Why the latest of these failed.
  const std::string& obstacle() const { return obstacle_; }

 private:
  /// What is left for the lemma at hand.
  struct Budget {
    int64_t terms;  ///< For each tactic.
    int undecided;  ///< Further attempts would contain whatever Z3 is stuck on.
  };

  /// Null if the kernel does not state it.
  std::shared_ptr<Lemma> stated(const Claim& claim);
  bool recall(const std::shared_ptr<Lemma>& lemma);
  bool attempt(const Tactic& tactic, const std::shared_ptr<Lemma>& lemma, Budget& budget);
  void use(const std::shared_ptr<Lemma>& lemma);
  void note(const std::string& reason, bool explains);
  void spend(int64_t work);
  bool prove_conditions(const Claim& claim);
  /// Whether any is total now that was not before.
  bool make_reads_total(Lemma& lemma);
  void look_for_candidates(Claim claim);

  Kernel& kernel_;
  const Miter& miter_ = kernel_.miter();
  Floats floats_;
  bool hurries_;
  CandidateInputs* candidates_;
  int64_t work_;
  int64_t wasted_ = 0;  ///< Since the latest equation that was proved.
  bool is_hopeless_ = false;
  SearchProfile* profile_;
  Memory memory_;
  Regions regions_{kernel_};
  bool is_still_exact_ = true;
  std::map<std::pair<ValueId, ValueId>, std::pair<Effort, std::string>> failed_;
  std::set<ValueId> searched_for_poles_;
  std::string obstacle_;
  bool is_explained_ = false;
};

}  // namespace passproof::search
