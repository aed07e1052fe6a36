#include <gmock/gmock.h>

#include "core/ir/queries.h"
#include "core/testing.h"
#include "harness/cases/check.h"
#include "harness/passes/batches.h"
#include "harness/passes/catalog.h"
#include "harness/passes/change.h"
#include "harness/passes/command.h"
#include "harness/passes/refusals.h"
#include "harness/passes/testing.h"

namespace passproof {
namespace {

TEST(Change, IgnoresNamesAndOrder) {
  const Graph before = valid_graph("input x: f32; a = Sin(x); b = Cos(x); y = Sub(a, b); output y");
  const auto change_to = [&](const std::string& body) {
    return change_between(before, valid_graph("input x: f32; " + body + "; output y"));
  };
  EXPECT_FALSE(change_to("q = Cos(x); p = Sin(x); y = Sub(p, q)").any);
  EXPECT_TRUE(change_to("a = Sin(x); b = Cos(x); y = Sub(b, a)").any);
  EXPECT_NE(change_to("a = Sin(x); y = Sub(a, x)").traits, change_to("b = Cos(x); y = Sub(x, b)").traits);
}

TEST(Change, SeesOneElementOfAWeight) {
  const auto weighted = [](int last) {
    return valid_graph(fmt::format("input x: f32[2]; y = Mul(x, f32[2] {{1, {}}}); output y", last));
  };
  EXPECT_FALSE(change_between(weighted(2), weighted(2)).any);
  EXPECT_TRUE(change_between(weighted(2), weighted(3)).any);
}

TEST(Command, QuotesKeepWordsTogether) {
  EXPECT_THAT(command_words(R"( 'my tool'  a\ b "c\"d\e" '' --in={in} {out})"),
              testing::ElementsAre("my tool", "a b", R"(c"d\e)", "", "--in={in}", "{out}"));
}

Attempt attempt_by(const std::string& script, double timeout = 10) {
  return command_optimizer(fmt::format("sh -c '{}' {{in}} {{out}}", script), {})
      ->optimize("bytes", {timeout});
}

TEST(Command, EachWayOfEndingIsToldApart) {
  EXPECT_EQ(attempt_by("cp $0 $1").model, "bytes");
  EXPECT_EQ(attempt_by("true").message(), "ends without writing {out}");
  EXPECT_EQ(attempt_by("echo no luck; exit 3").message(), "dies with exit status 3: no luck");
  EXPECT_EQ(attempt_by("kill -SEGV $$").signal, SIGSEGV);
  EXPECT_EQ(attempt_by("echo Loop is not supported; exit 1").end, Attempt::End::Declined);
  EXPECT_EQ(attempt_by("sleep 60", 0.2).end, Attempt::End::TimedOut);
  const Deadline soon(0.2);
  EXPECT_EQ(attempt_by("sleep 60").end, Attempt::End::Unjudged);
}

TEST(Command, GetsNoTelemetry) {
  EXPECT_EQ(attempt_by("printf $DO_NOT_TRACK$ORT_DISABLE_TELEMETRY > $1").model, "11");
}

TEST(Command, ThatOnlyAFileNamesIsNotRun) {
  EXPECT_THROW(parse_pipeline("cmd:true {in} {out}", {.is_trusted = false}).front()->start(1), Unavailable);
}

TEST(Refusals, APythonErrorThatSoundsLikeOneIsACrash) {
  const auto end_of = [](const char* complaint) {
    return with_known_refusals({.end = Attempt::End::Crashed, .complaint = complaint}).end;
  };
  EXPECT_EQ(end_of("RuntimeError: Unsupported model IR version"), Attempt::End::Declined);
  EXPECT_EQ(end_of("TypeError: unsupported operand type(s) for +"), Attempt::End::Crashed);
  EXPECT_EQ(end_of("ValueError: unsupported padding"), Attempt::End::Crashed);
}

TEST(Batches, EachOperatorAlsoGoesAloneAndEachGraphComesBack) {
  std::vector<Graph> graphs(60);
  for (int number = 0; number < 60; ++number)
    graphs[number] = valid_graph(
        fmt::format("input x: f32[{}]; y = {}(x); output y", number + 1, number == 50 ? "Abs" : "Neg"));
  std::multiset<std::string> alone;
  int calls = 0;
  FakeOptimizer tool([&](const Graph& graph, const Call&) {
    ++calls;
    if (graph.outputs.size() == 1) alone.insert(graph.producer(graph.outputs[0].value).op);
    return finished_with(graph);
  });
  tool.starts_anew = true;
  size_t next = 0;
  optimize_each(tool, graphs, {.times_alone = 1}, [&](const Attempt& attempt) {
    EXPECT_FALSE(change_between(graphs.at(next++), tools_for(usual_dialect()).take_back(attempt.model)).any);
  });
  EXPECT_EQ(next, graphs.size());
  EXPECT_EQ(alone.count("Abs"), 1);
  EXPECT_LT(calls, 10);
}

TEST(Optimizer, OnlyItsOwnRefusalDeclines) {
  const Graph graph = valid_graph("input x: f32[2]; y = Neg(x); output y");
  const auto result_of = [&](Attempt::End end) {
    FakeOptimizer pass([=](const Graph&, const Call&) { return Attempt{.end = end, .action = "stops"}; });
    return check_case({&pass}, graph);
  };
  EXPECT_TRUE(result_of(Attempt::End::Declined).declined);
  EXPECT_FALSE(result_of(Attempt::End::Unjudged).declined);
  EXPECT_EQ(result_of(Attempt::End::Unjudged).verdict, Verdict::Unsupported);
  EXPECT_EQ(result_of(Attempt::End::Invalid).finding.value().symptom.kind, FailureKind::Invalid);
}

}  // namespace
}  // namespace passproof
