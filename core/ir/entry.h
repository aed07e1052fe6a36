#pragma once

#include <compare>
#include <vector>

#include "core/ir/graph.h"

namespace passproof {

/// What an operand reads: a result of a node, after `version` in-place writes to it.
struct Entry {
  NodeId node = kNone;
  int index = 0;
  int version = 0;

  auto operator<=>(const Entry&) const = default;
};

/// The entry of each value. The result of the k-th Assign to a variable is that variable at version k, so
/// reading a version depends on its write by an ordinary data edge.
std::vector<Entry> entries_of(const Graph& graph);

}  // namespace passproof
