// What several ranks compute together, as one program.
#pragma once

#include "core/ir/graph.h"

namespace passproof::aten {

/// Each input and each output NAME becomes one for each rank, NAME@RANK. The ranks share their constants. A
/// group is only a name, so a pair that has several stays as it is.
void spread_over_ranks(Graph& before, Graph& after, int world);

}  // namespace passproof::aten
