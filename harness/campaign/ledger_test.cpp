#include "harness/campaign/ledger.h"

#include <gmock/gmock.h>

namespace passproof {
namespace {

using Status = Conclusion::Status;

const Summary kUnchanged{};
const Summary kProved{.changed = true};
const Summary kTested{.verdict = Verdict::Tested, .changed = true};
const Summary kNotJudged{.verdict = Verdict::Unsupported, .changed = true};
const Summary kDeclined{.verdict = Verdict::Unsupported, .declined = true};

Ledger ledger_of(const std::vector<Summary>& cases) {
  Ledger ledger;
  ledger.counts_rewrites = true;
  for (const Summary& summary : cases) ledger.add(summary, "case");
  return ledger;
}

TEST(Ledger, HoldsOnlyOnceARewriteIsJudged) {
  EXPECT_TRUE(ledger_of({kUnchanged, kDeclined, kTested}).conclude(Verdict::Tested).holds());
  for (const Ledger& ledger : {ledger_of({}), ledger_of({kUnchanged}), ledger_of({kUnchanged, kDeclined})})
    EXPECT_THAT(ledger.conclude(Verdict::Tested).reason, testing::StartsWith("nothing was checked"));
}

TEST(Ledger, OneWeakOrUnjudgedRewriteFailsIt) {
  EXPECT_EQ(ledger_of({kProved, kTested}).conclude(Verdict::Proved).status, Status::TooWeak);
  EXPECT_EQ(ledger_of({kProved, kNotJudged}).conclude(Verdict::Tested).status, Status::TooWeak);
}

TEST(Ledger, ANeighbourCountsOnlyIfItIsAsStrongAsRequired) {
  Ledger ledger = ledger_of({kUnchanged});
  ledger.add_neighbour(kNotJudged);
  EXPECT_FALSE(ledger.conclude(Verdict::Tested).holds());
  ledger.add_neighbour(kTested);
  EXPECT_TRUE(ledger.conclude(Verdict::Tested).holds());
  EXPECT_FALSE(ledger.conclude(Verdict::Proved).holds());
}

TEST(Ledger, AGivenModelMayBeLeftAloneButNotDeclined) {
  Ledger ledger = ledger_of({});
  ledger.may_rest = true;
  ledger.add_given(kUnchanged, "a.onnx", false);
  EXPECT_TRUE(ledger.conclude(Verdict::Proved).holds());
  ledger.add_given(kDeclined, "b.onnx", false);
  EXPECT_EQ(ledger.conclude(Verdict::Tested).reason, "b.onnx was declined");
}

TEST(Ledger, ARefutationOutranksAGapAndASumKeepsBoth) {
  Ledger cut_short = ledger_of({kProved});
  cut_short.gaps.emplace_back("a shard is missing");
  Ledger sum = ledger_of({kProved});
  EXPECT_EQ((sum += cut_short).conclude(Verdict::Tested).status, Status::TooWeak);
  sum.add_pair({.verdict = Verdict::Refuted}, {}, "");
  EXPECT_EQ(sum.conclude(Verdict::Tested).status, Status::Refuted);
}

}  // namespace
}  // namespace passproof
