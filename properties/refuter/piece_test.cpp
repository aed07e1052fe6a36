#include "properties/refuter/piece.h"

#include "core/support/jobs.h"
#include "core/testing.h"
#include "properties/refuter/witness.h"

namespace passproof {
namespace {

struct PieceTrial {
  Graph before;
  Graph after;
  std::optional<Failure> small;
  std::optional<Failure> full;

  PieceTrial(const std::string& old_body, const std::string& new_body)
      : before(valid_graph("input x: f32[3,100,70]\n" + old_body + "\noutput y")),
        after(valid_graph("input x: f32[3,100,70]\n" + new_body + "\noutput y")) {
    const std::array<Graph, 2> pieces = pieces_of(before, after).value();
    const Sampling sampling;
    Samples samples(pieces[0], sampling);
    small = search_for_difference(pieces[0], pieces[1], samples, {}).failure;
    if (small) full = at_full_size(before, after, pieces, *small);
  }
};

TEST(Piece, GivesAWitnessOfTheRealSize) {
  const PieceTrial trial("y = Relu(x)", "y = Abs(x)");
  ASSERT_TRUE(trial.full);
  EXPECT_EQ(trial.small->witness->front().shape(), (Shape{3, 8, 8}));
  const Sample sample{*trial.full->witness, run(trial.before, *trial.full->witness)};
  EXPECT_TRUE(compare_on(trial.before, trial.after, sample, {}).failure);
}

TEST(Piece, DoesNotRefuteGraphsThatAgreeOnlyAtTheirRealSize) {
  const std::string mean = "y = ReduceMean(x, i64[1] {2})";
  const PieceTrial divided(mean, "s = ReduceSum(x, i64[1] {2}); y = Div(s, f32 {70})");
  EXPECT_TRUE(divided.small);
  EXPECT_FALSE(divided.full);
}

TEST(Piece, KeepsALengthThatAConstantIsTiedTo) {
  const Graph graph = valid_graph("input x: f32[3,100]\ny = Reshape(x, i64[1] {300})\noutput y");
  EXPECT_FALSE(pieces_of(graph, graph));
}

TEST(Shaking, GivesOneAnswerWithAnyNumberOfJobs) {
  const auto judged = [](const std::string& body, int jobs) {
    const auto graph = [](const std::string& text) {
      return valid_graph("input x: f32[600,600]\n" + text + "\noutput y");
    };
    const Graph before = graph("y = Relu(x)");
    const Sampling sampling{.trials = 1};
    set_job_count(jobs);
    const std::optional<Failure> failure =
        compare_on(before, graph(body), *Samples(before, sampling).at(0), {}).failure;
    set_job_count(1);
    return failure ? failure->detail : "";
  };
  const std::string cancelling = "a = Add(x, f32 {1000}); b = Sub(a, f32 {1000}); y = Relu(b)";
  const std::string shifting = "a = Add(x, f32 {1000}); b = Sub(a, f32 {999}); y = Relu(b)";
  EXPECT_EQ(judged(cancelling, 3), "");
  EXPECT_NE(judged(shifting, 3), "");
  EXPECT_EQ(judged(shifting, 3), judged(shifting, 1));
}

}  // namespace
}  // namespace passproof
