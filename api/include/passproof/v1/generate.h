// Random valid graphs. Include <passproof/passproof.h>, not this file.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "passproof/v1/graph.h"

namespace passproof::v1 {

struct GraphOptions {
  int nodes = 6;                      ///< Operators, roughly.
  std::vector<std::string> ops = {};  ///< All if it is empty.
  int opset = 0;                      ///< Several if it is 0.
};

Graph generate(uint64_t seed, const GraphOptions& options = {});
/// The valid graphs that are one step simpler, the most drastic step first.
std::vector<Graph> simpler(const Graph& graph);

}  // namespace passproof::v1
