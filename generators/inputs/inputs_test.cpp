#include "generators/inputs/inputs.h"

#include <set>

#include "core/testing.h"

namespace passproof {
namespace {

std::vector<Sample> samples_of(const std::string& text, const InputHints& hints = {}) {
  const Graph graph = valid_graph(text);
  InputFinder finder(graph, hints, 1);
  std::vector<Sample> samples;
  for (int trial = 0; trial < 8; ++trial) {
    if (std::optional<Sample> sample = finder.next()) samples.push_back(*std::move(sample));
  }
  return samples;
}

TEST(InputFinder, KeepsIdsWithinTheirTable) {
  EXPECT_EQ(samples_of("input ids: i64[B,S]; y = Gather(f32[2] {1, 2}, ids); output y").size(), 8);
}

TEST(InputFinder, ReachesEveryRowOfASmallTable) {
  std::set<int64_t> ids;
  const std::string table = "f32[30] {" + join(std::vector<std::string>(30, "1"), ", ") + "}";
  for (const Sample& sample :
       samples_of("input ids: i64[2,4]; flat = Flatten(ids); y = Gather(" + table + ", flat); output y")) {
    for (const int64_t id : sample.inputs[0].indices()) ids.insert(id);
  }
  EXPECT_EQ(ids.size(), 30);
}

TEST(InputFinder, FindsThatDifferentlyNamedSizesMustAgree) {
  EXPECT_EQ(samples_of("input a: f32[N,2]; input b: f32[M,2]; y = Concat(a, b, axis=1); output y").size(), 8);
}

TEST(InputFinder, FindsAnImageLargeEnoughForItsWindows) {
  EXPECT_EQ(samples_of("input x: f32[N,1,H]; y = MaxPool(x, kernel_shape=[20]); output y").size(), 8);
}

TEST(InputFinder, TriesABatchOfOneAndLargerOnes) {
  std::set<int64_t> sizes;
  for (const Sample& sample : samples_of("input x: f32[N]; output x")) sizes.insert(sample.inputs[0].size());
  EXPECT_TRUE(sizes.contains(1));
  EXPECT_GE(sizes.size(), 3);
}

TEST(InputFinder, FollowsHints) {
  const std::vector<Sample> samples =
      samples_of("input x: i64[N]; output x", {.shapes = {{"x", {7}}}, .ranges = {{"x", {50, 52}}}});
  ASSERT_EQ(samples.size(), 8);
  for (const Sample& sample : samples) {
    EXPECT_EQ(sample.inputs[0].shape(), Shape{7});
    EXPECT_THAT(sample.inputs[0].indices(), testing::Each(testing::AnyOf(50, 51, 52)));
  }
}

TEST(InputFinder, FindsNothingWhereThereIsNothing) {
  EXPECT_THAT(samples_of("input x: i32; z = Sub(x, x); y = Div(x, z); output y"), IsEmpty());
}

}  // namespace
}  // namespace passproof
