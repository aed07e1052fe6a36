// Brings terms into a form in which the laws of sums and products have been used up, and plans the proof that
// each term equals its form.
//
// A real becomes a polynomial over atoms. Factors move out of sums, nested sums are merged, and their
// variables are numbered. So a BatchNormalization after a Conv, and a Conv whose weights stand for the folded
// ones, end up as the same term.
#pragma once

#include "properties/search/indices.h"

namespace passproof::search {

struct Laws {
  bool keeps_scalars = false;     ///< A constant number stays a factor with a name, as a fold needs it.
  bool splits_exponents = false;  ///< Exp and Log turn sums and products into each other.
  bool lifts_choices = false;     ///< A function of a choice by position becomes a choice of functions.
  bool compares = false;          ///< A comparison sheds positive factors and rising functions.
  bool narrows_sums = false;      ///< A sum runs only over the range that its guard leaves.
  bool regroups_sums =
      false;                  ///< A sum over a flattened axis becomes sums over the axes that it was made of.
  int64_t unrolls_up_to = 0;  ///< Reductions of this length are spelled out.
};

/// For a sum of some length: that of the part to cut off its front.
using Cuts = std::map<Wide, Wide>;

class Normalizer {
 public:
  Normalizer(Plan& plan, Laws laws, Cuts cuts = {}) : plan_(plan), laws_(laws), cuts_(std::move(cuts)) {}

  Term normal(Term term);
  /// That the term equals its normal form, planned.
  Term equation(Term term) { return equal(term, normal(term)); }
  /// The equations from which `equation` follows by multiplying out.
  TermList equations_of_parts(Term term);

  const Laws& laws() const { return laws_; }
  Intervals& intervals() { return intervals_; }
  Indices& indices() { return indices_; }

  /// Each way of numbering the variables that sorts them by extent, as far as there is time for.
  static std::vector<Renaming> numberings(TermList variables, int level);
  static TermList in_order(const Renaming& numbering);

 private:
  struct Expansion {
    std::map<Term, Polynomial> known;
    TermList premises;
    TermList atoms;
  };

  Term find_normal(Term term);
  /// The normal form of `middle`, given a planned equation of the term with it.
  Term via(Term term, Term middle);
  const Polynomial& expand(Term term, Expansion& expansion);
  Term normal_sum_of_products(Term term);
  /// Plans an equation that holds by multiplying out.
  Term by_ring(Term a, Term b, TermList premises = {});

  // In functions.cpp. Each takes a term whose arguments are normal, and returns one that it is planned to
  // equal.
  struct Law {
    const char* name;
    bool (*applies)(Normalizer&, Term atom);
    std::function<Term(Normalizer&, Term atom)> rewrite;
  };
  /// The first that applies to an atom is used.
  static const std::vector<Law>& laws_of_atoms();
  Term simplified_atom(Term atom);
  Term becomes(Term atom, Term simple, const TermList& hidden);
  Term its_operand(Term atom) { return becomes(atom, atom->args[0], {atom->args[0]}); }
  Term simplified_pair(Term a, Term b);
  Term as_guarded_sum(Term choice);
  Term split_inverse(Term atom);
  Term split_exponential(Term atom);
  Term split_logarithm(Term atom);
  Term scaled_extreme(Term atom);
  Term with_operand(Term atom, Term operand, Term law);

  Term with_choice_outside(Term atom);

  // In comparisons.cpp.
  Term simplified_comparison(Term comparison);

  // In reductions.cpp.
  Term normal_reduction(Term term);
  Term with_factors_outside(Term sum);
  Term counted(Term sum);
  Term with_bound_outside(Term extreme);
  Term hoisted(Term product);
  Term renamed(Term reduction, const Renaming& renaming, const TermList& order);
  Term with_fresh_variables(Term reduction);
  Term numbered(Term reduction);
  int depth(Term term);

  // In narrowing.cpp.
  Term narrowed(Term sum);
  Term regrouped(Term sum);
  /// `forward` gives the old variables by the `fresh` ones, and `backward` those by the old.
  Term reindexed(Term sum, const TermList& fresh, const Renaming& forward, const TermList& backward);
  Term at_one_place(Term sum, Term place);

  Plan& plan_;
  Laws laws_;
  Cuts cuts_;
  Intervals intervals_{plan_};
  Indices indices_{plan_, intervals_, [this](Term term) { return normal(term); }, laws_.compares};
  std::map<Term, Term> normal_forms_;
  std::map<Term, TermList> equations_of_parts_;
  std::map<Term, int> depths_;
  int nesting_ = 0;
};

/// 1 where a condition on positions holds, and 0 elsewhere.
inline bool is_indicator(Term term) {
  return term->is(Kind::Choose) && term->args[1]->is_literal(1) && term->args[2]->is_literal(0);
}

}  // namespace passproof::search
