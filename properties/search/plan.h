// The steps that the search believes in, by what they conclude. Planning costs no query. Only the steps that
// a goal turns out to need are put to the kernel.
#pragma once

#include "properties/kernel/lemma.h"
#include "properties/search/profile.h"

namespace passproof::search {

using namespace kernel;

class Plan {
 public:
  explicit Plan(Lemma& planned, SearchProfile* counts = nullptr)
      : lemma(planned), terms(planned.terms()), profile(counts) {}

  Lemma& lemma;
  Terms& terms;
  SearchProfile* profile;

  // Each returns the conclusion.
  Term add(Rule rule, TermList arguments);
  Term by_z3(Term statement, TermList premises = {}, const TermList& hidden = {}, Rule rule = Rule::Z3);
  /// From `condition implies statement`, and the condition.
  Term detach(Term implication, Term condition, Term statement);
  /// b = a, from a = b.
  Term flipped(Term equation);

  /// Throws Rejected if the kernel does not accept a step.
  void carry_out(Term statement);

 private:
  struct Entry {
    Step step;
    std::vector<Sequent> needs;
    bool is_under_way = false;
  };

  std::map<Term, Entry> entries_;
};

}  // namespace passproof::search
