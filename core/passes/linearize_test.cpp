#include "core/passes/linearize.h"

#include "core/passes/lifetimes.h"
#include "core/passes/stages.h"
#include "core/testing.h"

namespace passproof {
namespace {

struct EventLog : TensorBuilder {
  explicit EventLog(const Graph& logged) : graph(logged) {}
  void claim(ValueId tensor, int /*step*/) override { text += " +" + graph.values[tensor].name; }
  void release(ValueId tensor, int /*step*/) override { text += " -" + graph.values[tensor].name; }

  const Graph& graph;
  std::string text;
};

struct Linearized {
  explicit Linearized(const std::string& statements)
      : graph(valid_graph("input x: f32[2]\n" + statements)), schedule(linearize(graph)) {}

  std::string sequences() const {
    return join(schedule, " ", [&](const Sequence& sequence) {
      return join(sequence.ops, "", [&](NodeId op) { return graph.values[graph.nodes[op].results[0]].name; });
    });
  }

  std::string events() const {
    EventLog log(graph);
    plan_lifetimes(graph, schedule, {&log});
    return log.text.substr(1);
  }

  Graph graph;
  Schedule schedule;
};

TEST(Linearize, Example1AChainIsOneSequenceWithTwoTensorsLive) {
  const Linearized chain("a = Sin(x); b = Cos(a); c = Neg(b); output c");
  EXPECT_EQ(chain.sequences(), "abc");
  EXPECT_EQ(chain.events(), "+x +a -x +b -a +c -b -c");
}

TEST(Linearize, Example2ADiamond) {
  EXPECT_EQ(Linearized("A = Sin(x); B = Cos(A); C = Neg(A); D = Add(B, C); E = Abs(D); output E").sequences(),
            "A C B DE");
}

TEST(Linearize, Example3UnrelatedOperatorsStayApart) {
  EXPECT_EQ(Linearized("input y: f32[2]; f = Sin(x); g = Cos(y); output f, g").sequences(), "g f");
}

TEST(Linearize, Example4AReturnedValueEndsItsSequenceAndSurvives) {
  const Linearized both("a = Sin(x); b = Cos(a); output a, b");
  EXPECT_EQ(both.sequences(), "a b");
  EXPECT_EQ(both.events(), "+x +a -x +b -a -b");
}

TEST(Linearize, Example5AReturnedConstantIsClaimedFirstAndReleasedOnce) {
  EXPECT_EQ(Linearized("k = f32 {1}; output k").events(), "+k +x -x -k");
  EXPECT_EQ(Linearized("k = f32 {1}; a = Add(x, k); b = Add(a, k); output b, k").events(),
            "+k +x +a -x +b -a -k -b");
}

TEST(Linearize, Example6AnInputReturnedDirectly) {
  const Linearized bare("output x");
  EXPECT_THAT(bare.schedule, IsEmpty());
  EXPECT_EQ(bare.events(), "+x -x");
}

TEST(Linearize, Example7ARepeatedOperandIsReleasedOnce) {
  const Linearized doubled("a = Sin(x); b = Add(a, a); output b");
  EXPECT_EQ(doubled.sequences(), "a b");
  EXPECT_EQ(doubled.events(), "+x +a -x +b -a -b");
}

TEST(Linearize, ASequenceListsTheInputsOfEveryMember) {
  const Linearized sum("input y: f32[2]; f = Sin(x); s = Add(f, y); output s");
  EXPECT_EQ(listing(sum.graph, sum.schedule), "(x, y) -> Sin, Add -> (s)\n");
}

TEST(Linearize, AnOrderingPassesThroughAConstant) {
  EXPECT_EQ(Linearized("a = Sin(x); k = f32 {1} after a; b = Neg(k); output a, b").sequences(), "a b");
}

TEST(Linearize, AnUnreadResultIsReleasedAtOnce) {
  EXPECT_EQ(Linearized("a, b = Split(x, num_outputs=2); c = Neg(a); output c").events(),
            "+x +a +b -x -b +c -a -c");
}

TEST(Linearize, EventsGoToEveryBuilderThatHoldsTheTensor) {
  struct OnlyInputs : EventLog {
    using EventLog::EventLog;
    bool holds(ValueId tensor) const override { return graph.producer(tensor).is_parameter(); }
  };
  const Linearized one("a = Sin(x); output a");
  EventLog all(one.graph);
  OnlyInputs some(one.graph);
  plan_lifetimes(one.graph, one.schedule, {&all, &some});
  EXPECT_EQ(all.text, " +x +a -x -a");
  EXPECT_EQ(some.text, " +x -x");
}

TEST(Linearize, EachSequenceBecomesOneStage) {
  struct Collecting : ExecutionBuilder {
    void append(const Kernel& kernel) override { ops.push_back(kernel.op); }
    std::vector<NodeId> ops;
  } builder;
  const Linearized chain("a = Sin(x); b = Sin(a); c = Cos(b); output b, c");
  StageGenerator generator;
  const auto one_kernel = [](NodeId op, Stage& stage) { stage.append({op, nullptr}); };
  generator.handle("Sin", one_kernel);
  EXPECT_THAT(error_of<PassError>([&] { generator.visit(chain.graph, chain.schedule); }),
              HasSubstr("no handler for Cos"));

  generator.handle("Cos", one_kernel);
  const std::vector<Stage> stages = generator.visit(chain.graph, chain.schedule);
  ASSERT_EQ(stages.size(), 2);
  stages[0].run(builder);
  EXPECT_THAT(builder.ops, ElementsAre(1, 2));
}

}  // namespace
}  // namespace passproof
