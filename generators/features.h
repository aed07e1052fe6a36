// What a graph contains, so that a campaign can show what it covered.
#pragma once

#include <array>
#include <bitset>
#include <set>
#include <string_view>

#include "core/ir/graph.h"

namespace passproof {

constexpr std::array<std::string_view, 9> kFeatureNames{"repeated operands",
                                                        "repeated outputs",
                                                        "multi-result operators",
                                                        "control edges",
                                                        "versions",
                                                        "volatile results",
                                                        "Cases",
                                                        "nested Cases",
                                                        "symbolic dimensions"};

struct Features {
  std::bitset<kFeatureNames.size()> present;
  std::set<std::string> op_kinds;
};

Features features_of(const Graph& graph);

}  // namespace passproof
