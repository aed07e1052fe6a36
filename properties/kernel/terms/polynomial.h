// Sums of products with exact coefficients.
#pragma once

#include "properties/kernel/terms/term.h"

namespace passproof::kernel {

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
Term term_of(const Monomial& factors, const Rational& coefficient, Sort sort, Terms& terms);
Term term_of(const Polynomial& polynomial, Sort sort, Terms& terms);

}  // namespace passproof::kernel
