// Sums of products with exact coefficients.
#pragma once

#include "properties/kernel/terms/term.h"

namespace passproof::search {

using namespace kernel;

/// Its factors, sorted. One that is squared is there twice.
using Monomial = TermList;
/// No coefficient is 0.
using Polynomial = std::map<Monomial, Rational>;

/// Adds `factor` times `other`.
void accumulate(Polynomial& total, const Polynomial& other, const Rational& factor = 1);
/// Throws Rejected if it would be very long.
Polynomial product(const Polynomial& a, const Polynomial& b);

/// Multiplies out the sums and products at the top of a term. Everything else is a factor.
Polynomial polynomial_of(Term term);
/// The term itself, or its arguments if it is of this kind.
inline TermList parts_of(Term term, Kind kind) { return term->is(kind) ? term->args : TermList{term}; }

/// The magnitude of the largest coefficient that is not the constant one; else 1.
Rational scale_of(const std::vector<Polynomial>& polynomials);
/// Factors whose product is the polynomial: the atoms that all monomials share, a number, and what is left.
TermList factorized(const Polynomial& polynomial, Terms& terms);

Term term_of(const Monomial& factors, const Rational& coefficient, Sort sort, Terms& terms);
Term term_of(const Polynomial& polynomial, Sort sort, Terms& terms);

}  // namespace passproof::search
