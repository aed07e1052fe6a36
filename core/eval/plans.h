// A composite is expanded once for each operation and types, and later runs apply the parts that it had then.
//
// A definition may look at the contents of an operand, such as a list of axes. Its plan then serves only
// those contents. A plan is also given up wherever a part has another type than before, or no sure result.
#pragma once

#include "core/eval/parts.h"

namespace passproof {

/// After a composite has been expanded, with this much work. Leaves `parts` without its expansion.
void keep_plan(Parts& parts, int64_t work);

/// Sets the results, and returns `Parts::outgrows_its_type`. Nothing if no plan serves.
std::optional<bool> follow_plan(OpCall& op);

}  // namespace passproof
