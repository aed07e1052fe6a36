// Finds where two graphs part ways on a witness, and cuts that place out as a pair of small graphs.
//
// A correct rewrite also makes values that the other graph lacks, but the prover matches the two again
// afterwards. So the search goes back from a wrong output through unmatched values. It blames the first of
// them whose readers are right again once it holds a value of BEFORE. Names play no part.
#pragma once

#include <array>

#include "core/ir/graph.h"
#include "properties/verdict.h"

namespace passproof {

struct Location {
  std::string old_name;  ///< Of the first value that differs.
  std::string new_name;
  /// The operators that compute it from values on which the graphs agree. Their output has `old_name`.
  Graph before;
  Graph after;
  /// How those two differ, with the contents that their inputs have on the witness.
  Failure failure;
  /// The values that have those names, in the whole graphs.
  ValueId old_value = kNone;
  ValueId new_value = kNone;
  std::string source;  ///< Where it is in the author's code, if a graph says.
};

/// What the prover has found out about two graphs that are not equal.
struct Matches {
  /// For each value of BEFORE, and of AFTER: a number that equal values share, or kNone.
  std::array<std::vector<int>, 2> classes;
  /// Values of AFTER that are in a class only because they looked equal in a run.
  std::vector<ValueId> unproved;
};

/// Nothing if no such pair shows a difference by itself.
std::optional<Location> locate(const Graph& before, const Graph& after, const std::vector<Tensor>& witness,
                               const Contract& contract, const Matches& matches);

/// Other elements of the region's result may differ too, and be repaired later. So if the one at the place of
/// the output's wrong element differs, the location shows that.
void show_element_behind(const Failure& failure, Location& location);

}  // namespace passproof
