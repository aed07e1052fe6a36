#include "harness/cases/cause.h"

#include "core/testing.h"

namespace passproof {
namespace {

TEST(Cause, BystandersMakeNoNewBugButAnotherPassDoes) {
  const Cause known{FailureKind::Value, "fuse", "", {"Clip", "Relu"}};
  EXPECT_TRUE(explains(known, {FailureKind::Value, "fuse", "", {"Clip", "Relu", "Where"}}));
  EXPECT_FALSE(explains(known, {FailureKind::Value, "fuse", "", {"Clip"}}));
  EXPECT_FALSE(explains(known, {FailureKind::Value, "fold", "", {"Clip", "Relu"}}));
  EXPECT_FALSE(explains(known, {FailureKind::Shape, "fuse", "", {"Clip", "Relu"}}));
}

TEST(Cause, AGistHasNothingOfTheGraph) {
  const Graph graph = valid_graph("input gain: f32; y = Relu(gain); output y");
  EXPECT_EQ(gist_of("Relu 'a b': gain can't be f32[2, N] in /tmp/x", graph), "can be in");
}

}  // namespace
}  // namespace passproof
