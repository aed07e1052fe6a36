#include "core/passes/partition.h"

#include "core/ir/queries.h"
#include "core/testing.h"

namespace passproof {
namespace {

bool supported(const Node& node) {
  return node.is(prim::Add) || node.is(prim::Exp) || node.is(prim::Sin) || node.is(prim::Neg);
}

template <class Chosen = OpKindSelector>
Graph partitioned(const Graph& graph, Backend&& backend = {}) {
  Graph result = partition(graph, [] { return std::make_unique<Chosen>(supported); }, backend);
  validate(result);
  return result;
}

Graph on_x(const std::string& statements) { return valid_graph("input x: f32[2]\n" + statements); }

/// Each call as "operators inputs>results".
std::vector<std::string> calls_in(const Graph& graph) {
  std::vector<std::string> calls;
  for (const Node& node : graph.nodes) {
    if (!node.is(prim::Call)) continue;
    std::string& text = calls.emplace_back();
    for (const Node& inner : node.bodies[0].graph->nodes) text += inner.is_operator() ? inner.op + " " : "";
    text += fmt::format("{}>{}", node.operands.size(), node.results.size());
  }
  return calls;
}

TEST(Partition, Example1ARepeatedOperandIsPassedOnce) {
  EXPECT_THAT(calls_in(partitioned(on_x("y = Add(x, x); output y"))), ElementsAre("Add 1>1"));
}

TEST(Partition, Example2ARepeatedOutputIsOneResult) {
  const Graph result = partitioned(on_x("y = Exp(x); output y, y, y"));
  EXPECT_THAT(calls_in(result), ElementsAre("Exp 1>1"));
  ASSERT_EQ(result.outputs.size(), 3);
  for (const Output& output : result.outputs) EXPECT_EQ(output.value, result.nodes.back().results[0]);
}

TEST(Partition, Example3SharedInputsAndReadersCrossOnce) {
  const Graph graph = on_x("a = Sin(x); b = Sin(x); s = Add(a, b); c = Cos(s); d = Cos(s); output c, d");
  EXPECT_THAT(calls_in(partitioned(graph)), ElementsAre("Sin Sin Add 1>1"));
}

TEST(Partition, Example4ADetourSplitsTheGroup) {
  const Graph graph = on_x("e = Exp(x); s = Sin(e); c = Cos(e); y = Add(s, c); output y");
  EXPECT_THAT(calls_in(partitioned(graph)), ElementsAre("Exp Sin 1>2", "Add 2>1"));
}

TEST(Partition, Example5ALongDetourIsFoundToo) {
  const Graph graph = on_x("s = Sin(x); a = Cos(s); b = Cos(a); c = Cos(b); y = Add(s, c); output y");
  EXPECT_THAT(calls_in(partitioned(graph)), ElementsAre("Sin 1>1", "Add 2>1"));
}

TEST(Partition, Example6WithNothingSupportedOrAcceptedTheGraphIsUnchanged) {
  struct Declining : Backend {
    std::optional<BuiltCall> build(Subgraph /*group*/) override { return std::nullopt; }
  };
  const Graph unsupported = on_x("y = Cos(x); output y");
  const Graph declined = on_x("y = Sin(x); output y");
  EXPECT_TRUE(same_graph(partitioned(unsupported), unsupported));
  EXPECT_TRUE(same_graph(partitioned(declined, Declining()), declined));
}

TEST(Partition, AControlEdgeCanBeADetour) {
  EXPECT_THAT(calls_in(partitioned(on_x("s = Sin(x); c = Cos(x) after s; y = Neg(s) after c; output y, c"))),
              ElementsAre("Sin 1>1", "Neg 1>1"));
}

TEST(Partition, EarlierGroupsCountAsSingleNodes) {
  const Graph graph =
      on_x("a = Sin(x); b = Exp(x); ua = Cos(a); ub = Cos(b); y = Add(a, ub); z = Add(b, ua); output y, z");
  EXPECT_THAT(calls_in(partitioned(graph)), ElementsAre("Exp 1>1", "Sin Add 2>2", "Add 2>1"));
}

TEST(Partition, TheBackendSeesEachEntryOnce) {
  struct Watching : Backend {
    explicit Watching(std::vector<Entry>& seen) : inputs(seen) {}
    std::optional<BuiltCall> build(Subgraph group) override {
      inputs = group.inputs;
      return Backend::build(std::move(group));
    }
    std::vector<Entry>& inputs;
  };
  const Graph graph = on_x("v = Variable(x); v@1 = Assign(v, x); s = Add(v@1, v); y = Add(s, v@1); output y");
  std::vector<Entry> inputs;
  partitioned(graph, Watching(inputs));
  const NodeId variable = producer_of(graph, "v");
  EXPECT_THAT(inputs, ElementsAre(Entry{variable, 0, 1}, Entry{variable, 0, 0}));
}

TEST(Partition, ResultsFollowTheBackendsMap) {
  struct Swapping : Backend {
    std::optional<BuiltCall> build(Subgraph group) override {
      std::ranges::reverse(group.body.outputs);
      return BuiltCall{Backend::build(std::move(group))->call, {1, 0}};
    }
  };
  const Graph result = partitioned(on_x("a = Neg(x); b = Add(a, a); output a, b"), Swapping());
  EXPECT_EQ(outputs_of(result, {tensor("f32[2] {1, 2}")}), "f32[2] {-1, -2}; f32[2] {-2, -4}");
}

TEST(Partition, WhatTheFilterLeavesIsRegrouped) {
  struct DroppingTheMiddle : OpKindSelector {
    using OpKindSelector::OpKindSelector;
    std::vector<NodeId> filter(const Graph& graph, std::vector<NodeId> members) override {
      std::erase_if(members, [&](NodeId id) { return graph.nodes[id].is(prim::Neg); });
      return members;
    }
  };
  EXPECT_THAT(calls_in(partitioned<DroppingTheMiddle>(on_x("a = Sin(x); b = Neg(a); y = Exp(b); output y"))),
              ElementsAre("Sin 1>1", "Exp 1>1"));
}

TEST(Partition, TheSelectorIsAskedAboutEachDirection) {
  struct Downstream : OpKindSelector {
    using OpKindSelector::OpKindSelector;
    bool select_producer(const Graph& /*graph*/, NodeId /*member*/, NodeId /*producer*/) override {
      return false;
    }
  };
  EXPECT_THAT(calls_in(partitioned<Downstream>(on_x("a = Sin(x); b = Exp(x); y = Add(a, b); output y"))),
              ElementsAre("Exp 1>1", "Sin Add 2>1"));
}

TEST(Partition, AddingMembersOrABadMapIsAnError) {
  struct Adding : OpKindSelector {
    using OpKindSelector::OpKindSelector;
    std::vector<NodeId> filter(const Graph& /*graph*/, std::vector<NodeId> /*members*/) override {
      return {1, 2};
    }
  };
  struct Merging : Backend {
    std::optional<BuiltCall> build(Subgraph group) override {
      return BuiltCall{Backend::build(std::move(group))->call, {0, 0}};
    }
  };
  EXPECT_THROW(partitioned<Adding>(on_x("a = Sin(x); y = Cos(a); output y")), PassError);
  EXPECT_THROW(partitioned(on_x("a = Sin(x); y = Neg(a); output a, y"), Merging()), PassError);
}

/// A chain of Sins and a detour, whose end also reads an Exp of the input.
Graph detour_after(int length) {
  std::string text = "s0 = Sin(x)\n";
  for (int i = 1; i < length; ++i) text += fmt::format("s{} = Sin(s{})\n", i, i - 1);
  return on_x(
      text + fmt::format("w = Exp(x); c = Cos(s{0}); t = Add(c, w); y = Add(s{0}, t); output y", length - 1));
}

TEST(Partition, ASmallGroupBansMembersAndALargeOneIsCutIntoLayers) {
  EXPECT_THAT(calls_in(partitioned(detour_after(1))), ElementsAre("Sin 1>1", "Exp Add Add 3>1"));
  EXPECT_THAT(calls_in(partitioned(detour_after(200))),
              testing::UnorderedElementsAre(StartsWith("Sin Sin"), "Exp 1>1", "Add Add 3>1"));
}

TEST(Partition, AControlEdgeOutOfAGroupStartsADetour) {
  const Graph graph = on_x("s = Sin(x); c = Cos(x) after s; y = Add(s, c); n = Neg(s); output y, n");
  EXPECT_THAT(calls_in(partitioned(graph)), ElementsAre("Sin Neg 1>2", "Add 2>1"));
}

TEST(Partition, ResultsAreInOrderOfFirstUseAndKeepTheirNamesAndHints) {
  const Graph result =
      partitioned(on_x("a: f32[2] = Sin(x); b = Neg(a); c = Cos(b); d = Cos(a); output c, d"));
  EXPECT_THAT(to_text(result), HasSubstr("b, a: f32[2] = Call(x)"));
}

TEST(Partition, AnInputJoinsNoGroupEvenIfTheSelectorWantsIt) {
  Backend backend;
  const auto everything = [] { return std::make_unique<OpKindSelector>([](const Node&) { return true; }); };
  EXPECT_THAT(calls_in(partition(on_x("y = Sin(x); output y"), everything, backend)), ElementsAre("Sin 1>1"));
}

TEST(Partition, AFilterMayReturnItsMembersInAnyOrder) {
  struct Reversing : OpKindSelector {
    using OpKindSelector::OpKindSelector;
    std::vector<NodeId> filter(const Graph& /*graph*/, std::vector<NodeId> members) override {
      return {members.rbegin(), members.rend()};
    }
  };
  EXPECT_THAT(calls_in(partitioned<Reversing>(on_x("a = Sin(x); y = Neg(a); output y"))),
              ElementsAre("Sin Neg 1>1"));
}

TEST(Partition, AMapThatIsWrongOnlyAtItsStartIsAnError) {
  struct Repeating : Backend {
    std::optional<BuiltCall> build(Subgraph group) override {
      return BuiltCall{make_node("Call"), std::vector<int>(group.outputs.size(), 1)};
    }
  };
  EXPECT_THAT(
      error_of<PassError>([] { partitioned(on_x("a = Sin(x); y = Neg(a); output a, y"), Repeating()); }),
      HasSubstr("one to one"));
}

TEST(Partition, ControlEdgesThatABackendMakesUpAreDropped) {
  struct Ordering : Backend {
    std::optional<BuiltCall> build(Subgraph group) override {
      std::optional<BuiltCall> built = Backend::build(std::move(group));
      if (built) built->call.control = {0};
      return built;
    }
  };
  EXPECT_THAT(partitioned(on_x("y = Sin(x); output y"), Ordering()).nodes.back().control, IsEmpty());
}

TEST(Partition, ADetourMayEnterAnEarlierCallAtAnyMember) {
  const Graph graph =
      on_x("a = Sin(x); s = Exp(x); c = Cos(s); b = Add(a, c); d = Cos(a); y = Add(s, d); output b, y");
  EXPECT_THAT(calls_in(partitioned(graph)),
              testing::UnorderedElementsAre("Sin Add 2>2", "Exp 1>1", "Add 2>1"));
}

}  // namespace
}  // namespace passproof
