#include "core/testing.h"
#include "properties/refuter/compare.h"

namespace passproof {
namespace {

bool differ_on(const std::string& input, const std::string& before_text, const std::string& after_text) {
  const Graph before = valid_graph(before_text);
  const std::vector<Tensor> inputs{tensor(input)};
  return compare_on(before, valid_graph(after_text), {inputs, run(before, inputs)}, {}).failure.has_value();
}

TEST(OverTheReals, AnOverflowInsideBeforeIsRounding) {
  EXPECT_FALSE(differ_on("f16 {300}", "input x: f16; t = Mul(x, x); y = Div(x, t); output y",
                         "input x: f16; y = Reciprocal(x); output y"));
}

TEST(OverTheReals, AnOverflowInsideAfterIsRounding) {
  for (const char* input : {"f32 {100}", "f32 {1000}"}) {
    EXPECT_FALSE(differ_on(input, "input x: f32; y = Softplus(x); output y",
                           "input x: f32; t = Exp(x); u = Add(t, f32 {1}); y = Log(u); output y"));
  }
}

TEST(OverTheReals, ATieThatTheRangeOfDoublesMakesIsRounding) {
  for (const char* input : {"f32[2] {1000, 2000}", "f32[2] {-2000, -1000}"}) {
    EXPECT_FALSE(differ_on(input, "input x: f32[2]; t = Exp(x); y = ArgMax(t); output y",
                           "input x: f32[2]; y = ArgMax(x); output y"));
  }
}

TEST(OverTheReals, AFoldedSigmoidMayBeAsRoughAsARuntimesKernel) {
  const std::string before = "input x: f32; k = Sigmoid(f32 {-8}); y = Mul(x, k); output y";
  EXPECT_FALSE(differ_on("f32 {1}", before, "input x: f32; y = Mul(x, f32 {0.00033542514}); output y"));
  EXPECT_TRUE(differ_on("f32 {1}", before, "input x: f32; y = Mul(x, f32 {0.00034}); output y"));
}

TEST(OverTheReals, WhatIsComputedFromASizeMayBeFoldedToo) {
  const std::string before =
      "input x: f32; s = Shape(x); k = ConstantOfShape(s, value=f32[1] {-8}); y = Sigmoid(k); output y";
  EXPECT_FALSE(differ_on("f32 {1}", before, "input x: f32; y = f32 {0.00033542514}; output y"));
  EXPECT_TRUE(differ_on("f32 {1}", before, "input x: f32; y = f32 {0.00034}; output y"));
}

TEST(OverTheReals, AnUnderflowBeforeABranchIsRounding) {
  const std::string branch =
      "{ input t; input x; c = LessOrEqual(t, f16 {0}); r = Where(c, x, t); output r }";
  const std::string before = "input x: f16; t = Exp(x); y = If(bool {1}, t, x) captures 2 body else_branch " +
                             branch + " body then_branch " + branch + "; output y";
  EXPECT_FALSE(differ_on("f16 {-100}", before, "input x: f16; y = Exp(x); output y"));
  EXPECT_TRUE(differ_on("f16 {-1}", before, "input x: f16; y = Identity(x); output y"));
}

TEST(OverTheReals, WholeNumbersMayBeAddedInAnotherOrder) {
  const auto sum_of = [](const std::string& order) {
    return "input x: f32[3]; t = Gather(x, i64[3] {" + order + "}); y = ReduceSum(t); output y";
  };
  EXPECT_FALSE(differ_on("f32[3] {1, -1e19, 1e19}", sum_of("0, 1, 2"), sum_of("1, 2, 0")));
  EXPECT_FALSE(differ_on("f32[3] {1e-30, -1, 1}", sum_of("0, 1, 2"), sum_of("1, 2, 0")));
  EXPECT_TRUE(differ_on("f32[3] {1, -1000, 1000}", sum_of("0, 1, 2"), sum_of("1, 2, 2")));
}

TEST(OverTheReals, ALayerMayBeFoldedInHalfPrecision) {
  const std::string before =
      "input x: f16[1,1]; k = f16[1] {0.875}; y = BatchNormalization(x, k, f16[1] {-0.75}, f16[1] {-1.125}, "
      "k); output y";
  const auto folded = [](const std::string& bias) {
    return "input x: f16[1,1]; t = Mul(x, f16 {0.9350586}); c = Cast(t, to=f32); s = Add(c, f32 {" + bias +
           "}); y = Cast(s, to=f16); output y";
  };
  EXPECT_FALSE(differ_on("f16[1,1] {0.0001}", before, folded("0.3017578")));
  EXPECT_TRUE(differ_on("f16[1,1] {0.0001}", before, folded("0.35")));
}

TEST(OverTheReals, ANarrowingCastStillCounts) {
  EXPECT_TRUE(differ_on("f32 {1.0003}", "input x: f32; t = Cast(x, to=f16); y = Cast(t, to=f32); output y",
                        "input x: f32; y = Identity(x); output y"));
}

TEST(OverTheReals, AComparisonWithNaNIsAnOrdinaryResult) {
  EXPECT_TRUE(differ_on("f32 {-1}", "input x: f32; t = Sqrt(x); u = Less(t, x); y = Not(u); output y",
                        "input x: f32; t = Sqrt(x); y = GreaterOrEqual(t, x); output y"));
}

TEST(OverTheReals, AnUnselectedNaNHidesNothing) {
  const std::string head = "input x: f32; t = Sqrt(x); c = Greater(x, f32 {0}); ";
  EXPECT_TRUE(differ_on("f32 {-1}", head + "y = Where(c, t, f32 {0}); output y",
                        head + "m = Cast(c, to=f32); y = Mul(t, m); output y"));
}

}  // namespace
}  // namespace passproof
