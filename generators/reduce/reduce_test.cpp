#include "generators/reduce/reduce.h"

#include "core/files/graph_file.h"
#include "core/ir/queries.h"
#include "core/testing.h"

namespace passproof {
namespace {

bool has(const Graph& graph, std::string_view op) {
  return std::ranges::any_of(graph.nodes, [&](const Node& node) {
    return node.is(Op(op)) ||
           std::ranges::any_of(node.bodies, [&](const Body& body) { return has(*body.graph, op); });
  });
}

bool softmax_feeds_matmul(const Graph& graph) {
  return std::ranges::any_of(graph.nodes, [&](const Node& node) {
    return node.is(prim::MatMul) && graph.producer(node.operands[0]).is(prim::Softmax);
  });
}

Graph bert() { return load_graph(Path(PASSPROOF_CORPUS) / "models/bert/onnxslim.onnx"); }

TEST(Reduce, BisectsARealModelThroughValidGraphs) {
  const Graph model = bert();
  int asked = 0;
  const Graph small = reduce(model, [&](const Graph& candidate) {
    ++asked;
    EXPECT_NO_THROW(validate(candidate));
    return softmax_feeds_matmul(candidate);
  });
  EXPECT_EQ(operator_count(small), 2);
  EXPECT_LT(asked, model.node_count());
  EXPECT_EQ(to_text(reduce(model, softmax_feeds_matmul)), to_text(small)) << "it is deterministic";
}

TEST(Reduce, InlinesBranchesAndLowersRanks) {
  const Graph graph = valid_graph(R"(
    input s: i32; input x: f32[N,4,3]
    y = Case(s, x) body a { d = Data(parent_index=1, index=0); output d } body b {
      d = Data(parent_index=1, index=0); n = Neg(d); r = Softmax(n, axis=0); output r }
    output y)");
  const Graph small = reduce(graph, [](const Graph& candidate) {
    return has(candidate, "Softmax") && !candidate.outputs.empty() && !candidate.inputs.empty();
  });
  EXPECT_FALSE(has(small, "Case"));
  EXPECT_EQ(operator_count(small), 1);
  EXPECT_LE(small.values[0].declared->dims->size(), 1);
  EXPECT_THAT(small.nodes.back().attributes, IsEmpty());
}

TEST(Reduce, SimplifiesConstants) {
  const auto adds_constant = [](const Graph& graph) {
    return has(graph, "Add") && has(graph, "Constant") && graph.inputs.empty();
  };
  const Graph small =
      reduce(valid_graph("k = f32[2,2] {1.5, 2, 3, 4}; y = Add(k, k); output y"), adds_constant);
  EXPECT_EQ(small.nodes.front().payload(), tensor("f32 {1}"));
}

TEST(Reduce, KeepsTheBestSoFarWhenStopped) {
  int accepted = 0;
  const auto counting = [&](const Graph& graph) { return softmax_feeds_matmul(graph) && ++accepted > 0; };
  const Graph partial = reduce(bert(), counting, [&] { return accepted >= 3; });
  EXPECT_TRUE(softmax_feeds_matmul(partial));
  EXPECT_LT(operator_count(partial), operator_count(bert()));
  EXPECT_GT(operator_count(partial), 2);
}

TEST(Reduce, LeavesAGraphThatDoesNotFail) {
  EXPECT_TRUE(same_graph(reduce(bert(), [](const Graph&) { return false; }), bert()));
}

}  // namespace
}  // namespace passproof
