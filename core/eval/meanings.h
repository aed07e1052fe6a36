// What a user says that a graph's operators mean: the definitions of custom ones, and how many ranks run the
// collectives. These are assumptions. Both graphs of a pair are rewritten by them before anything is judged.
#pragma once

#include "core/ir/graph.h"

namespace passproof {

constexpr int kLargestWorld = 64;

struct Meanings {
  Definitions definitions;
  int world = 0;  ///< 0 leaves the collectives opaque.

  /// For a report, given the definitions that a pair has used.
  std::vector<std::string> flags(const Definitions& used) const;
  /// Whether they may change one of these graphs.
  bool concern(const Graph& before, const Graph& after) const {
    return world > 0 || !definitions.empty() || !before.definitions.empty() || !after.definitions.empty();
  }
};

/// Each call that one of `all` fits is replaced by the first that does. The result's own definitions are
/// those that were used. Throws InputError for one that cannot take the place of its call.
Graph with_definitions_inlined(const Graph& graph, const Definitions& all);

/// The same for a pair, with the definitions that are given and then those that the graphs carry. AFTER is
/// left with those that either has used.
void assume_definitions(Graph& before, Graph& after, const Definitions& given);

}  // namespace passproof
