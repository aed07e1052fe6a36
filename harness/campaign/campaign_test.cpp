#include <unistd.h>

#include <csignal>

#include "core/ir/queries.h"
#include "core/testing.h"
#include "harness/campaign/campaign.h"
#include "harness/cases/finding_text.h"
#include "harness/cases/replay.h"
#include "harness/passes/catalog.h"

namespace passproof {
namespace {

/// A pass that does `harm` to each Sin, and nothing else.
std::unique_ptr<Pass> harming_sines(const std::function<void(Node&)>& harm) {
  Suite suite{.name = "harmful", .mix = {.tangle_rate = 50}, .properties = {equal_results()}};
  suite.apply = [harm](const Graph& graph) {
    Rewrite rewrite{graph, true};
    for (Node& node : rewrite.after.nodes) {
      if (node.is(prim::Sin)) harm(node);
    }
    return rewrite;
  };
  add_proofs(suite.properties);
  return pass_of(std::move(suite));
}

void to_cosine(Node& node) {
  node.op = "Cos";
  node.def = make_node("Cos").def;
}

class Runner : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove_all(out_); }

  Ledger campaign(const Pipeline& pipeline, CampaignOptions options = {}) const {
    options.triage.out = out_;
    return run_campaign(pipeline, options);
  }

  const Path out_ = Path(testing::TempDir()) / fmt::format("passproof-runner-{}", getpid());
};

TEST_F(Runner, ShrinksAndSavesAWrongValue) {
  const auto wrong = harming_sines(to_cosine);
  const Ledger ledger = campaign({wrong.get()});
  ASSERT_EQ(ledger.findings.size(), 1);
  const SavedFinding& saved = ledger.findings[0];
  EXPECT_EQ(saved.finding.symptom, (Symptom{"harmful", "EQ", FailureKind::Value}));
  EXPECT_EQ(operator_count(saved.finding.before), 1);
  EXPECT_EQ(saved.before_file.extension(), ".onnx");
  EXPECT_TRUE(std::filesystem::exists(saved.after_file));
  EXPECT_THAT(
      report(saved, "the command"),
      testing::AllOf(StartsWith("REFUTED  harmful changes the values of an output (value), reduced from "),
                     HasSubstr("= Cos("), HasSubstr("  replay   the command")));
}

TEST_F(Runner, SurvivesACrashAndNamesTheGuiltyPassOfAPipeline) {
  const auto crashing = harming_sines([](Node&) { std::raise(SIGKILL); });
  const Ledger ledger =
      campaign({parse_pipeline("linearize")[0], crashing.get(), parse_pipeline("rewrite")[0]},
               {.cases = 12, .keep_going = true});
  EXPECT_EQ(ledger.cases, 12);
  EXPECT_GT(ledger.count(Verdict::Proved), 0);
  ASSERT_EQ(ledger.findings.size(), 1);
  EXPECT_EQ(ledger.findings[0].finding.symptom, (Symptom{"harmful", "OK", FailureKind::Crash}));
  EXPECT_EQ(ledger.findings[0].count, ledger.count(Verdict::Refuted));
  EXPECT_EQ(operator_count(ledger.findings[0].finding.before), 1);
}

TEST_F(Runner, AHangIsAFinding) {
  const auto hanging = harming_sines([](Node&) { pause(); });
  const Ledger ledger = campaign(
      {hanging.get()},
      {.models = {{"model", std::make_shared<Graph>(valid_graph("input x: f32; y = Sin(x); output y"))}},
       .check = {.call = {.timeout = 0.2}},
       .triage = {.reduce_seconds = 0}});
  ASSERT_EQ(ledger.findings.size(), 1);
  EXPECT_EQ(ledger.findings[0].finding.symptom.kind, FailureKind::Timeout);
}

TEST_F(Runner, WorkersAndShardsSplitTheSameCases) {
  const auto wrong = harming_sines(to_cosine);
  const auto with = [&](int jobs, int shard, int shards) {
    return campaign({wrong.get()}, {.cases = 30,
                                    .feedback = false,
                                    .jobs = jobs,
                                    .shard = shard,
                                    .shard_count = shards,
                                    .keep_going = true});
  };
  const Ledger alone = with(1, 0, 1);
  const Ledger parallel = with(3, 0, 1);
  Ledger sharded = with(1, 0, 2);
  sharded += with(1, 1, 2);
  EXPECT_EQ(parallel.verdicts, alone.verdicts);
  EXPECT_EQ(parallel.findings.at(0).case_file, alone.findings.at(0).case_file);
  EXPECT_EQ(sharded.verdicts, alone.verdicts);
  EXPECT_EQ(sharded.features, alone.features);
}

TEST_F(Runner, FeedbackChoosesOtherGraphsForOurPassesToo) {
  const Ledger steered = campaign(parse_pipeline("partition"), {.cases = 150});
  EXPECT_EQ(steered.count(Verdict::Proved), 150);
  EXPECT_NE(steered.features,
            campaign(parse_pipeline("partition"), {.cases = 150, .feedback = false}).features);
}

TEST_F(Runner, WithoutZ3NothingIsProved) {
  EXPECT_EQ(campaign(parse_pipeline("rewrite"), {.cases = 5, .check = {.only = {"interpreter"}}})
                .count(Verdict::Tested),
            5);
}

TEST_F(Runner, ReplayTellsWhenAKnownFailureIsFixed) {
  Case saved{valid_graph("input x: f32; y = Add(x, x); output y"),
             {"partition", "P2"},
             Verdict::Refuted,
             {{tensor("f32 {1}")}}};
  write_file(out_ / "known.ppg", to_text(saved));
  saved.expect = Verdict::Proved;
  write_file(out_ / "regression.ppg", to_text(saved));
  const Replayed known = replay(load_case(out_ / "known.ppg"), 60);
  EXPECT_TRUE(known.is_fixed());
  EXPECT_FALSE(known.as_expected());
  EXPECT_EQ(known.saved.witness, saved.witness);
  EXPECT_TRUE(replay(load_case(out_ / "regression.ppg"), 60).as_expected());
}

TEST_F(Runner, EveryCutOfACaseFileIsAnError) {
  const std::string text = to_text(Case{valid_graph("input x: f32; y = Neg(x); output y, x"),
                                        {"rewrite", "EQ"},
                                        Verdict::Refuted,
                                        {{tensor("f32 {1}")}}});
  for (size_t length = 0; length + 1 < text.size(); ++length) {
    write_file(out_ / "cut.ppg", text.substr(0, length));
    EXPECT_THAT(error_of<Error>([&] { load_case(out_ / "cut.ppg"); }),
                StartsWith((out_ / "cut.ppg").string()))
        << length;
  }
}

TEST(ShellWord, QuotesWhatAShellWouldInterpret) {
  EXPECT_EQ(shell_word("findings/a-1.ppg"), "findings/a-1.ppg");
  EXPECT_EQ(shell_word("it's $HOME"), R"('it'\''s $HOME')");
}

}  // namespace
}  // namespace passproof
