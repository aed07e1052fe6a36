// Which parts of two graphs the other one lacks. It decides what a drawing marks, and no verdict rests on it.
//
// A node is kept if the other graph has the same operation on corresponding operands. The results of a
// changed node still correspond to those of the same name, so a change does not spread to all that follows.
#pragma once

#include <array>
#include <vector>

#include "core/ir/graph.h"

namespace passproof::reports {

struct Changes {
  std::vector<bool> nodes;
  std::vector<bool> outputs;
  std::vector<std::vector<Changes>> bodies;  ///< By node, and then by body.
};

/// Everything is marked alike.
Changes uniform_changes(const Graph& graph, bool changed);

/// For BEFORE and for AFTER. `old_value` and `new_value` are known to correspond, unless they are kNone.
std::array<Changes, 2> changes_between(const Graph& before, const Graph& after, ValueId old_value = kNone,
                                       ValueId new_value = kNone);

}  // namespace passproof::reports
