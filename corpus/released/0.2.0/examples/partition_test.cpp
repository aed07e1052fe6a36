// Partitioning with a selector and a backend of your own, which are held to the pass's properties.
#include <passproof/gtest.h>

namespace {

using passproof::Graph;
using passproof::Node;

/// An accelerator that runs a few elementwise operators on singles.
class Accelerator : public passproof::Selector {
 public:
  bool starts(const Node& node) override {
    const std::string op = node.op();
    return (op == "Add" || op == "Sub" || op == "Neg" || op == "Relu") && node.result().dtype() == "f32";
  }
};

/// It has no subtraction.
std::optional<Graph> compile(Graph group) {
  for (const Node& node : group.nodes("Sub")) {
#ifdef WRONG
    group.replace(node.result(), group.add("Add", {group.add("Neg", {node.operand(0)}), node.operand(1)}));
#else
    group.replace(node.result(), group.add("Add", {node.operand(0), group.add("Neg", {node.operand(1)})}));
#endif
  }
  return group;
}

passproof::Partitioning offloading() {
  return {[] { return std::make_unique<Accelerator>(); }, compile};
}

PASSPROOF_SUITE(Offloading, passproof::partition_pass(offloading()), .cases = 100,
                .ops = {"Add", "Sub", "Relu", "Mul"});

TEST(Offloading, RoutesAroundWhatTheAcceleratorLacks) {
  const Graph before = Graph::parse("input x: f32[N]; a = Relu(x); b = Mul(a, a); y = Sub(b, a); output y");
  const Graph after = passproof::partition(before, offloading());
  ASSERT_EQ(after.nodes("Call").size(), 2U);
  EXPECT_EQ(after.nodes("Call").back().bodies().front().nodes("Neg").size(), 1U);
  EXPECT_THAT(after, passproof::EquivalentTo(before));
}

}  // namespace
