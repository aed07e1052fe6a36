// What can be said of a term's values without a solver. It only suggests: Z3 confirms whatever is used.
#pragma once

#include "properties/search/plan.h"

namespace passproof::search {

struct Bounds {
  long double least;
  long double most;
};

struct Sign {
  bool non_negative = false;
  bool nonzero = false;
  bool is_positive() const { return non_negative && nonzero; }
};

class Intervals {
 public:
  explicit Intervals(Plan& plan) : plan_(plan) {}

  /// Of an integer.
  Bounds bounds(Term term);
  /// Of a real.
  Sign sign(Term term);
  /// Plans a statement that follows from the sign of this real, such as that it is not 0.
  Term by_sign(Term statement, Term term) { return plan_.by_z3(statement, {fact(term)}, {term}); }
  /// All that its sign says of a real, planned.
  Term fact(Term term);

 private:
  Bounds find_bounds(Term term);
  Sign find_sign(Term term);

  Plan& plan_;
  std::map<Term, Bounds> bounds_;
  std::map<Term, Sign> signs_;
  std::map<Term, Term> facts_;
};

}  // namespace passproof::search
