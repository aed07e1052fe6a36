// Lines up the normal forms of two elements, and says which coefficients would have to be equal.
//
// A coefficient is whatever is constant in a monomial, inside its sums too. Monomials are paired by their
// outline, which is what is left when all coefficients are erased, at any depth.
#pragma once

#include "properties/search/normal_form.h"

namespace passproof::search {

/// BEFORE's coefficient, and AFTER's.
using Equations = std::vector<std::pair<Term, Term>>;

/// With `scales_extremes`, the coefficient of a Max or a Min is moved into its operands first.
Equations aligned(Normalizer& normalizer, Term old_element, Term new_element, bool scales_extremes);

}  // namespace passproof::search
