// The edits that know PyTorch's operators.
#pragma once

#include "generators/mutate/edits.h"

namespace passproof::aten {

std::vector<Edit> program_edits();

/// One size of the inputs becomes a symbol, wherever it stands and in the lists of sizes that repeat it.
void free_a_size(EditSite& site);

}  // namespace passproof::aten
