// The Rewriter, constant migration, shape relevance and linearization, and edits inside a body.
#include <passproof/gtest.h>

namespace {

using passproof::Graph;
using passproof::Node;
using passproof::Value;

/// `shape()` would call [N,M] and [M,N] alike, since both read [-1,-1].
std::vector<Value> drop_idle_reshape(Graph& /*graph*/, const Node& node) {
  if (node.op() != "Reshape" || !node.result().dims() || node.result().dims() != node.operand(0).dims())
    return {};
  return {node.operand(0)};
}

PASSPROOF_SUITE(IdleReshapes, passproof::rewrite_pass(drop_idle_reshape), .cases = 100,
                .ops = {"Reshape", "Shape", "Relu"});
PASSPROOF_SUITE(Simplification, passproof::builtin_pass("rewrite"), .cases = 50);
PASSPROOF_SUITE(Migration, passproof::builtin_pass("const-migration"), .cases = 50);
PASSPROOF_SUITE(Relevance, passproof::builtin_pass("shape-relevance"), .cases = 50);
PASSPROOF_SUITE(Linearization, passproof::builtin_pass("linearize"), .cases = 50);

TEST(Migration, MovesARepeatedConstantOutOfTheBranches) {
  const Graph before = Graph::parse(R"(
    input which: i32[]; input x: f32[2]
    y = Case(which, x, multi_batch=1) body small {
      d = Data(parent_index=1, index=0); t = Add(d, f32[2] {1, 2}) name add_mbatch_0; output t
    } body large {
      d = Data(parent_index=1, index=0); t = Add(d, f32[2] {1, 2}) name add_mbatch_1; output t
    }
    output y)");
  const Graph after = passproof::migrate_constants(before);
  EXPECT_TRUE(after.nodes("Case").front().operand(2).constant());
  EXPECT_THAT(after, passproof::EquivalentTo(before));
}

TEST(Relevance, NamesTheInputThatDecidesAShape) {
  const Graph graph = Graph::parse("input x: f32[6]; input s: i64[2]; y = Reshape(x, s); output y");
  EXPECT_EQ(passproof::shape_relevant_inputs(graph), std::vector{graph.inputs().back()});
}

TEST(Linearization, ReleasesATensorAfterItsLastReader) {
  const Graph graph = Graph::parse("input x: f32[6]; t = Relu(x); u = Neg(t); y = Exp(u); output y");
  const passproof::Schedule schedule = passproof::linearize(graph);
  EXPECT_EQ(schedule.sequences, std::vector<std::vector<Node>>{graph.nodes()});
  const auto of_t = std::ranges::find(schedule.lifetimes, graph.nodes().front().result(),
                                      &passproof::Schedule::Lifetime::tensor);
  EXPECT_EQ(std::pair(of_t->claimed, of_t->released), std::pair(0, 1));
}

/// A Softmax counts its axis from the front, in bodies too.
void spell_out_axes(Graph& graph) {
  for (const Node& node : graph.nodes()) {
    int index = 0;
    for (Graph& body : node.bodies()) {
      spell_out_axes(body);
      graph.set_body(node, index++, body);
    }
    if (node.op() != "Softmax" || !node.operand(0).dims()) continue;
    const int64_t axis = *node.attribute<int64_t>("axis");
    if (axis < 0) graph.set_attribute(node, "axis", axis + std::ssize(*node.operand(0).dims()));
  }
}

TEST(Axes, AreSpelledOutInABranch) {
  const Graph before = Graph::parse(R"(
    input x: f32[N,3]; input c: bool[]
    y = If(c, x) captures 1 body else_branch { input x; r = Softmax(x); output r } body then_branch { input x; r = Neg(x); output r }
    output y)");
  Graph after = before;
  spell_out_axes(after);
  EXPECT_EQ(after.nodes().front().bodies().front().nodes().front().attribute<int64_t>("axis"), 1);
  EXPECT_THAT(after, passproof::EquivalentTo(before));
}

}  // namespace
