// What an optimizer did to a graph, seen from its result alone.
#pragma once

#include <cstdint>
#include <vector>

#include "core/ir/graph.h"

namespace passproof {

struct Change {
  /// An operator or an input came, went or reads something else. Names, order and defaults aside.
  bool any = false;
  /// A hash for each thing that it did, such as "removed a Transpose that read a Transpose". One that has not
  /// been seen before means that the graph reached a new part of the optimizer.
  std::vector<uint64_t> traits;
};

/// Both graphs must be valid.
Change change_between(const Graph& before, const Graph& after);

}  // namespace passproof
