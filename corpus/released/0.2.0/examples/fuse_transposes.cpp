#include "fuse_transposes.h"

using Permutation = std::vector<int64_t>;

void fuse_transposes(passproof::Graph& graph) {
  for (const passproof::Node& outer : graph.nodes("Transpose")) {
    const passproof::Node inner = outer.operand(0).producer();
    if (inner.op() != "Transpose") continue;
    const auto first = inner.attribute<Permutation>("perm");
    const auto second = outer.attribute<Permutation>("perm");
    if (!first || !second) continue;
    Permutation both;
#ifdef WRONG
    for (const int64_t axis : *first) both.push_back((*second)[axis]);
#else
    for (const int64_t axis : *second) both.push_back((*first)[axis]);
#endif
    graph.replace(outer.result(), graph.add("Transpose", {inner.operand(0)}, {{"perm", both}}));
  }
}
