// A fusion into an operator that ONNX does not have, and a property of its own.

#include <passproof/gtest.h>

namespace {

using passproof::Graph;
using passproof::Node;
using passproof::Value;

std::vector<Value> define_leaky_add(Graph& graph, const Node& node) {
  const Value sum = graph.add("Add", node.operands());
  return {graph.add("LeakyRelu", {sum}, {{"alpha", *node.attribute<double>("slope")}})};
}
const passproof::Operator leaky_add("acme::LeakyAdd", define_leaky_add, {{"slope", 0.0}});

void fuse_leaky_add(Graph& graph) {
  for (const Node& activation : graph.nodes("LeakyRelu")) {
    const Value sum = activation.operand(0);
    if (sum.producer().op() != "Add" || sum.readers().size() > 1 || sum.is_output()) continue;
    const double slope = *activation.attribute<double>("alpha");
    graph.replace(activation.result(),
                  graph.add("acme::LeakyAdd", sum.producer().operands(), {{"slope", slope}}));
  }
}

bool computes_no_sum_twice(const Graph& before, const Graph& after) {
  return after.nodes("Add").size() + after.nodes("acme::LeakyAdd").size() <= before.nodes("Add").size();
}

PASSPROOF_SUITE(FuseLeakyAdd, fuse_leaky_add, .ops = {"Add", "LeakyRelu"},
                .properties = {{"ComputesNoSumTwice", computes_no_sum_twice}},
                .require = passproof::Verdict::Proved);

}  // namespace
