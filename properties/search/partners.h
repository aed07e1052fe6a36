// Effects, draws and unknown operators match one to one. This finds their partners, and says what is amiss
// when Z3 finds that they do not match.
#pragma once

#include "properties/kernel/kernel.h"
#include "properties/search/prove.h"

namespace passproof::search {

/// Pairs nodes of the same operation: by origin, then by name, and what is left in order. Returns whether
/// each choice was the only one.
bool pair_partners(kernel::Kernel& kernel);

Obligation explain_multiplicity(const kernel::Kernel& kernel, const kernel::Conclusion& conclusion,
                                bool regroups, bool partners_are_certain);

}  // namespace passproof::search
