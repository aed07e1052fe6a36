// A motif is a few operators that some pass treats as a whole.
#pragma once

#include "generators/recipes/draft.h"

namespace passproof {

/// Adds a group of operators that some optimizer may rewrite, or a near miss of one. kNone if the choices do
/// not fit.
ValueId add_motif(Draft& draft);

/// The motifs that are formulas.
std::vector<std::string_view> motif_formulas();

// The parts of a Mix. Each throws Error if the choices do not fit.
void add_redundancy(Draft& draft);
void add_dynamic_shape(Draft& draft);
void add_state(Draft& draft);
void add_case(Draft& draft);
void add_multi_batch_case(Draft& draft);

/// Adds operators and motifs, as the profile wants them, until the draft has `count` operators.
void grow(Draft& draft, int count);

}  // namespace passproof
