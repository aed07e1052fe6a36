// Graphs for your own rc::check. All of it is inline, so it uses the RapidCheck that your project has.
#pragma once

#include <rapidcheck.h>
#include <algorithm>
#include <ostream>
#include "passproof/passproof.h"

namespace passproof::v1 {

/// Valid graphs that grow with RapidCheck's size, up to `options.nodes` operators. A shrunk one is valid too.
inline rc::Gen<Graph> graphs(const GraphOptions& options = {}) {
  return [options](const rc::Random& random, int size) {
    GraphOptions sized = options;
    sized.nodes = std::min(options.nodes, 1 + options.nodes * size / 50);
    return rc::shrinkable::shrinkRecur(generate(rc::Random(random).next(), sized), [](const Graph& graph) {
      return rc::seq::fromContainer(simpler(graph));
    });
  };
}

/// RapidCheck looks this name up.
inline void showValue(const Graph& graph, std::ostream& out) { out << '\n' << graph.text(); }

}  // namespace passproof::v1
