#include "core/eval/registry.h"
#include "core/eval/signature.h"
#include "core/ir/edit.h"
#include "core/testing.h"
#include "harness/campaign/campaign.h"
#include "harness/campaign/source.h"
#include "harness/fuzzing/fuzz_inputs.h"
#include "harness/passes/catalog.h"
#include "harness/testing.h"
#include "properties/suites/slot_marks.h"

namespace passproof {
namespace {

const bool kSeeded = seed_rapidcheck(100);

using PassAndProperty = std::pair<std::string, std::string>;

std::vector<PassAndProperty> every_property() {
  std::set<PassAndProperty> all;
  for (const Suite& suite : builtin_suites()) {
    for (const Property& property : basic_properties()) all.emplace(suite.name, property.name);
    for (const Property& property : suite.properties) all.emplace(suite.name, property.name);
  }
  return {all.begin(), all.end()};
}

std::string test_name(std::string name) {
  std::ranges::replace(name, '-', '_');
  return name;
}

using Postcondition = testing::TestWithParam<PassAndProperty>;

TEST_P(Postcondition, Holds) {
  expect_property(*parse_pipeline(GetParam().first).front(), GetParam().second);
}

INSTANTIATE_TEST_SUITE_P(Passes, Postcondition, testing::ValuesIn(every_property()), [](const auto& test) {
  return test_name(test.param.first + "_" + test.param.second);
});

TEST(Profiles, GiveEachPassWorkInHalfOfItsCases) {
  for (const Suite& suite : builtin_suites()) {
    int changed = 0;
    for (int number = 0; number < 100; ++number)
      changed +=
          suite.apply(with_origins(new_graph(parse_pipeline(suite.name), {}, 1, number))).changed ? 1 : 0;
    EXPECT_GE(changed, 50) << suite.name;
  }
}

TEST(Suites, APassThatDoesNothingFails) {
  for (const char* name : {"partition", "const-migration", "shape-relevance", "rewrite"}) {
    Suite idle = *std::ranges::find(builtin_suites(), name, &Suite::name);
    idle.apply = [real = idle.apply](const Graph& graph) {
      Rewrite rewrite = real(graph);
      rewrite.after = graph;
      return rewrite;
    };
    int refuted = 0;
    for (int number = 0; number < 20; ++number)
      refuted +=
          check_case({pass_of(idle).get()}, new_graph(parse_pipeline(name), {}, 1, number)).finding ? 1 : 0;
    EXPECT_GE(refuted, 5) << name;
  }
}

TEST(FuzzInputs, AnyBytesAreAValidCase) {
  Random random(1);
  for (size_t length = 0; length < 60; ++length) {
    std::vector<uint8_t> bytes(4 * length);
    std::ranges::generate(bytes, [&] { return static_cast<uint8_t>(random.next()); });
    const FuzzCase input = decode_fuzz_case(kPipelinesTarget, bytes);
    EXPECT_GE(input.pipeline.size(), 2);
    EXPECT_NO_THROW(validate(input.graph));
    EXPECT_EQ(fuzz_passes(kPipelinesTarget, bytes), std::nullopt);
  }
}

}  // namespace
}  // namespace passproof
