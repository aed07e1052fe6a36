// Each wrong twin holds with one leading dimension, and fails at another rank. No run gets to refute it
// first.
#include "core/testing.h"
#include "properties/search/prove.h"

namespace passproof {
namespace {

bool holds_at_every_rank(const std::string& inputs, const std::string& before, const std::string& after,
                         const std::string& new_inputs = "") {
  Solver solver;
  const Graph old_graph = valid_graph(fmt::format("{}; {}; output y", inputs, before));
  const Graph new_graph =
      valid_graph(fmt::format("{}; {}; output y", new_inputs.empty() ? inputs : new_inputs, after));
  return prove(old_graph, new_graph, {.floats = Floats::Real, .is_for_every_rank = true}, solver)
      .theorem.has_value();
}

constexpr const char* kAnyRank = "input x: f32[...]";
constexpr const char* kRows = "input x: f32[...,N]";
constexpr const char* kSame = "y = Identity(x)";

TEST(EveryRank, AConstantMayNotReachTheLeadingAxes) {
  EXPECT_TRUE(holds_at_every_rank(kAnyRank, "y = Add(x, f32 {0})", kSame));
  EXPECT_FALSE(holds_at_every_rank(kAnyRank, "y = Add(x, f32[1] {0})", kSame));
  EXPECT_TRUE(holds_at_every_rank(kRows, "y = Add(x, f32[1] {0})", kSame));
}

TEST(EveryRank, AnAxisIsCountedFromTheEnd) {
  EXPECT_TRUE(holds_at_every_rank(kRows, "y = Softmax(x, axis=-1)", "y = Softmax(x)"));
  EXPECT_FALSE(holds_at_every_rank(kRows, "y = Softmax(x, axis=1)", "y = Softmax(x)"));
  EXPECT_FALSE(holds_at_every_rank(kRows, "y = ReduceSum(x)", "y = ReduceSum(x, i64[2] {-2, -1})"));
  EXPECT_FALSE(holds_at_every_rank(kAnyRank, "y = ReduceSum(x, i64[1] {-1})", "y = ReduceSum(x, i64[0] {})"));
  EXPECT_FALSE(
      holds_at_every_rank(kAnyRank, "t = Unsqueeze(x, i64[1] {-2}); y = Squeeze(t, i64[1] {-2})", kSame));
}

TEST(EveryRank, NothingMayLookAtTheLeadingAxes) {
  EXPECT_FALSE(holds_at_every_rank(kAnyRank, "y = Transpose(x)", kSame));
  EXPECT_FALSE(holds_at_every_rank(kAnyRank, "y = Reshape(x, i64[1] {-1})", kSame));
  EXPECT_FALSE(holds_at_every_rank(kRows, "y = Flatten(x, axis=-1)", kSame));
  EXPECT_FALSE(holds_at_every_rank(kAnyRank, "s = Shape(x); y = Size(s)", "y = Identity(i64 {1})"));
}

TEST(EveryRank, AProductKeepsTheLeadingAxesOutOfItsMatrices) {
  const std::string inputs = "input x: f32[...,2]; input w: f32[2,2]";
  EXPECT_TRUE(holds_at_every_rank(inputs, "t = Neg(x); y = MatMul(t, w)", "t = Neg(w); y = MatMul(x, t)"));
  EXPECT_FALSE(holds_at_every_rank(inputs, "t = MatMul(x, w); y = Unsqueeze(t, i64[1] {0})",
                                   "t = Unsqueeze(w, i64[1] {0}); y = MatMul(x, t)"));
}

TEST(EveryRank, AfterMustAcceptEveryRankToo) {
  EXPECT_FALSE(holds_at_every_rank(kAnyRank, kSame, kSame, "input x: f32[N]"));
  EXPECT_FALSE(holds_at_every_rank(kRows, kSame, kSame, "input x: f32[...,3]"));
  EXPECT_FALSE(holds_at_every_rank("input x: f32[*]; input z: f32[*]", "y = Add(x, z)", "y = Add(z, x)",
                                   "input x: f32[...]; input z: f32[...]"));
}

TEST(EveryRank, InputsOfRanksOfTheirOwnBroadcast) {
  EXPECT_TRUE(holds_at_every_rank("input x: f32[*]; input z: f32[*]", "y = Add(x, z)", "y = Add(z, x)"));
  EXPECT_FALSE(
      holds_at_every_rank("input x: f32[*]; input z: f32[*]", "t = Add(x, z); y = Sub(t, z)", kSame));
}

}  // namespace
}  // namespace passproof
