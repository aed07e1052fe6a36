// Goes forward through both graphs, as hardware equivalence checkers do. One run suggests which values are
// equal. Each suggestion becomes a lemma, and a proved one merges the two values, so that what follows them
// matches by structure again. The cost of a proof therefore follows the size of the change.
#pragma once

#include "properties/kernel/kernel.h"
#include "properties/search/prove.h"

namespace passproof::search {

/// Places both graphs. If something is left unproved, it says what in `proof`.
void match_by_meaning(kernel::Kernel& kernel, const ProofOptions& options, Solver& solver, Proof& proof);

/// Places both graphs, and spends nothing on their outputs. Values that look equal are merged even without a
/// proof; returns those of AFTER.
std::set<ValueId> match_what_looks_equal(kernel::Kernel& kernel, const ProofOptions& options, Solver& solver);

/// The node that was just placed is the first to compute a float constant, which is not yet taken at its
/// bits.
bool is_new_constant(const kernel::Kernel& kernel, int frame, NodeId id);

}  // namespace passproof::search
