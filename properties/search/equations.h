// Proves that the two elements of a lemma are equal, by one method.
#pragma once

#include "properties/search/normal_form.h"

namespace passproof::search {

struct Method {
  Laws laws;
  bool finds_folds = false;  ///< Otherwise each constant that AFTER stores is taken at its bits.
  bool scales_extremes = false;
  bool takes_each_position = false;
  bool cuts_sums = false;  ///< One side's sum is cut into the ranges that the other side adds up.
  /// How Z3 is asked if the normal forms differ. Without it, that is a failure.
  std::optional<Rule> asks;
};

class Equation {
 public:
  Equation(Lemma& lemma, const Method& method, SearchProfile* profile = nullptr)
      : lemma_(lemma), method_(method), plan_(lemma, profile) {}

  /// False if the method does not apply, or the forms differ. Throws Rejected if the kernel refuses a step.
  bool prove();
  /// For the lemma's other goals, once the folds are declared. Throws Rejected.
  void prove_condition(Term goal);

  /// Why a constant was not accepted as a fold, if one was not.
  const std::string& refusal() const { return refusal_; }

 private:
  bool applies() const;
  Cuts cuts() const;
  std::vector<Renaming> positions(Term goal);
  bool plan_equality(Term goal, Term a, Term b);

  Lemma& lemma_;
  Method method_;
  Plan plan_;
  Normalizer normalizer_{plan_, method_.laws, cuts()};
  std::string refusal_;
};

}  // namespace passproof::search
