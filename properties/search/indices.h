// Simplifies integers and conditions: positions and sizes, as polynomials in canonical form.
//
// Z3 cannot decide a Reshape through a full quotient and remainder, least of all by a symbolic size. So each
// division is simplified by itself, as far as the bounds of the variables allow, and Z3 confirms that one
// division, with the products that it needs spelled out.
#pragma once

#include <functional>

#include "properties/search/factors.h"
#include "properties/search/intervals.h"

namespace passproof::search {

class Indices {
 public:
  /// `normal` is asked for whatever else occurs in an integer or a condition, and must plan its equation.
  Indices(Plan& plan, Intervals& intervals, std::function<Term(Term)> normal, bool leaves_real_comparisons)
      : plan_(plan),
        intervals_(intervals),
        normal_(std::move(normal)),
        leaves_real_comparisons_(leaves_real_comparisons) {}

  bool handles(Term term) const;
  /// Plans that the term equals what is returned.
  Term simplified(Term term);
  /// Planned facts on the products in these terms, with which a bound on them is a linear matter.
  TermList product_facts(const TermList& terms);
  bool is_non_negative(Term term);

 private:
  struct Result {
    Term term;
    TermList premises;
  };
  struct Division {
    Term quotient;
    Term remainder;
  };

  const Result& visit(Term term);
  Term simplify(Kind kind, TermList args, int64_t tag);
  Result division(Term term, const TermList& args, TermList premises);

  Term canonical(Term term) { return term_of(polynomial_of(term), kInt, plan_.terms); }
  Term ceiling_of(Term term);
  bool is_negative(Term term);
  Term condition_on(Term difference);
  Term negation(Term condition);
  Term conjunction(const TermList& conditions);

  Division split_multiples(Term dividend, Term divisor);
  Division divide(Term dividend, Term divisor);
  Division divide_rest(Term rest, Term divisor);
  Term rejoined(Term sum, TermList& premises);

  Plan& plan_;
  Intervals& intervals_;
  std::function<Term(Term)> normal_;
  bool leaves_real_comparisons_;
  std::map<Term, Result> results_;
};

}  // namespace passproof::search
