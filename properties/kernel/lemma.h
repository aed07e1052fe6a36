// One claim about values of the miter, as statements about their elements at a symbolic position.
//
// The kernel lowers both sides itself, and says what may be assumed and what must be shown. Whoever searches
// for the proof then offers steps, and each is checked. A lemma that is not finished has no effect.
#pragma once

#include "properties/kernel/algebra.h"
#include "properties/kernel/fold.h"
#include "properties/kernel/lowering/lowering.h"
#include "properties/kernel/theorem.h"
#include "properties/solver/solver.h"

namespace passproof::kernel {

class Undecided : public Rejected {
  using Rejected::Rejected;
};

enum class Topic : uint8_t {
  Equal,    ///< The frame's value can be replaced by `subject`, a value of the miter.
  Defined,  ///< The node `subject` of the miter does not fail wherever the frame's node `place` runs.
  Total,    ///< The value `subject` has no pole, and is NaN only if something that it reads is.
  Accepts,  ///< AFTER accepts the input shapes on which BEFORE is defined.
};

struct Claim {
  Topic topic = Topic::Equal;
  Floats floats = Floats::Exact;
  int frame = 0;
  int place = 0;  ///< A value or a node of the frame.
  int subject = 0;
  std::set<ValueId> opened;    ///< The values of the miter that are lowered, and not merely read.
  std::vector<NodeId> givens;  ///< Nodes that are known not to fail. What that takes is assumed.
};

class Lemma {
 public:
  const Claim& claim() const { return claim_; }
  /// What it is about, in the names of the graphs.
  const std::string& description() const { return description_; }
  Terms& terms() { return terms_; }
  const Terms& terms() const { return terms_; }
  Lowering& lowering() { return lowering_; }

  const TermList& hypotheses() const { return hypotheses_; }
  const TermList& goals() const { return goals_; }
  /// Of an equation: the two elements, and the variables of their position.
  Term old_element() const { return old_element_; }
  Term new_element() const { return new_element_; }
  const TermList& position() const { return position_; }
  /// The constants that AFTER stores, each at some position.
  const TermList& stored() const { return stored_; }
  const Folds& folds() const { return folds_; }

  /// For all values of its variables.
  bool knows(Term statement) const { return statement->is_literal(1) || known_.contains(statement); }
  /// Throws Rejected unless the step is right.
  void take(Step step);
  /// Null if there is none.
  Term open_goal();
  /// Forgets all steps, so that another way can be tried on the same terms.
  void restart();

  const std::vector<Step>& steps() const { return steps_; }

 private:
  friend class Kernel;
  Lemma(const Miter& miter, Claim claim, Solver& solver);

  void state_equation(ValueId old_value, ValueId new_value, bool is_watched);
  Term state_conditions(bool is_watched);
  void state_total(ValueId value);
  void state_equal_sizes(const Dims& a, const Dims& b);
  void fold(const TermList& terms);
  void ask_z3(const Step& step);
  void demand_no_empty_range(const TermList& variables, const TermList& kept);

  const Miter& miter_;
  Claim claim_;
  Solver& solver_;
  Terms terms_;
  Lowering lowering_;
  ValueId replaced_ = kNone;
  int guard_ = 0;
  /// Of the subject, once the goals are shown.
  Lack lack_ = Lack::NanOrPole;
  std::string description_;

  TermList hypotheses_;
  TermList goals_;
  Term old_element_;
  Term new_element_;
  TermList position_;
  TermList stored_;
  std::set<Term> known_;
  Folds folds_;
  Ranges ranges_{folds_};
  std::vector<Step> steps_;
  std::vector<Query> queries_;
  ProofSummary summary_;
};

}  // namespace passproof::kernel
