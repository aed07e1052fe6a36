// Decides what needs no solver: congruence, the identities of a commutative ring, and signs.
#pragma once

#include "properties/kernel/rules.h"

namespace passproof::kernel {

struct Bounds {
  long double least = -HUGE_VALL;
  long double most = HUGE_VALL;
};

struct Sign {
  bool non_negative = false;
  bool nonzero = false;
  bool is_positive() const { return non_negative && nonzero; }
};

/// What can be said of a term's values while each of its variables is within its extent.
class Ranges {
 public:
  /// Only a search may `trust_divisors` to be positive.
  explicit Ranges(const Folds& folds, bool trusts_divisors = false)
      : folds_(&folds), trusts_divisors_(trusts_divisors) {}

  /// Of an integer.
  Bounds bounds(Term term) {
    return bounds_.contains(term) ? bounds_[term] : bounds_[term] = find_bounds(term);
  }
  Sign sign(Term term) { return signs_.contains(term) ? signs_[term] : signs_[term] = find_sign(term); }
  /// The statement follows from the signs in it.
  bool settles(Term statement);

 private:
  Bounds find_bounds(Term term);
  Sign find_sign(Term term);

  const Folds* folds_;
  bool trusts_divisors_;
  std::map<Term, Bounds> bounds_;
  std::map<Term, Sign> signs_;
};

/// The left side of each equation among the premises, with its right side.
Renaming definitions_among(const TermList& premises);

/// Whether the statement becomes `true`, or the same as a premise, once the definitions are put in and both
/// are in normal form: sums and products multiplied out, and comparisons made with 0.
bool follows_by_algebra(Term statement, const TermList& premises, Ranges& ranges);

}  // namespace passproof::kernel
