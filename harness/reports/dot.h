// A graph in Graphviz's language.
//
// An operator is a box with its constants written in. A body is a frame between its owner's operands and its
// owner's results. A control edge is dashed.
#pragma once

#include <string>

#include "harness/reports/figure.h"

namespace passproof::reports {

enum class Extent : uint8_t { Whole, Neighbourhood };

struct Drawing {
  std::string dot;
  int operators = 0;  ///< That are drawn.
};

/// `id` starts the ids in the SVG, which must differ among the drawings of a page.
Drawing draw(const Figure& figure, Extent extent, std::string_view id = "graph");

}  // namespace passproof::reports
