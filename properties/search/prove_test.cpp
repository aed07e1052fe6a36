// Wrong pairs are put to the prover alone, with no run to refute them first.

#include "properties/search/prove.h"

#include "core/ir/edit.h"
#include "core/testing.h"
#include "properties/kernel/multiplicity.h"
#include "properties/search/twins.h"
#include "properties/verify/verify.h"

namespace passproof {
namespace {

Proof proof_of(const Graph& before, const Graph& after, const ProofOptions& options = {}) {
  Solver solver;
  return prove(before, after, options, solver);
}

Proof proof_of(const std::string& before, const std::string& after, const ProofOptions& options = {}) {
  const std::string inputs = "input x: f32[N,3]; input i: i32[N]; input s: i32\n";
  return proof_of(valid_graph(inputs + before + "\noutput y"), valid_graph(inputs + after + "\noutput y"),
                  options);
}

bool is_proved(const std::string& before, const std::string& after) {
  return proof_of(before, after).theorem.has_value();
}

TEST(Z3, RejectsAChangedOutput) {
  const Proof proof = proof_of("t = Sin(x); y = Sub(t, x)", "t = Sin(x); y = Sub(x, t)");
  EXPECT_EQ(proof.outputs.answer, Answer::Fails);
  EXPECT_THAT(proof.outputs.reason, HasSubstr("no proof for Sub 'y' in AFTER"));
  EXPECT_EQ(proof.multiplicity.answer, Answer::Holds);
}

TEST(Z3, RejectsAShapeThatDiffersOnlyAtLargeSizes) {
  const Proof proof =
      proof_of("y = Identity(x)", "y = Slice(x, i64[1] {0}, i64[1] {100})", {.wants_candidates = true});
  ASSERT_EQ(proof.outputs.answer, Answer::Fails);
  EXPECT_GT(proof.candidates.at(0).sizes.at("N"), 100);
}

TEST(Z3, RejectsARaisedRank) {
  EXPECT_EQ(proof_of("y = Add(i, i32[1,1] {0})", "y = Identity(i)").outputs.answer, Answer::Fails);
}

TEST(Z3, RejectsAChangedMultiplicityThoughTheOutputsAreEqual) {
  const Graph before =
      with_origins(valid_graph("input x: f32[N]; a = Sin(x); b = Sin(x); y = Add(a, b); output y"));
  Graph after = before;
  after.nodes.back().operands[1] = named(before, "a");
  const Proof proof = proof_of(before, after, {.regroups = true});
  EXPECT_EQ(proof.outputs.answer, Answer::Holds);
  EXPECT_EQ(proof.multiplicity.answer, Answer::Fails);
  EXPECT_EQ(proof.multiplicity.reason, "the edge into slot 1 of Add 'y' is in BEFORE only");
  EXPECT_TRUE(proof_of(before, after).theorem) << "a pass that does more than regroup may merge the two";
}

TEST(Z3, RejectsLostRepeatedOrReorderedEffects) {
  const std::string two = "p = Print(x); q = Print(i) after p; y = Neg(x)";
  EXPECT_TRUE(is_proved(two, two));
  EXPECT_TRUE(proof_of(two, "p = Print(x); y = Neg(x)").multiplicity.confirmed);
  EXPECT_TRUE(proof_of(two, two + "; r = Print(x)").multiplicity.confirmed);
  EXPECT_THAT(proof_of(two, "p = Print(x); q = Print(i); y = Neg(x)").multiplicity.reason,
              HasSubstr("either order"));
  EXPECT_EQ(proof_of(two, "y = Neg(x); p = Print(y); q = Print(i) after p").outputs.answer, Answer::Fails);
}

TEST(Z3, RejectsMergedDraws) {
  const std::string first = "a = RandomUniformLike(x); ";
  EXPECT_TRUE(proof_of(first + "b = RandomUniformLike(x); y = Sub(a, b)", first + "y = Sub(a, a)")
                  .multiplicity.confirmed);
  EXPECT_TRUE(is_proved(first + "dead = RandomUniformLike(x); y = Neg(a)", first + "y = Neg(a)"));
}

TEST(Z3, RejectsAnEffectMovedOutOfItsBranch) {
  const std::string other = " body b { d = Data(parent_index=1, index=0); output d }";
  const Proof proof =
      proof_of("y = Case(s, x) body a { d = Data(parent_index=1, index=0); p = Print(d); output d }" + other,
               "p = Print(x); y = Case(s, x) body a { d = Data(parent_index=1, index=0); output d }" + other);
  EXPECT_EQ(proof.multiplicity.answer, Answer::Fails);
}

TEST(Prover, InlinesCallsAndSplitsCases) {
  const auto choice = [](const char* first, const char* second) {
    return fmt::format(
        "y = Case(s, x) body a {{ d = Data(parent_index=1, index=0); {}; output r }} body b {{ d = "
        "Data(parent_index=1, index=0); {}; output r }}",
        first, second);
  };
  EXPECT_TRUE(is_proved(choice("r = Sin(d)", "r = Cos(d)"),
                        choice("r = Call(d) body { input p; q = Sin(p); output q }", "r = Cos(d)")));
  EXPECT_FALSE(is_proved(choice("r = Sin(d)", "r = Cos(d)"), choice("r = Cos(d)", "r = Sin(d)")));
}

TEST(Prover, ProvesOnlyTheNoOpsThatAreExact) {
  EXPECT_TRUE(is_proved("y = Add(i, i32 {0})", "y = Identity(i)"));
  EXPECT_TRUE(is_proved("y = Add(x, f32 {-0})", "y = Identity(x)"));
  EXPECT_FALSE(is_proved("y = Add(x, f32 {0})", "y = Identity(x)"));
  EXPECT_FALSE(is_proved("y = Mul(x, f32[3] {1, 1, 2})", "y = Identity(x)"));
  EXPECT_FALSE(is_proved("y = Sub(i32 {0}, i)", "y = Identity(i)"));
  EXPECT_FALSE(is_proved("h = Cast(x, to=f16); y = Cast(h, to=f32)", "y = Identity(x)"));
}

TEST(Prover, DoesNotLetAfterBecomeUndefined) {
  // Each keeps x wherever it is defined, but is not defined for every N or s.
  EXPECT_FALSE(is_proved("y = Identity(i)", "y = Add(i, i32[2] {0, 0})"));
  EXPECT_FALSE(is_proved("y = Shape(s)", "d = Div(s, s); y = Shape(d)"));
}

TEST(Prover, FoldsConstantsButNotOverridableOnes) {
  EXPECT_TRUE(is_proved("k = Add(f32 {1}, f32 {2}); y = Mul(x, k)", "y = Mul(x, f32 {3})"));
  EXPECT_FALSE(is_proved("k = Add(f32 {1}, f32 {2}); y = Mul(x, k)", "y = Mul(x, f32 {4})"));
  EXPECT_FALSE(is_proved("input k: f32 = {1}; y = Mul(x, k)", "input k: f32 = {1}; y = Identity(x)"));
}

TEST(Prover, AssumesNothingOfAnUnknownOperator) {
  const std::string once = "a = acme::Magic(x, gain=1); ";
  EXPECT_TRUE(is_proved(once + "y = Neg(a)", "t = Identity(x); a = acme::Magic(t, gain=1); y = Neg(a)"));
  EXPECT_FALSE(is_proved(once + "y = Neg(a)", "a = acme::Magic(x, gain=2); y = Neg(a)"));
  EXPECT_FALSE(is_proved(once + "y = Neg(a)", "a = acme::Magic opset 2 (x, gain=1); y = Neg(a)"));
  EXPECT_FALSE(is_proved(once + "b = acme::Magic(x, gain=1); y = Sub(a, b)", once + "y = Sub(a, a)"));
  EXPECT_FALSE(is_proved(once + "y = Neg(x)", "y = Neg(x)"));
}

TEST(Prover, ChainsRegionsAndStillSeesOneChange) {
  const auto chain = [](int changed) {
    Graph graph;
    ValueId value = graph.add_input("x", Type::of(tensor("f32 {0}")));
    for (int i = 0; i < 3 * kernel::kRegionSize; ++i)
      value = graph.add_value(make_node(i == changed ? "Cos" : "Sin", {value}));
    graph.add_output(value);
    return graph;
  };
  EXPECT_TRUE(proof_of(chain(kNone), chain(kNone)).theorem);
  for (const int changed : {0, 2 * kernel::kRegionSize - 1, 3 * kernel::kRegionSize - 1})
    EXPECT_EQ(proof_of(chain(kNone), chain(changed)).outputs.answer, Answer::Fails);
}

class Rewrites : public testing::TestWithParam<twins::Twins> {
 protected:
  static Graph graph_of(const char* body) {
    return valid_graph(fmt::format("{}\n{}\noutput y", GetParam().inputs, body));
  }
};

TEST_P(Rewrites, AreProved) {
  const Verification result = verify(graph_of(GetParam().before), graph_of(GetParam().right));
  EXPECT_EQ(to_string(result.verdict), "proved") << result.blocker;
  EXPECT_EQ(to_string(result.proof.level), to_string(GetParam().level));
}

TEST_P(Rewrites, HaveAWrongTwinThatIsNot) {
  EXPECT_FALSE(
      proof_of(graph_of(GetParam().before), graph_of(GetParam().wrong), {.floats = Floats::Real}).theorem);
}

INSTANTIATE_TEST_SUITE_P(Search, Rewrites, testing::ValuesIn(twins::kTwins),
                         [](const auto& entry) { return entry.param.name; });

}  // namespace
}  // namespace passproof
