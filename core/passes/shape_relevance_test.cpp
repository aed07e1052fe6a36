#include "core/passes/shape_relevance.h"

#include "core/testing.h"

namespace passproof {
namespace {

std::string flagged(const std::string& statements) {
  Graph graph =
      valid_graph("input x: f32[2,2]; input z: f32[4]; input s: i64[2]; input p: i64[1]; input q: i64[1]\n" +
                  statements + "\noutput y");
  const bool changed = flag_shape_relevant_inputs(graph);
  std::string names;
  for (const Input& input : graph.inputs) names += input.shape_relevant ? graph.values[input.value].name : "";
  EXPECT_EQ(changed, !names.empty());
  return names;
}

TEST(ShapeRelevance, Example1ArithmeticFlagsNothing) { EXPECT_EQ(flagged("y = Add(p, q)"), ""); }

TEST(ShapeRelevance, Example2AReshapeTargetIsFlagged) { EXPECT_EQ(flagged("y = Reshape(x, s)"), "s"); }

TEST(ShapeRelevance, Example3EveryPartOfATargetIsFlagged) {
  EXPECT_EQ(flagged("t = Concat(p, q, axis=0); y = Reshape(x, t)"), "pq");
}

TEST(ShapeRelevance, Example4ShapeCutsTheWalk) {
  EXPECT_EQ(flagged("t = Shape(x); y = Reshape(x, t)"), "");
  EXPECT_EQ(flagged("t = Shape(x); n = Cast(t, to=i32); w = Cast(n, to=i64); y = Reshape(x, w)"), "");
}

TEST(ShapeRelevance, Example5SoDoesAReversedShape) {
  EXPECT_EQ(flagged("t = Shape(x); r = Gather(t, i64[2] {1, 0}); y = Reshape(x, r)"), "");
}

TEST(ShapeRelevance, Example6AnInnerReshapeHasItsOwnRoot) {
  EXPECT_EQ(flagged("r = Reshape(x, s); t = Shape(r); y = Reshape(z, t)"), "s");
}

TEST(ShapeRelevance, Example7AStaleFlagIsCleared) {
  Graph graph = valid_graph("input a: f32[1] shape_relevant; input b: f32[1]; y = Add(a, b); output y");
  EXPECT_TRUE(flag_shape_relevant_inputs(graph));
  EXPECT_FALSE(graph.inputs[0].shape_relevant);
  EXPECT_FALSE(flag_shape_relevant_inputs(graph));
}

TEST(ShapeRelevance, SplitsAndNonZeroMarkTheRightSlot) {
  EXPECT_EQ(flagged("y, w = SplitAlong(x, p)"), "p");
  EXPECT_EQ(flagged("y, w = Split(x, s)"), "s");
  EXPECT_EQ(flagged("y = NonZero(x)"), "x");
}

TEST(ShapeRelevance, DeadOperatorsAndControlEdgesDoNotCount) {
  EXPECT_EQ(flagged("dead = Reshape(x, s); y = Neg(x) after dead"), "");
}

TEST(ShapeRelevance, EverySlotOfAnUnknownOperatorCounts) {
  EXPECT_EQ(flagged("y = acme::Magic(x, q)"), "xq");
}

TEST(ShapeRelevance, CrossesCalls) {
  EXPECT_EQ(flagged("y = Call(x, s) body { input a; input b; r = Reshape(a, b); output r }"), "s");
  EXPECT_EQ(flagged("t, u = Call(p, q) body { input a; input b; output a, b }; y = Reshape(x, u)"), "q");
}

TEST(ShapeRelevance, ASelectorCountsOnlyIfTheBranchesDifferInShape) {
  const std::string first =
      "y = Case(p, x, z) body a { d = Data(parent_index=1, index=0); output d } body b { ";
  EXPECT_EQ(flagged(first + "k = f32[2,2] {1, 2, 3, 4}; output k }"), "");
  EXPECT_EQ(flagged(first + "d = Data(parent_index=2, index=1); output d }"), "p");
}

}  // namespace
}  // namespace passproof
