// Decides what needs no solver: congruence, the identities of a commutative ring, and signs.
#pragma once

#include "properties/kernel/ranges.h"

namespace passproof::kernel {

/// The left side of each equation among the premises, with its right side.
Renaming definitions_among(const TermList& premises);

/// Whether the statement becomes `true`, or the same as a premise, once the definitions are put in and both
/// are in normal form: sums and products multiplied out, and comparisons made with 0.
bool follows_by_algebra(Term statement, const TermList& premises, Ranges& ranges);

}  // namespace passproof::kernel
