#include "core/ir/dim.h"

#include <array>

#include "core/testing.h"

namespace passproof {
namespace {

TEST(Dim, EqualPolynomialsHaveOneForm) {
  const Dim n = Dim::symbol("N");
  const Dim m = Dim::symbol("M");
  EXPECT_EQ((n + 1) * (m + 2), m * n + n * 2 + m + 2);
  EXPECT_EQ(floor_div(n * m * 6, m * 2), n * 3);
  EXPECT_EQ(floor_div(n * 4 + 3, 2), n * 2 + 1);
  EXPECT_EQ(min(n, m), min(m, n));
  EXPECT_NE(n, m);
}

TEST(Dim, UsesTheLeastSize) {
  EXPECT_EQ(min(Dim::symbol("N"), 1), 1);
  EXPECT_NE(min(Dim::symbol("N", 0), 1), 1);
  EXPECT_TRUE(never_equal(Dim::symbol("N") + 1, 1));
  EXPECT_FALSE(never_equal(Dim::symbol("N"), 2));
}

TEST(Dim, TwoStridesAreOneDivision) {
  const Dim n = Dim::symbol("N");
  const Dim twice = floor_div(floor_div(n - 8, 4) - 2, 2);
  EXPECT_EQ(twice, floor_div(n - 16, 8));
  EXPECT_NE(twice, floor_div(n - 15, 8));
}

TEST(Dim, AProductOutweighsItsFactor) {
  const Dim n = Dim::symbol("N");
  EXPECT_EQ((n * Dim::symbol("M") - n).least(), 0);
  EXPECT_LT((n * Dim::symbol("M", 0) - n).least(), 0);
  EXPECT_LE((Dim::symbol("N", 3) * Dim::symbol("M") - n).least(), 0);
}

TEST(Dim, UnknownsDiffer) { EXPECT_NE(Dim::unknown(), Dim::unknown()); }

TEST(Dim, ANameIsNoExpression) {
  EXPECT_NE(min(Dim::symbol("a+b"), 9).key(), min(Dim::symbol("a") + Dim::symbol("b"), 9).key());
}

TEST(Dim, OverflowIsUndefined) { EXPECT_THROW(Dim(INT64_MAX) + 1, Undefined); }

TEST(Dim, SimplifyingKeepsValuesAndBounds) {
  const auto expression = [](uint64_t seed, const Dim& size) {
    Random random(seed);
    Dim value = size;
    for (int step = 0; step < 5; ++step) {
      const Dim other = random.between(0, 2) == 0 ? size : random.between(-3, 5);
      const std::array<Dim, 6> options{
          value + other,     value - other,     value * random.between(-2, 3),
          min(value, other), max(value, other), floor_div(value, random.between(1, 4))};
      value = options[random.between(0, 5)];
    }
    return value;
  };
  for (uint64_t seed = 0; seed < 300; ++seed) {
    const Dim symbolic = expression(seed, Dim::symbol("N"));
    for (int64_t size = 1; size < 8; ++size) {
      const int64_t expected = expression(seed, size).constant();
      ASSERT_EQ(evaluate(symbolic, {{"N", size}}), expected) << to_string(symbolic);
      ASSERT_LE(symbolic.least(), expected);
      ASSERT_GE(symbolic.most(), expected);
    }
  }
}

TEST(Dim, ASumDividesOnlyItsMultiples) {
  const Dim total = Dim::symbol("past") + Dim::symbol("seq");
  EXPECT_EQ(floor_div(total * Dim::symbol("B") * 64, total), Dim::symbol("B") * 64);
  EXPECT_EQ(evaluate(floor_div(total * 2 + Dim::symbol("seq") * 3, total), {{"past", 1}, {"seq", 2}}), 4);
}

TEST(Dim, ACappedSizeBroadcastsToTheSizeUnlessTheCapMayBeZero) {
  const Dim size = Dim::symbol("N");
  EXPECT_EQ(broadcast(min(size, 512), size), size);
  EXPECT_EQ(evaluate(broadcast(min(size, Dim::symbol("M", 0)), size), {{"N", 1}, {"M", 0}}), 0);
}

}  // namespace
}  // namespace passproof
