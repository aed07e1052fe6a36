#pragma once

#include "properties/kernel/terms/polynomial.h"

namespace passproof::search {

using namespace kernel;

/// The magnitude of the largest coefficient that is not the constant one; else 1.
Rational scale_of(const std::vector<Polynomial>& polynomials);

/// Factors whose product is the polynomial: the atoms that all monomials share, a number, and what is left.
TermList factorized(const Polynomial& polynomial, Terms& terms);

}  // namespace passproof::search
