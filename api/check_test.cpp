#include <passproof/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

namespace {

using passproof::check;
using passproof::CheckOptions;
using passproof::Graph;
using passproof::Node;
using passproof::replay;
using passproof::Result;
using passproof::Verdict;
using testing::AllOf;
using testing::HasSubstr;

/// Takes op(op(x)) to be op(x), which is right for Relu and wrong for Neg.
auto merging(const std::string& op) {
  return [op](Graph& graph) {
    for (const Node& node : graph.nodes(op)) {
      if (node.operand(0).producer().op() == op) graph.replace(node.result(), node.operand(0));
    }
  };
}

const CheckOptions kFew{.cases = 40, .ops = {"Neg", "Relu", "Add"}};

class UserPass : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove_all(corpus_); }

  const std::filesystem::path corpus_ = testing::TempDir() + "my corpus é " + std::to_string(getpid());
};

TEST_F(UserPass, ThatIsRightIsProved) {
  const Result result = check("Merge", merging("Relu"), kFew);
  EXPECT_TRUE(result.holds) << result.report;
  EXPECT_EQ(result.verdict, Verdict::Proved);
  EXPECT_EQ(result.cases, 40);
  EXPECT_GT(result.changed, 0);
  EXPECT_EQ(result.proved, result.changed);
}

TEST_F(UserPass, ThatIsWrongIsShrunkSavedAndReplayedUntilItIsFixed) {
  CheckOptions options = kFew;
  options.corpus = corpus_;
  EXPECT_EQ(replay("Merge", merging("Neg"), options).cases, 0);
  const Result result = check("Merge", merging("Neg"), options);
  ASSERT_EQ(result.verdict, Verdict::Refuted);
  EXPECT_FALSE(result.holds);
  EXPECT_EQ(result.counterexample->nodes().size(), 2) << result.report;
  EXPECT_THAT(result.report,
              AllOf(HasSubstr("Merge changes the values of an output (value)"), HasSubstr(corpus_.string())));

  const Result again = replay("Renamed", merging("Neg"), options);
  EXPECT_FALSE(again.holds);
  EXPECT_THAT(again.report, AllOf(HasSubstr("REFUTED"), HasSubstr(corpus_.string())));
  const Result fixed = replay("Merge", merging("Relu"), options);
  EXPECT_TRUE(fixed.holds) << fixed.report;
  EXPECT_EQ(fixed.cases, 1);
}

TEST_F(UserPass, NamesADamagedCase) {
  std::filesystem::create_directories(corpus_);
  std::ofstream(corpus_ / "cut.ppg") << "input x: f32[2]\ny = Relu(";
  EXPECT_THAT([&] { replay("Merge", merging("Relu"), {.corpus = corpus_}); },
              testing::ThrowsMessage<passproof::Error>(HasSubstr("cut.ppg:2:")));
}

TEST_F(UserPass, KeepsItsReportIfTheCorpusCannotBeWritten) {
  std::ofstream(corpus_) << "a file";
  const Result result = check("Merge", merging("Neg"), {.corpus = corpus_ / "below", .ops = {"Neg"}});
  EXPECT_THAT(result.report, AllOf(HasSubstr("REFUTED"), HasSubstr("unsaved")));
}

TEST_F(UserPass, ThatNeverChangesAnythingDoesNotHold) {
  const auto declining = [](Graph&) { throw passproof::Decline("this graph is not mine"); };
  for (const passproof::Pass& pass :
       {passproof::Pass([](const Graph& graph) { return graph; }),
        passproof::Pass([](const std::string& model) { return model; }), passproof::Pass(declining)}) {
    const Result result = check("Idle", pass, {.cases = 30});
    EXPECT_FALSE(result.holds);
    EXPECT_EQ(result.verdict, Verdict::Unsupported);
    EXPECT_THAT(result.report, AllOf(HasSubstr("nothing was checked"), HasSubstr("changed 0 of 30")));
  }
}

TEST_F(UserPass, ThatIsPlainlyWrongHoldsUnderNoOptions) {
  const auto on_neg = [](auto harm) {
    return passproof::Pass([harm](Graph& graph) {
      for (const Node& node : graph.nodes("Neg")) harm(graph, node);
    });
  };
  const std::vector<passproof::Pass> passes{
      on_neg([](Graph& graph, const Node& node) { graph.replace(node.result(), node.operand(0)); }),
      on_neg([](Graph& graph, const Node& node) {
        graph.replace(node.result(), graph.add("acme::Magic", {node.operand(0)}));
      }),
      on_neg([](Graph&, const Node&) { throw std::runtime_error("this is not supported"); }),
      on_neg([](Graph&, const Node&) { throw passproof::Decline("no"); })};
  for (const passproof::Pass& pass : passes) {
    for (const bool isolate : {false, true}) {
      const CheckOptions options{.cases = 6,
                                 .graphs = {Graph::parse("input x: f32[2]; y = Neg(x); output y")},
                                 .isolate = isolate,
                                 .ops = {"Neg"},
                                 .runtime = passproof::Runtime::None};
      EXPECT_FALSE(check("Wrong", pass, options).holds);
    }
  }
}

TEST_F(UserPass, IsFoundWrongOnNeighboursOfTheGivenGraphs) {
  // It takes any factor to be 1.
  const auto dropping = [](Graph& graph) {
    for (const Node& node : graph.nodes("Mul")) {
      if (node.operand(0).producer().op() == "Erf") graph.replace(node.result(), node.operand(0));
    }
  };
  const Graph example = Graph::parse("input x: f32[4]; t = Erf(x); y = Mul(t, f32 {1}); output y");
  const Result result = check("Drop", dropping, {.cases = 0, .graphs = {example}});
  EXPECT_EQ(result.verdict, Verdict::Refuted);
  EXPECT_EQ(result.proved, 1);
}

TEST_F(UserPass, ThatCrashesThrowsOrHangsIsShrunkToo) {
  const auto report_if = [](void (*fail)(), double timeout = 10) {
    const auto pass = [fail](const Graph& graph) {
      if (!graph.nodes("Neg").empty()) fail();
    };
    const Result result = check("Frail", pass, {.nodes = 3, .ops = {"Neg", "Relu"}, .timeout = timeout});
    EXPECT_EQ(result.counterexample.value().nodes().size(), 1);
    return result.report;
  };
  EXPECT_THAT(report_if([] { std::abort(); }), AllOf(HasSubstr("(crash)"), HasSubstr("signal 6")));
  EXPECT_THAT(report_if([] { throw std::out_of_range("no such axis"); }), HasSubstr("throws: no such axis"));
  EXPECT_THAT(report_if([] { pause(); }, 1), HasSubstr("(timeout)"));
}

TEST_F(UserPass, ThatReturnsNoModelIsRefuted) {
  const Result result = check("Garbling", [](const std::string&) { return std::string("text"); }, kFew);
  EXPECT_THAT(result.report, AllOf(HasSubstr("(invalid)"), HasSubstr("not an ONNX model")));
}

TEST_F(UserPass, RunsInThisProcessIfAsked) {
  int calls = 0;
  check("Counting", [&](Graph&) { ++calls; }, {.cases = 5, .isolate = false});
  EXPECT_EQ(calls, 5);
}

TEST_F(UserPass, IsHeldToItsOwnPropertiesEvenWhereItDoesNothing) {
  const auto is_merged = [](const Graph&, const Graph& after) {
    return std::ranges::none_of(after.nodes("Relu"),
                                [](const Node& node) { return node.operand(0).producer().op() == "Relu"; });
  };
  CheckOptions options = kFew;
  options.properties = {{"Merged", is_merged}};
  EXPECT_TRUE(check("Merge", merging("Relu"), options).holds);
  const Result idle = check("Idle", [](const std::string& model) { return model; }, options);
  EXPECT_THAT(idle.report, HasSubstr("Idle breaks Merged (property)"));
  EXPECT_EQ(idle.counterexample.value().nodes().size(), 2);
}

TEST_F(UserPass, FallsShortWithoutTheProofThatIsRequired) {
  // Right, but by an identity that the prover does not know.
  const auto as_quotient = [](Graph& graph) {
    for (const Node& node : graph.nodes("Tan")) {
      graph.replace(node.result(),
                    graph.add("Div", {graph.add("Sin", node.operands()), graph.add("Cos", node.operands())}));
    }
  };
  CheckOptions options{.cases = 0,
                       .graphs = {Graph::parse("input x: f32[2]; t = Neg(x); y = Tan(t); output y")}};
  const Result tested = check("Quotient", as_quotient, options);
  EXPECT_TRUE(tested.holds) << tested.report;
  EXPECT_EQ(tested.verdict, Verdict::Tested);
  EXPECT_EQ(tested.proved, 0);
  options.require = Verdict::Proved;
  const Result result = check("Quotient", as_quotient, options);
  EXPECT_FALSE(result.holds);
  EXPECT_THAT(result.report,
              HasSubstr("gets 'tested' where 'proved' is required, reduced from 2 operators to 1"));
}

TEST_F(UserPass, BadOptionsAreErrors) {
  const auto refuses = [](const CheckOptions& options, const char* words) {
    EXPECT_THAT([&] { check("Merge", merging("Relu"), options); },
                testing::ThrowsMessage<passproof::Error>(HasSubstr(words)));
  };
  refuses({.ops = {"Rleu"}}, "'Rleu' is never generated");
  refuses({.cases = -1}, "cases");
  refuses({.rtol = -1}, "rtol");
  refuses({.require = Verdict::Refuted}, "require");
  refuses({.timeout = 0}, "timeout");
}

}  // namespace
