#include "core/testing.h"
// RapidCheck's header needs GoogleTest's first.
#include <rapidcheck/gtest.h>

#include "core/ir/queries.h"
#include "dialects/onnx/files/onnx.h"
#include "generators/features.h"
#include "generators/inputs/inputs.h"
#include "generators/mutate/mutate.h"
#include "generators/rapidcheck.h"

namespace passproof {
namespace {

const bool kSeeded = seed_rapidcheck(300);
const InputHints kNoHints;

RC_GTEST_PROP(Generator, GraphsAreValidAndDefinedSomewhere, ()) {
  const Graph graph = *graphs();
  validate(graph);
  RC_ASSERT(InputFinder(graph, kNoHints, 1).next().has_value());
}

RC_GTEST_PROP(Semantics, InferredShapesEqualExecutedShapes, ()) {
  const Graph graph = *graphs({.dynamic_weight = 10});
  const std::optional<Sample> sample = InputFinder(graph, kNoHints, *rc::gen::arbitrary<uint64_t>()).next();
  RC_PRE(sample.has_value());
  Sizes sizes;
  const Facts declared = input_facts(graph);
  for (size_t i = 0; i < declared.size(); ++i) {
    for (int axis = 0; axis < sample->inputs[i].rank(); ++axis)
      sizes[(*declared[i].type.dims)[axis].symbol_name()] = sample->inputs[i].shape()[axis];
  }
  Evaluation evaluation = start_run(kComparableRun);
  const Facts executed = evaluate(graph, facts_of(sample->inputs), evaluation);
  const Facts inferred = infer(graph);
  for (ValueId value = 0; value < graph.value_count(); ++value) {
    const Tensor& actual = executed[value].value;
    const Fact& fact = inferred[value];
    if (!actual) continue;
    RC_ASSERT(may_be_equal(fact.type, Type::of(actual)));
    RC_ASSERT(!fact.value || fact.value == actual);
    for (int axis = 0; fact.type.dims && axis < actual.rank(); ++axis) {
      const std::optional<int64_t> size = evaluate((*fact.type.dims)[axis], sizes);
      RC_ASSERT(size.value_or(actual.shape()[axis]) == actual.shape()[axis]);
    }
  }
}

RC_GTEST_PROP(Semantics, TheTextFormIsLossless, ()) {
  const Graph graph = *graphs({.multi_batch_weight = 10});
  const Graph again = parse_graph(to_text(graph));
  RC_ASSERT(same_graph(graph, again));
  RC_ASSERT(to_text(again) == to_text(graph));
}

RC_GTEST_PROP(Semantics, OnnxKeepsTheMeaningAndThenTheGraph, ()) {
  const Graph graph = *graphs(Mix().portable());
  const Graph imported = import_onnx(export_onnx(graph));
  const std::optional<Sample> sample = InputFinder(graph, kNoHints, 1).next();
  RC_PRE(sample.has_value());
  RC_ASSERT(outputs_of(imported, sample->inputs) == outputs_of(graph, sample->inputs));
  const Graph settled = import_onnx(export_onnx(imported));
  RC_ASSERT(same_graph(settled, import_onnx(export_onnx(settled)), Names::Ignore));
}

TEST(Generator, MakesEveryFeatureOften) {
  std::array<int, kFeatureNames.size()> counts{};
  for (int seed = 0; seed < 500; ++seed) {
    Choices choices{Random(seed)};
    const Features features = features_of(generate_graph(choices, {.mix = Mix()}));
    for (size_t i = 0; i < counts.size(); ++i) counts[i] += features.present[i] ? 1 : 0;
  }
  for (size_t i = 0; i < counts.size(); ++i) EXPECT_GE(counts[i], 15) << kFeatureNames[i];
}

TEST(Generator, NoChoicesGiveOneOperator) {
  Choices none{std::span<const uint8_t>()};
  EXPECT_EQ(to_excerpt(generate_graph(none, {.mix = Mix()})),
            "input x0: f32[2,2]\ny1 = Neg(x0)\noutput y1\n");
}

TEST(Generator, ChoosingFromNothingGivesUp) {
  Choices choices(1, 0);
  EXPECT_THROW(choices.one_of(std::vector<int>{}), Undefined);
  EXPECT_EQ(choices.between(3, 2), 3);
}

TEST(Generator, EditsACaseWithoutBranches) {
  const Graph graph = valid_graph("ppg 1\ninput x: i32[]\n^node = Case(x, x)\ny = Abs(x)\noutput y");
  EXPECT_TRUE(Neighbours(graph, {}).next().has_value());
}

RC_GTEST_PROP(Generator, EveryGraphHasValidMutants, ()) {
  const Graph graph = *graphs({.multi_batch_weight = 10});
  Choices choices(*rc::gen::arbitrary<uint64_t>(), 0);
  RC_ASSERT(validate(mutate_graph(graph, choices, {})).size() > 0U);
}

TEST(Generator, ShrinksToAFewOperators) {
  const auto has_version = [](const Graph& graph) {
    return std::ranges::any_of(graph.nodes, [](const Node& node) { return node.is(prim::Assign); });
  };
  uint64_t seed = 0;
  while (!has_version(graphs()(rc::Random(seed), 100).value())) ++seed;
  const rc::Shrinkable<Graph> found = graphs()(rc::Random(seed), 100);
  const Graph smallest = rc::shrinkable::findLocalMin(found, has_version).first;
  EXPECT_GE(operator_count(found.value()), 8);
  EXPECT_LE(operator_count(smallest), 3) << to_text(smallest);
}

}  // namespace
}  // namespace passproof
