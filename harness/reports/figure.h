// A graph with all that is drawn on it.
#pragma once

#include <array>
#include <optional>
#include <set>

#include "core/eval/fact.h"
#include "harness/reports/changes.h"
#include "properties/refuter/locate.h"

namespace passproof::reports {

/// A name that is taken already gets a number, as in the text form.
std::vector<std::string> distinct_names(const Graph& graph);

struct Figure {
  const Graph& graph;
  Changes changes = uniform_changes(graph, false);
  std::vector<std::string> names = distinct_names(graph);
  /// The contents of each value on the witness, or else its inferred type. Empty in a loop's body.
  Facts facts;
  bool is_run = false;

  ValueId fault = kNone;  ///< The first value that differs.
  /// Marked if that is not known.
  std::set<size_t> differing_outputs;
  bool is_after = false;  ///< Those are wrong here, and not expected.
};

/// With inferred types, and nothing marked. The graph must be valid, as must those below.
Figure figure_of(const Graph& graph);

std::array<Figure, 2> figures_of(const Graph& before, const Graph& after,
                                 const std::optional<Failure>& failure,
                                 const std::optional<Location>& location);

Figure figure_of_body(const Figure& outer, NodeId owner, size_t number);

/// A refutation that running both graphs on its witness can show.
bool shows_in_values(const Graph& before, const Graph& after, const Failure& failure);

}  // namespace passproof::reports
