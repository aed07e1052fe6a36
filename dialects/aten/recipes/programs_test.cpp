#include <gmock/gmock.h>

#include "core/eval/run.h"
#include "core/eval/validate.h"
#include "core/ir/queries.h"
#include "core/support/error.h"
#include "core/text/text.h"
#include "dialects/aten/files/torch.h"
#include "dialects/aten/ops/memory.h"
#include "dialects/aten/recipes/arguments.h"
#include "generators/mutate/mutate.h"
#include "generators/phrases/phrases.h"

namespace passproof::aten {
namespace {

const Recipes& recipes() { return recipes_for(aten_dialect()); }

/// Any exception but an Error is a mistake in the phrase.
int fitting_tries(std::string_view phrase, int tries) {
  int fitting = 0;
  for (int number = 0; number < tries; ++number) {
    Choices choices(1, number);
    TypedGraph typed;
    try {
      add_phrase(recipes(), typed, phrase, kNone, choices, {});
      ++fitting;
    } catch (const Error&) {
      continue;
    } catch (const std::exception& error) {
      ADD_FAILURE() << phrase << ": " << error.what();
      break;
    }
  }
  return fitting;
}

TEST(AtenPhrases, EachGivesValidCalls) {
  for (const std::string_view phrase : motif_phrases()) EXPECT_GT(fitting_tries(phrase, 100), 3) << phrase;
  for (const Operator& entry : all_operators()) {
    const std::string phrase = phrase_for(entry);
    EXPECT_TRUE(phrase.empty() || fitting_tries(phrase, 20) > 0 || fitting_tries(phrase, 300) > 0) << phrase;
  }
}

TEST(AtenPrograms, AreValidAndSurviveTheTextForm) {
  int with_writes = 0;
  for (int number = 0; number < 100; ++number) {
    Choices choices(2, number);
    const Graph graph = recipes().generate(choices, {});
    EXPECT_EQ(recipes().faults(graph, validate(graph)), 0) << to_text(graph);
    EXPECT_TRUE(same_graph(graph, parse_graph(to_text(graph)), Names::Ignore)) << to_text(graph);
    EXPECT_THAT(torch_module(graph), testing::HasSubstr("def forward(self"));
    with_writes += aten::has_writes(graph) ? 1 : 0;
  }
  EXPECT_GT(with_writes, 10);
}

TEST(AtenPrograms, StayValidThroughGenerationsOfMutants) {
  int changed = 0;
  for (int number = 0; number < 40; ++number) {
    Choices choices(5, number);
    Graph graph = recipes().generate(choices, {.nodes = 4});
    for (int generation = 0; generation < 8; ++generation) {
      Graph mutant = mutate_graph(graph, choices, {});
      ASSERT_EQ(recipes().faults(mutant, validate(mutant)), 0) << to_text(mutant);
      EXPECT_THAT(torch_module(mutant), testing::HasSubstr("def forward(self"));
      changed += same_graph(graph, mutant, Names::Ignore) ? 0 : 1;
      graph = std::move(mutant);
    }
  }
  EXPECT_GT(changed, 200);
}

TEST(AtenPrograms, RunOnShortFloatsWhoseTypeAnArgumentRepeats) {
  for (const char* call : {"linalg_vector_norm", "sum", "mean"}) {
    const Graph graph = parse_graph(fmt::format("input x: f16[1]; y = aten::{}(x, dtype={}); output y", call,
                                                static_cast<int>(DType::F16)));
    EXPECT_EQ(run(graph, {Tensor::of(DType::F16, {1}, {300})}).outputs.at(0).value,
              Tensor::scalar(DType::F16, 300))
        << call;
  }
}

TEST(AtenPrograms, HaveNeighboursInTheirOwnDialect) {
  const Graph graph =
      parse_graph("input x: f32[2,2]; input y: f32[2,2]; z = aten::add.Tensor(x, y); output z");
  std::string texts;
  Neighbours neighbours(graph, {});
  while (const std::optional<Graph> neighbour = neighbours.next()) {
    EXPECT_EQ(recipes().faults(*neighbour, validate(*neighbour)), 0);
    texts += to_text(*neighbour);
  }
  for (const char* change : {"alpha=2", "other=0.5", "aten::add_.Tensor", "aten::neg_(", "u8[2,2]"})
    EXPECT_THAT(texts, testing::HasSubstr(change));
}

}  // namespace
}  // namespace passproof::aten
