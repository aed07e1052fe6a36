#include <gmock/gmock.h>

#include "core/support/scratch_folder.h"
#include "core/testing.h"
#include "harness/passes/testing.h"
#include "harness/triage/conditions.h"
#include "harness/triage/known_bugs.h"
#include "harness/triage/substitutes.h"

namespace passproof {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::string_view kTanhAmongOthers =
    "input x: f32[2]; a = Sin(x); b = Tanh(a); c = Add(b, x); y = Erf(c); output y";

Finding finding_on(Pass& pass, std::string_view text) {
  return check_case({&pass}, valid_graph(std::string(text))).finding.value();
}

class Baseline : public testing::Test {
 protected:
  /// The causes of what `pass` does to a graph, where the baseline has a crash on `known`.
  std::vector<std::set<std::string>> new_causes(const std::string& known,
                                                const std::set<std::string>& trips_on,
                                                std::string_view graph) {
    FakeOptimizer pass = crashing_on(trips_on);
    const std::string small = fmt::format("input x: f32[2]; y = {}; output y", known);
    save_finding(finding_on(pass, small), 1, folder_.path());
    KnownBugs bugs;
    bugs.load(folder_.path(), true, {&pass}, {});
    EXPECT_EQ(bugs.record(finding_on(pass, graph), 0, {}, {.out = ""}), Diagnosed::Standing::Confirmed);
    std::vector<std::set<std::string>> causes;
    for (const SavedFinding& saved : bugs.met(false)) causes.push_back(saved.finding.cause.ops);
    return causes;
  }

  ScratchFolder folder_;
};

TEST_F(Baseline, ExcusesItsOwnBugInALargerGraph) {
  EXPECT_THAT(new_causes("Tanh(x)", {"Tanh"}, kTanhAmongOthers), testing::IsEmpty());
}

TEST_F(Baseline, DoesNotExcuseTheSameComplaintAboutAnotherOperator) {
  EXPECT_THAT(new_causes("Cos(x)", {"Cos", "Tanh"}, kTanhAmongOthers),
              ElementsAre(std::set<std::string>{"Tanh"}));
}

TEST_F(Baseline, DoesNotHideASecondBugInTheSameGraph) {
  for (const std::string other : {"Sin", "Erf"})
    EXPECT_THAT(new_causes("Tanh(x)", {"Tanh", other}, kTanhAmongOthers), ElementsAre(std::set{other}));
}

TEST_F(Baseline, OnANegationExcusesNothingThatOneCouldStandInFor) {
  EXPECT_THAT(new_causes("Neg(x)", {"Neg", "Tanh"}, kTanhAmongOthers),
              ElementsAre(std::set<std::string>{"Tanh"}));
}

TEST_F(Baseline, OnASubtractionExcusesNoAddition) {
  EXPECT_THAT(new_causes("Sub(x, x)", {"Sub", "Add"}, kTanhAmongOthers),
              ElementsAre(std::set<std::string>{"Add"}));
}

TEST(Diagnosis, ReducesToTheOperatorThatIsNeededAndNamesTheGuiltyStep) {
  FakeOptimizer pass = crashing_on({"Tanh"});
  pass.switches = {"bystander", "guilty", "later"};
  const Finding found = diagnose(finding_on(pass, kTanhAmongOthers), {}, 60);
  EXPECT_EQ(operator_count(found.before), 1);
  EXPECT_THAT(found.cause.ops, ElementsAre("Tanh"));
  EXPECT_EQ(found.cause.guilty, "guilty");
}

TEST(Diagnosis, KeepsTheFindingWhenTheTimeIsUp) {
  FakeOptimizer pass = crashing_on({"Tanh"});
  const Finding whole = finding_on(pass, kTanhAmongOthers);
  const Deadline passed(-1);
  const Finding found = diagnose(whole, {}, 60);
  EXPECT_EQ(operator_count(found.before), 4);
  EXPECT_FALSE(found.cause.is_settled);
}

TEST(Substitutes, ReplaceAWholeFamilyOrNothing) {
  const Graph graph = valid_graph(std::string(kTanhAmongOthers));
  EXPECT_THAT(pattern_of(with_negations(graph, "Tanh").at(0)),
              testing::AllOf(Contains("Sin Neg"), testing::Not(Contains("Tanh"))));
  EXPECT_THAT(pattern_of(with_subtraction(graph, "Add").at(0)), Contains("Tanh Sub"));
  EXPECT_THAT(with_subtraction(graph, "Tanh"), testing::IsEmpty());
}

TEST(Conditions, SayWhereAnAxisLies) {
  EXPECT_THAT(conditions_of(valid_graph("input x: f32[2,3]; y = Softmax(x, axis=0); output y")),
              Contains("the axis of Softmax is not the last"));
}

TEST(Findings, AreSavedOnceUnderANameThatTheirContentsGive) {
  FakeOptimizer pass = crashing_on({"Tanh"});
  const ScratchFolder folder;
  const Finding found = diagnose(finding_on(pass, kTanhAmongOthers), {}, 60);
  const SavedFinding saved = save_finding(found, 4, folder.path());
  EXPECT_THAT(saved.case_file.string(), HasSubstr("py-crash-tanh-"));
  EXPECT_EQ(save_finding(found, 4, folder.path()).case_file, saved.case_file);
  EXPECT_EQ(load_case(saved.case_file, PassNames::Any).symptom, found.symptom);
}

}  // namespace
}  // namespace passproof
