// Folds. Apart from erasure.h, this is the only place where a proof tolerates anything.
//
// A constant that AFTER stores may stand for an expression over BEFORE's constants, if each element lies
// within the rounding error of evaluating that expression. The search chooses the expression, and might
// choose it to have a large error, or to hide a term that AFTER has lost. So:
//
// - The expression is multiplied out, with like terms cancelled, and its own numbers are small fractions.
// - A constant that BEFORE has too, or that is one term of the expression as it stands, has no tolerance.
// - No element is off in the leading half of the digits of the constant's largest one. Only a bias can be
//   off by more, if it takes in a larger bias of BEFORE, whose rounding BEFORE suffers too.
// - A single number must show each term: it is off by at most half of the smallest.
// - No number underflows to zero.
#pragma once

#include <set>

#include "properties/kernel/terms/term.h"
#include "properties/kernel/terms/weight.h"

namespace passproof::kernel {

/// The tables that an element reads, and the constants that it adds, by their symbols.
struct Constants {
  explicit Constants(Term element);

  std::set<int64_t> read;
  std::set<int64_t> added;
};

/// `stored` is the constant at one variable for each axis, and `bits` its contents there. Returns the largest
/// deviation, as a share of the magnitudes of the terms; 0 only if the fold is exact. Throws Rejected.
double check_fold(Term stored, Term bits, Term expression, Term old_element, Term new_element);

/// The same for a constant that was stored in fewer bits, which is held to its steps instead.
WeightCheck check_rounded_fold(const Weight& weight, Term stored, Term bits, Term expression,
                               Term old_element);

}  // namespace passproof::kernel
