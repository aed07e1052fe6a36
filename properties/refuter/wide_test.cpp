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

TEST(OverTheReals, ANarrowingCastStillCounts) {
  EXPECT_TRUE(differ_on("f32 {1.0003}", "input x: f32; t = Cast(x, to=f16); y = Cast(t, to=f32); output y",
                        "input x: f32; y = Identity(x); output y"));
}

TEST(OverTheReals, AComparisonWithNaNHasNoValue) {
  EXPECT_FALSE(differ_on("f32 {-1}", "input x: f32; t = Sqrt(x); u = Less(t, x); y = Not(u); output y",
                         "input x: f32; t = Sqrt(x); y = GreaterOrEqual(t, x); output y"));
}

TEST(OverTheReals, AnUnselectedNaNHidesNothing) {
  const std::string head = "input x: f32; t = Sqrt(x); c = Greater(x, f32 {0}); ";
  EXPECT_TRUE(differ_on("f32 {-1}", head + "y = Where(c, t, f32 {0}); output y",
                        head + "m = Cast(c, to=f32); y = Mul(t, m); output y"));
}

}  // namespace
}  // namespace passproof
