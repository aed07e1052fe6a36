// The kernel is given the suggestions that a faulty search might make, with no run to refute them first.
#include "properties/extensions/extensions.h"

#include "core/testing.h"
#include "properties/search/grids.h"
#include "properties/search/prove.h"

namespace passproof {
namespace {

const kernel::Erasing kFirstIsFirst{.sources = {{0, {0}}}};

Proof without_roundings(const std::string& before, const std::string& after, kernel::Erasing erasing = {}) {
  Solver solver;
  const auto graph = [](const std::string& body) {
    return valid_graph("opset 21; input x: f32[N,2]; " + body + "; output y");
  };
  erasing.grids = search::guess_grids(graph(after));
  return prove(graph(before), graph(after),
               {.floats = Floats::Real, .erasing = std::array{kernel::Erasing(), erasing}}, solver);
}

bool approximates(const std::string& before, const std::string& after, const kernel::Erasing& erasing = {}) {
  const Proof proof = without_roundings(before, after, erasing);
  return proof.theorem && verdict_of(*proof.theorem) == Verdict::Approximates;
}

TEST(Erasure, OnlyCastsAmongFloatsGo) {
  EXPECT_TRUE(approximates("y = Tanh(x)", "h = Cast(x, to=bf16); t = Tanh(h); y = Cast(t, to=f32)"));
  EXPECT_FALSE(approximates("y = Tanh(x)", "h = Cast(x, to=i8); c = Cast(h, to=f32); y = Tanh(c)"));
}

TEST(Erasure, CodesMustBeReadAsTheyWereWritten) {
  const std::string written = "q = QuantizeLinear(x, f32 {0.1}, u8 {128}); t = Transpose(q); ";
  EXPECT_TRUE(approximates("y = Transpose(x)", written + "y = DequantizeLinear(t, f32 {0.1}, u8 {128})"));
  EXPECT_FALSE(approximates("y = Transpose(x)", written + "y = DequantizeLinear(t, f32 {0.1001}, u8 {128})"));
  EXPECT_FALSE(approximates("y = Transpose(x)", written + "y = DequantizeLinear(t, f32 {0.1}, u8 {127})"));
  EXPECT_FALSE(approximates("y = Transpose(x)", written + "y = DequantizeLinear(t, f32 {0.1})"));
}

TEST(Erasure, ACodeOfZeroIsNotTheNumberZero) {
  const std::string pads = "i64[4] {0, 1, 0, 0}";
  const auto padded = [&](const char* filler) {
    return fmt::format(
        "q = QuantizeLinear(x, f32 {{0.1}}, u8 {{128}}); t = Pad(q, {}{}); y = DequantizeLinear(t, f32 "
        "{{0.1}}, u8 {{128}})",
        pads, filler);
  };
  EXPECT_TRUE(approximates("y = Pad(x, " + pads + ")", padded(", u8 {128}")));
  EXPECT_FALSE(approximates("y = Pad(x, " + pads + ")", padded("")));
}

TEST(Erasure, ANegativeScaleTurnsTheCodesAround) {
  const auto largest = [](const char* scale) {
    return fmt::format(
        "q = QuantizeLinear(x, f32 {{{0}}}, i8 {{0}}); t = ReduceMax(q); y = DequantizeLinear(t, f32 "
        "{{{0}}}, i8 {{0}})",
        scale);
  };
  EXPECT_TRUE(approximates("y = ReduceMax(x)", largest("0.1")));
  EXPECT_FALSE(approximates("y = ReduceMax(x)", largest("-0.1")));
  const std::string stored = "w = DequantizeLinear(i8[2] {127, 10}, f32 {-0.01}); y = Mul(x, w)";
  EXPECT_TRUE(approximates("y = Mul(x, f32[2] {-2, -0.1})", stored, kFirstIsFirst));
  EXPECT_FALSE(approximates("y = Mul(x, f32[2] {1, -0.1})", stored, kFirstIsFirst));
}

TEST(Erasure, AnAxisMayBeSpelledOtherwiseButNotChanged) {
  const auto along = [](int axis) {
    return fmt::format(
        "s = f32[2] {{0.1, 0.2}}; q = QuantizeLinear(x, s); y = DequantizeLinear(q, s, axis={})", axis);
  };
  EXPECT_TRUE(approximates("y = Identity(x)", along(-1)));
  EXPECT_FALSE(approximates("y = Identity(x)", along(0)));
}

TEST(Erasure, AWeightIsWithinOneStepOfItsOriginal) {
  const std::string before = "y = Mul(x, f32[2] {1.04, -0.52})";
  const auto stored = [](const char* codes) {
    return fmt::format("w = DequantizeLinear(i8[2] {{{}}}, f32 {{0.1}}); y = Mul(x, w)", codes);
  };
  EXPECT_TRUE(approximates(before, stored("10, -5"), kFirstIsFirst));
  const Proof moved = without_roundings(before, stored("10, -7"), kFirstIsFirst);
  EXPECT_FALSE(moved.theorem);
  EXPECT_EQ(moved.moved.value_or(WeightCheck()).moved, 1);
  EXPECT_FALSE(approximates(before, stored("10, -7")));
}

TEST(Erasure, AStepMustSuitTheRangeOfTheOriginal) {
  const std::string before = "y = Mul(x, f32[2] {1.04, -0.52})";
  EXPECT_FALSE(
      approximates(before, "w = DequantizeLinear(i8[2] {0, 0}, f32 {50}); y = Mul(x, w)", kFirstIsFirst));
  EXPECT_FALSE(
      approximates(before, "w = DequantizeLinear(i8[2] {1, 0}, f32 {1.04}); y = Mul(x, w)", kFirstIsFirst));
}

TEST(Erasure, AWeightThatTheGraphQuantizesIsCheckedToo) {
  const auto quantized = [](const char* scale) {
    return fmt::format(
        "q = QuantizeLinear(f32[2] {{1.04, -0.05}}, f32 {{{0}}}, i8 {{0}}); w = DequantizeLinear(q, f32 "
        "{{{0}}}); y = Mul(x, w)",
        scale);
  };
  EXPECT_TRUE(approximates("y = Mul(x, f32[2] {1.04, -0.05})", quantized("0.01"), kFirstIsFirst));
  EXPECT_FALSE(approximates("y = Mul(x, f32[2] {1.04, -0.05})", quantized("0.001"), kFirstIsFirst));
}

TEST(Erasure, AScaleOnTheSummedAxisStaysInTheSum) {
  const auto product = [](const char* scale) {
    return fmt::format(
        "s = {}; q = QuantizeLinear(x, s); t = Transpose(q); p = MatMulInteger(q, t); f = Cast(p, to=f32); k "
        "= Mul(s, s); y = Mul(f, k)",
        scale);
  };
  EXPECT_TRUE(approximates("t = Transpose(x); y = MatMul(x, t)", product("f32 {0.1}")));
  EXPECT_FALSE(approximates("t = Transpose(x); y = MatMul(x, t)", product("f32[2] {0.1, 0.2}")));
}

TEST(Erasure, CodesThatAreAddedWrap) {
  EXPECT_FALSE(
      approximates("y = Add(x, x)",
                   "q = QuantizeLinear(x, f32 {0.1}); t = Add(q, q); y = DequantizeLinear(t, f32 {0.1})"));
}

TEST(Erasure, FailuresAreNotErased) {
  EXPECT_FALSE(approximates("y = Relu(x)",
                            "s = f32[2] {0.1, 0.1}; q = QuantizeLinear(x, s, axis=0); d = "
                            "DequantizeLinear(q, s, axis=0); y = Relu(d)"));
  EXPECT_FALSE(approximates("y = Relu(x)", "y = Relu(x); dead = Gather(x, i64 {100})"));
}

TEST(Erasure, OnlyWhatTheTypeCannotHoldMayBeCutOff) {
  const std::string after = "h = Cast(x, to=f16); t = Max(h, f16 {-10000}); y = Cast(t, to=f32)";
  EXPECT_TRUE(approximates("y = Max(x, f32 {-1e30})", after, kFirstIsFirst));
  EXPECT_FALSE(approximates("y = Max(x, f32 {-30000})", after, kFirstIsFirst));
  EXPECT_FALSE(approximates("y = Max(x, f32 {1e30})", after, kFirstIsFirst));
}

TEST(Erasure, AQuantizerSwallowsOnlyWhatItWouldCutOff) {
  const auto quantized = [](const char* zero) {
    return fmt::format("q = QuantizeLinear(x, f32 {{0.1}}, {0}); y = DequantizeLinear(q, f32 {{0.1}}, {0})",
                       zero);
  };
  const kernel::Erasing rectified{.clips = {{0, {0, HUGE_VAL}}}};
  EXPECT_TRUE(approximates("y = Relu(x)", quantized("i8 {-128}"), rectified));
  EXPECT_FALSE(approximates("y = Relu(x)", quantized("i8 {-127}"), rectified));
  EXPECT_FALSE(
      approximates("y = Clip(x, f32 {0}, f32 {6})", quantized("i8 {-128}"), {.clips = {{0, {0, 6}}}}));
}

TEST(Erasure, AnIntegerProductNeedsTheScalesOfBothOperands) {
  const std::string before = "y = MatMul(x, f32[2,2] {1, 2, 3, 4})";
  const auto product = [](const char* zero, const char* factor) {
    return fmt::format(
        "q, s, z = DynamicQuantizeLinear(x); p = MatMulInteger(q, i8[2,2] {{10, 20, 30, 40}}, {}); f = "
        "Cast(p, to=f32); k = {}; y = Mul(f, k)",
        zero, factor);
  };
  EXPECT_TRUE(approximates(before, product("z", "Mul(s, f32 {0.1})"), kFirstIsFirst));
  EXPECT_FALSE(approximates(before, product("_", "Mul(s, f32 {0.1})"), kFirstIsFirst));
  EXPECT_FALSE(approximates(before, product("z", "Identity(f32 {0.1})"), kFirstIsFirst));
  EXPECT_FALSE(approximates(before, product("z", "Mul(s, f32[2,1] {0.1, 0.1})"), kFirstIsFirst));
}

}  // namespace
}  // namespace passproof
