// The kernel's ranges, as facts that steps can use.
#pragma once

#include "properties/kernel/algebra.h"
#include "properties/search/plan.h"

namespace passproof::search {

class Intervals : public Ranges {
 public:
  explicit Intervals(Plan& plan) : Ranges(plan.lemma.folds(), true), plan_(plan) {}

  /// All that its sign says of a real, planned.
  Term fact(Term term) {
    const Sign found = sign(term);
    return plan_.by_z3(found.is_positive()  ? positive(term)
                       : found.non_negative ? non_negative(term)
                       : found.nonzero      ? nonzero(term)
                                            : plan_.terms.truth(true));
  }

 private:
  Plan& plan_;
};

}  // namespace passproof::search
