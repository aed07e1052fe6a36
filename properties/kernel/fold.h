// Folds. Apart from the weights under erasure, this is the only place where a proof tolerates anything.
//
// A constant that AFTER stores may stand for an expression over BEFORE's constants, multiplied out, if each
// element is within the error that evaluating it in floats can make. That error may not reach half its
// digits, beyond the rounding of a bias that BEFORE adds too, nor for a single number half of its smallest
// term. Where nothing was computed, as the constant is one of BEFORE's or one term of the expression, it is
// exact. But the weights of a sum, and then its bias, may be a fold in BEFORE too. docs/prover.md has the
// details.
#pragma once

#include <set>

#include "properties/kernel/terms/term.h"

namespace passproof::kernel {

/// By their symbols.
std::set<int64_t> tables_in(Term element);

struct Fold {
  Term stored;  ///< The constant, at one variable for each axis.
  Term bits;    ///< Its contents there.
  Term expression;
  Term old_element;
  Term new_element;
  /// Under erasure, a product of scales may be of AFTER's own constants.
  bool may_be_own_product = false;
  bool follows_a_fold = false;  ///< An earlier one in its lemma was inexact.
};

/// Returns the largest deviation, as a share of the magnitudes of the terms; 0 only if the fold is exact.
/// Throws Rejected.
double check_fold(const Fold& fold);
/// What the expression comes to, for a constant that is held to its steps instead.
Tensor exact_values(const Fold& fold);

/// A constant that a graph computes has one meaning: its exact value, `element`, may be read in place of its
/// bits only if they agree in half the digits. Throws Rejected.
void check_against_bits(Term element, const TermList& position, const Tensor& bits);

}  // namespace passproof::kernel
