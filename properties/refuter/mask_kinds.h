// On which kinds of padding mask two graphs differ.
#pragma once

#include "properties/verdict.h"

namespace passproof {

/// By its name and its type.
bool is_mask(const Value& input);

/// One sentence, from runs of the witness with other masks. Empty if a mask that hides nothing shows the
/// difference too.
std::string masks_that_differ(const Graph& before, const Graph& after, const std::vector<Tensor>& witness,
                              const Contract& contract);

}  // namespace passproof
