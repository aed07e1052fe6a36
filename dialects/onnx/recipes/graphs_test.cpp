#include "generators/generate.h"

#include <cmath>

#include "core/files/graph_file.h"
#include "core/ir/queries.h"
#include "core/testing.h"
#include "generators/inputs/inputs.h"
#include "generators/motifs/formula.h"
#include "generators/motifs/motifs.h"
#include "generators/mutate/mutate.h"
#include "generators/recipes/forms.h"
#include "generators/reduce/reduce.h"

namespace passproof {
namespace {

using Pair = std::pair<std::string, std::string>;

const InputHints kUnhinted;

Graph generated(int number, const Profile& profile = {}) {
  Choices choices(1, number);
  return generate_graph(choices, profile);
}

std::set<Pair> pairs_in(const Graph& graph) {
  std::set<Pair> pairs;
  for (const Node& node : graph.nodes) {
    for (const ValueId operand : node.operands) {
      if (operand != kNone && graph.producer(operand).is_operator())
        pairs.emplace(graph.producer(operand).op, node.op);
    }
  }
  return pairs;
}

std::set<std::string> ops_in(const Graph& graph) {
  std::set<std::string> ops;
  for (const Node& node : graph.nodes) {
    if (node.is_operator()) ops.insert(node.op);
    for (const Body& body : node.bodies) ops.merge(ops_in(*body.graph));
  }
  return ops;
}

bool all_portable(const Graph& graph) {
  const Facts facts = validate(graph);
  return std::ranges::all_of(
      graph.nodes, [&](const Node& node) { return !node.is_operator() || is_portable(node, facts); });
}

bool has_finite_outputs(const Graph& graph) {
  const std::optional<Sample> sample = InputFinder(graph, kUnhinted, 1).next();
  return sample && std::ranges::all_of(sample->result.outputs, [](const Fact& output) {
           for (int64_t i = 0; i < output.value.size(); ++i) {
             if (!std::isfinite(output.value.real(i))) return false;
           }
           return true;
         });
}

TEST(OnnxGraphs, AreValidAndNearlyAlwaysFinite) {
  int finite = 0;
  std::set<int> opsets;
  for (int number = 0; number < 300; ++number) {
    const Graph graph = generated(number);
    ASSERT_TRUE(all_portable(graph)) << to_text(graph);
    finite += has_finite_outputs(graph) ? 1 : 0;
    opsets.insert(graph.opset);
  }
  EXPECT_GE(finite, 290);
  EXPECT_EQ(opsets.size(), kLastGeneratedOpset - kFirstGeneratedOpset + 1);
}

TEST(OnnxGraphs, ASeriesCoversEveryPairOfSomeOperatorsInFewGraphs) {
  const Profile profile{.ops = {"Add", "Cast", "Concat", "Gather", "MatMul", "Neg", "Pad", "ReduceMax",
                                "Reshape", "Slice", "Transpose"}};
  std::set<Pair> pairs;
  for (int number = 0; number < 72; ++number) pairs.merge(pairs_in(generated(number, profile)));
  EXPECT_EQ(pairs.size(), profile.ops.size() * profile.ops.size());
}

TEST(OnnxGraphs, EachOperatorCanBeAskedFor) {
  ASSERT_GE(prim_recipes().size(), 100);
  for (const Operator& entry : prim_recipes()) {
    const std::string op(entry.name);
    const std::set<std::string> found = ops_in(generated(0, {.nodes = 2, .ops = {op}}));
    EXPECT_THAT(found, testing::Contains(op));
    // A sequence has to be built and taken apart.
    EXPECT_TRUE(found.size() == 1 || op.find("Sequence") != std::string::npos) << op;
  }
}

TEST(OnnxGraphs, EachFormulaCanBeBuilt) {
  const Profile profile;
  for (const std::string_view formula : motif_formulas()) {
    Choices choices{Random(1)};
    Draft draft(choices, profile, kDefaultOpset);
    EXPECT_NE(draft.tentatively([&] { return add_formula(draft, formula); }, 100), kNone) << formula;
  }
}

TEST(OnnxGraphs, AxesAreAttributesInOldOpsets) {
  for (const int opset : {12, 13}) {
    const Graph graph = generated(0, {.nodes = 1, .ops = {"Unsqueeze"}, .opset = opset});
    EXPECT_EQ(graph.nodes.back().attributes.contains("axes"), opset == 12);
    EXPECT_EQ(graph.nodes.back().operands.size(), opset == 12 ? 1 : 2);
  }
}

TEST(OnnxGraphs, NoChoicesGiveOneOperator) {
  Choices none{std::span<const uint8_t>()};
  EXPECT_EQ(to_excerpt(generate_graph(none, {})), "input x0: f32[2,2]\ny1 = Neg(x0)\noutput y1\n");
}

TEST(OnnxGraphs, BadProfilesAreExplained) {
  const auto refused = [](const Profile& profile, const char* reason) {
    EXPECT_THAT([&] { check_profile(profile); },
                testing::ThrowsMessage<InputError>(testing::HasSubstr(reason)));
  };
  refused({.ops = {"Relu", "Rellu"}}, "'Rellu' is never generated");
  refused({.opset = 10}, "from 11 to 23");
  refused({.ops = {"Gelu"}, .opset = 18}, "opsets 20 to 23");
  refused({.nodes = 0}, "at least one operator");
}

TEST(OnnxGraphs, MutantsAreValidNeighbours) {
  constexpr int kParents = 150;
  int changed = 0;
  int distance = 0;
  for (int number = 0; number < kParents; ++number) {
    const Graph parent = generated(number, {.nodes = 4});
    Choices choices(2, number);
    const Graph mutant = mutate_graph(parent, choices, {});
    validate(mutant);
    const bool same_inputs =
        std::ranges::equal(input_facts(parent), input_facts(mutant), {}, &Fact::type, &Fact::type);
    changed += same_inputs && same_graph(parent, mutant, Names::Ignore) ? 0 : 1;
    distance += std::abs(operator_count(mutant) - operator_count(parent));
  }
  EXPECT_EQ(changed, kParents);
  EXPECT_LT(distance, kParents);
}

TEST(OnnxGraphs, MutationBreaksAPreconditionSoon) {
  const Graph parent = valid_graph(R"(
    input x: f32[1,2,4]; p = i64[6] {0, 0, 1, 0, 0, 1}; w = f32[1,2,2] {1, 2, 3, 4}
    t = Pad(x, p); y = Conv(t, w); output y)");
  std::set<std::string> seen;
  for (int number = 0; number < 200; ++number) {
    Choices choices(1, number);
    const Graph mutant = mutate_graph(parent, choices, {});
    if (!pairs_in(mutant).contains({"Pad", "Conv"})) continue;
    if (mutant.outputs.size() > 1) seen.insert("outputs");
    if (mutant.values[0].declared->dtype != DType::F32) seen.insert("dtype");
    for (const Node& node : mutant.nodes) {
      for (const auto& entry : node.attributes) seen.insert(entry.first);
    }
  }
  EXPECT_THAT(seen, testing::IsSupersetOf({"outputs", "dtype", "mode", "pads", "strides"}));
}

TEST(OnnxGraphs, PiecesAreSmallRunnablePartsOfTheModel) {
  const Graph model = load_graph(Path(PASSPROOF_CORPUS) / "models/bert/onnxslim.onnx");
  const std::set<Pair> whole = pairs_in(model);
  std::set<Pair> seen;
  for (int number = 0; number < 30; ++number) {
    Choices choices(1, number);
    const Graph piece = piece_of(model, choices, {.nodes = 5});
    validate(piece);
    EXPECT_LE(operator_count(piece), 5);
    EXPECT_TRUE(InputFinder(piece, kUnhinted, 2).next().has_value()) << to_text(piece);
    seen.merge(pairs_in(piece));
  }
  EXPECT_THAT(seen, testing::IsSubsetOf(whole));
  EXPECT_GE(seen.size(), 15);
}

TEST(OnnxGraphs, ReduceToAPairInFewPortableSteps) {
  constexpr int kGraphs = 30;
  int asked = 0;
  int operators = 0;
  for (int number = 0; number < kGraphs; ++number) {
    const Graph graph = generated(number, {.nodes = 20});
    const Pair pair = *pairs_in(graph).begin();
    operators += operator_count(reduce(graph, [&](const Graph& candidate) {
      ++asked;
      EXPECT_TRUE(all_portable(candidate)) << to_text(candidate);
      return pairs_in(candidate).contains(pair);
    }));
  }
  EXPECT_LE(operators, 2 * kGraphs + 3);
  EXPECT_LE(asked, 50 * kGraphs);
}

TEST(OnnxGraphs, ReduceKeepsListsAndPrefersPlainTypesAndNames) {
  const Graph graph =
      valid_graph("input image: f16[2,3]; axes = i64[1] {1}; sum = ReduceSum(image, axes); output sum");
  const Graph small = reduce(graph, [](const Graph& candidate) {
    return ops_in(candidate).contains("ReduceSum") && candidate.node_count() == 3 &&
           !candidate.inputs.empty();
  });
  EXPECT_EQ(to_excerpt(small), "input x: f32[1,1]\nk = i64[1] {1}\ny = ReduceSum(x, k)\noutput y\n");
}

TEST(OnnxGraphs, ReduceInsideALoopAndDropItsCaptures) {
  const Graph graph = valid_graph(R"(
    input x: f32[3]; input w: f32[3]; n = i64[] {2}; go = bool[] {1}
    y = Loop(n, go, x, w) captures 1 body body {
      input i: i64[]; input c: bool[]; input s: f32[3]; input w
      a = Add(s, w); b = Neg(a); d = Abs(b); output c, d }
    output y)");
  const Graph small = reduce(graph, [](const Graph& candidate) {
    return ops_in(candidate).contains("Loop") && ops_in(candidate).contains("Neg");
  });
  EXPECT_EQ(operator_count(small), 2);
  EXPECT_EQ(small.nodes.back().capture_count, 0);
  EXPECT_EQ(ops_in(reduce(graph, [](const Graph& candidate) { return ops_in(candidate).contains("Neg"); })),
            std::set<std::string>{"Neg"});
}

}  // namespace
}  // namespace passproof
