#include "harness/cases/cause.h"

#include "core/testing.h"
#include "harness/adapters/change.h"
#include "harness/adapters/command.h"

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

TEST(Change, IgnoresNamesAndOrder) {
  const Graph before = valid_graph("input x: f32; a = Sin(x); b = Cos(x); y = Sub(a, b); output y");
  const auto change_to = [&](const std::string& body) {
    return change_between(before, valid_graph("input x: f32; " + body + "; output y"));
  };
  EXPECT_FALSE(change_to("q = Cos(x); p = Sin(x); y = Sub(p, q)").any);
  EXPECT_TRUE(change_to("a = Sin(x); b = Cos(x); y = Sub(b, a)").any);
  EXPECT_NE(change_to("a = Sin(x); y = Sub(a, x)").traits, change_to("b = Cos(x); y = Sub(x, b)").traits);
}

TEST(Command, QuotesKeepWordsTogether) {
  EXPECT_THAT(command_words(R"( 'my tool'  a\ b "c\"d\e" '' --in={in} {out})"),
              testing::ElementsAre("my tool", "a b", R"(c"d\e)", "", "--in={in}", "{out}"));
}

}  // namespace
}  // namespace passproof
