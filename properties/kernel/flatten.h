// A graph with its Calls inlined and its Cases split by selector, which is the form that proofs are about.
#pragma once

#include <array>
#include <set>

#include "core/ir/graph.h"

namespace passproof {

/// The condition under which a branch runs.
struct Guard {
  int parent = kNone;        ///< The guard of the Case itself.
  ValueId selector = kNone;  ///< kNone within a Loop, which may not run at all.
  int branch = 0;
  int branch_count = 0;
  auto operator<=>(const Guard&) const = default;
};

/// Every branch is inlined, and each result of a Case or an If becomes a Select among the branches' outputs.
/// Parameters vanish, so a Data that nothing reads leaves no trace. NoOps carry an owner's control edges.
struct Flat {
  struct Place {
    int guard = kNone;
    int result = 0;    ///< Of a Select: which result of its Case it is. Those of one Case are adjacent.
    int siblings = 0;  ///< Of a Select: how many results its Case has.
  };

  Graph graph;
  std::vector<Place> places;       ///< For each node.
  std::vector<ValueId> flattened;  ///< For each value of the original graph.
  std::vector<Guard> guards;
  /// The operands, and the results, of each Call that the pass created.
  std::vector<std::vector<ValueId>> crossings;
};

Flat flatten(const Graph& graph);

namespace kernel {

/// Even frames are BEFORE's, and odd ones AFTER's. The later ones are the bodies of pairs of Loops.
enum Side : uint8_t { kBefore, kAfter };

/// A flattened graph, and where it has gone in the miter.
struct Frame : Flat {
  std::vector<ValueId> values;  ///< kNone until it is placed.
  std::vector<NodeId> nodes;
  /// A node with an identity shares one only with its partner; else kNone. BEFORE's is its own number.
  std::vector<int> tokens;
  std::vector<bool> is_loose;   ///< By value: equal over the reals, so a zero may have another sign.
  std::set<ValueId> unguarded;  ///< As in Opened.
  int outer_guard = 0;

  // Of the body of a Loop of AFTER.
  int parent = kNone;
  std::array<NodeId, 2> loops{kNone, kNone};  ///< BEFORE's Loop in the miter, and AFTER's in the parent.
};

}  // namespace kernel
}  // namespace passproof
