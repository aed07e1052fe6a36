#include "core/passes/rewriter.h"

#include "core/passes/simplify.h"
#include "core/testing.h"

namespace passproof {
namespace {

struct Session {
  explicit Session(const std::string& statements,
                   Simplifier::ReturnedScratch scratch = Simplifier::ReturnedScratch::Keep)
      : original(valid_graph("input x: i32; input w: i32; input v: i32\n" + statements)),
        typed{original, infer(original)},
        simplifier(original, scratch) {}

  ValueId operator[](std::string_view name) const { return named(original, name); }
  std::vector<ValueId> rebuild(std::string_view name) {
    return rewriter.rebuild(producer_of(original, name));
  }
  ValueId three() { return typed.add_constant(tensor("i32 {3}")); }

  /// The statements after the inputs.
  std::string finish() {
    rewriter.commit();
    const std::string text = to_excerpt(rewriter.swept());
    return text.substr(text.find('\n', text.rfind("input ")) + 1);
  }

  Graph original;
  TypedGraph typed;
  Simplifier simplifier;
  std::vector<std::string> messages;
  Rewriter rewriter{typed, simplifier,
                    [this](ValueId, ValueId, std::string_view message) { messages.emplace_back(message); }};
};

TEST(Rewriter, Example1DependentsAreRebuiltUnderTheirNames) {
  Session s("k = i32 {1}; y = Add(x, k); z = Add(y, k); output z");
  s.rewriter.replace(s["x"], s["w"], "why");
  s.rebuild("y");
  s.rebuild("z");
  EXPECT_EQ(s.finish(), "k = i32[] {1}\ny = Add(w, k)\nz = Add(y, k)\noutput z\n");
  EXPECT_THAT(s.messages, ElementsAre("why", "", ""));
}

TEST(Rewriter, Example2ConstantOperandsFold) {
  Session s("y = Add(x, i32 {3}); output y");
  s.rewriter.replace(s["x"], s.three());
  s.rebuild("y");
  EXPECT_EQ(s.finish(), "y = i32[] {6}\noutput y\n");
}

TEST(Rewriter, Example3FoldingDropsScratch) {
  Session s("y, ~scratch = Add(x, i32 {3}); output y");
  s.rewriter.replace(s["x"], s.three());
  EXPECT_EQ(s.rebuild("y").size(), 1);
  EXPECT_EQ(s.rewriter.lookup(s["scratch"]), s["scratch"]);
  EXPECT_EQ(s.finish(), "y = i32[] {6}\noutput y\n");
}

TEST(Rewriter, Example4AReturnedVolatileResultMovesToTheCopy) {
  Session s("y, ~scratch = Neg(x); output scratch");
  s.rewriter.replace(s["x"], s["w"]);
  s.rebuild("y");
  EXPECT_EQ(s.finish(), "y, ~scratch = Neg(w)\noutput scratch\n");
}

TEST(Rewriter, Example5RebuildingAgainPicksUpNewerReplacements) {
  Session s("y = Abs(x); output y");
  s.rewriter.replace(s["x"], s["w"]);
  s.rebuild("y");
  s.rewriter.replace(s["w"], s["v"]);
  s.rebuild("y");
  EXPECT_EQ(s.finish(), "y = Abs(v)\noutput y\n");
}

TEST(Rewriter, Example6RebuildingComesBeforeManualReplacement) {
  Session right("y = Abs(x); output y");
  right.rewriter.replace(right["x"], right["w"]);
  right.rebuild("y");
  EXPECT_FALSE(right.rewriter.is_manually_replaced(right["y"]));
  right.rewriter.replace(right["y"], right["v"]);
  EXPECT_TRUE(right.rewriter.is_manually_replaced(right["y"]));
  EXPECT_EQ(right.finish(), "output v as y\n");

  Session wrong("y = Abs(x); output y");
  wrong.rewriter.replace(wrong["x"], wrong["w"]);
  wrong.rewriter.replace(wrong["y"], wrong["v"]);
  EXPECT_THROW(wrong.rebuild("y"), PassError);
  EXPECT_EQ(wrong.typed.graph.node_count(), wrong.original.node_count());
}

TEST(Rewriter, Example7ACycleIsAnError) {
  Session s("output x");
  s.rewriter.replace(s["x"], s["w"]);
  EXPECT_THROW(s.rewriter.replace(s["w"], s["x"]), PassError);
  EXPECT_EQ(s.rewriter.lookup(s["x"]), s["w"]);
}

TEST(Rewriter, RefusesBadManualReplacements) {
  Session s("f = f32 {1}; list = i32[1] {1}; y, ~scratch = Neg(x); z, ~other = Abs(x); output y");
  EXPECT_THROW(s.rewriter.replace(s["x"], s["f"]), PassError);
  EXPECT_THROW(s.rewriter.replace(s["x"], s["list"]), PassError);
  EXPECT_THROW(s.rewriter.replace(s["scratch"], s["other"]), PassError);
  s.rewriter.replace(s["x"], s["x"]);
  EXPECT_THAT(s.messages, IsEmpty());
  s.rewriter.replace(s["x"], s["w"]);
  s.rewriter.replace(s["x"], s["w"]);
  EXPECT_THROW(s.rewriter.replace(s["x"], s["v"]), PassError);
  EXPECT_EQ(s.messages.size(), 2);
}

TEST(Rewriter, DroppingAGraphOutputIsAnError) {
  Session s("y, ~scratch = Neg(x); output scratch", Simplifier::ReturnedScratch::Drop);
  s.rewriter.replace(s["x"], s.three());
  EXPECT_THAT(error_of<PassError>([&] { s.rebuild("y"); }), HasSubstr("drops a graph output"));
}

TEST(Rewriter, ACopyWithOtherResultsIsAnError) {
  struct Doubling : Inserter {
    std::vector<ValueId> insert(TypedGraph& /*graph*/, NodeId /*original*/, Node copy) override {
      return {copy.operands[0], copy.operands[0]};
    }
  } doubling;
  for (const char* statement : {"y = Neg(x); output y", "y, ~scratch = Neg(x); output y"}) {
    Session s(statement);
    Rewriter rewriter(s.typed, doubling);
    rewriter.replace(s["x"], s["w"]);
    EXPECT_THAT(error_of<PassError>([&] { rewriter.rebuild(producer_of(s.original, "y")); }),
                HasSubstr("bad copy"));
  }
}

TEST(Rewriter, ShorteningAChainDoesNotHideALaterRebuild) {
  Session s("a = i32 {1}; y = Abs(x); output a");
  s.rewriter.replace(s["x"], s["w"]);
  s.rebuild("y");
  s.rewriter.replace(s["a"], s["y"]);
  s.rewriter.lookup(s["a"]);
  s.rewriter.replace(s["w"], s["v"]);
  s.rebuild("y");
  EXPECT_EQ(s.finish(), "y = Abs(v)\noutput y as a\n");
}

TEST(Rewriter, AnEffectIsNeitherDuplicatedNorReordered) {
  Session s("p = Print(x); q = Print(v) after p; output q");
  s.rewriter.replace(s["x"], s["w"]);
  for (const char* name : {"p", "p", "q"}) s.rebuild(name);
  EXPECT_EQ(s.finish(), "p = Print(w)\nq = Print(v) after p\noutput q\n");
}

std::string simplified(const std::string& statements) {
  const std::string text = to_excerpt(simplify(valid_graph("input x: f32[N]\n" + statements)));
  return text.substr(text.find('\n') + 1);
}

TEST(Simplify, RemovesNoOps) {
  EXPECT_EQ(simplified("a = Identity(x); b = Mul(f32 {1}, a); c = Neg(b); d = Neg(c); e = Add(d, f32 {-0}); "
                       "y = Abs(e); output y"),
            "y = Abs(x)\noutput y\n");
}

TEST(Simplify, KeepsWhatOnlyLooksLikeANoOp) {
  EXPECT_THAT(simplified("y = Add(x, f32 {0}); output y"), HasSubstr("Add"));
  EXPECT_THAT(simplified("y = Mul(x, f32[1,1] {1}); output y"), HasSubstr("Mul"));
}

TEST(Simplify, MergesEqualOperatorsButNotDraws) {
  EXPECT_EQ(simplified("a = Sin(x); b = Sin(x); y = Add(a, b); output y"),
            "a = Sin(x)\ny = Add(a, a)\noutput y\n");
  EXPECT_THAT(simplified("a = RandomUniformLike(x); b = RandomUniformLike(x); y = Sub(a, b); output y"),
              HasSubstr("Sub(a, b)"));
}

TEST(Simplify, FoldsOnlyBelowTheSizeLimit) {
  EXPECT_THAT(simplified("y = ConstantOfShape(i64[1] {1023}); output y"), StartsWith("y = f32[1023]"));
  EXPECT_THAT(simplified("y = ConstantOfShape(i64[1] {1024}); output y"), HasSubstr("ConstantOfShape"));
}

TEST(Rewriter, OnlyDimensionsThatInferenceKnowsMustAgree) {
  const auto error_for = [](const char* old_name, const char* new_name) {
    Session s(
        "input a: f32[N]; input b: f32[M]; input any: f32[*]; input keep: bool[N]; u = Compress(a, keep); "
        "output u");
    return error_of<PassError>([&] { s.rewriter.replace(s[old_name], s[new_name]); });
  };
  EXPECT_THAT(error_for("a", "b"), HasSubstr("shapes differ"));
  for (const char* open : {"u", "any"}) {
    EXPECT_EQ(error_for("b", open), "no error");
    EXPECT_EQ(error_for(open, "b"), "no error");
  }
}

TEST(Rewriter, AChainIsManualEvenIfItsLastLinkIsNot) {
  Session s("y = Abs(x); z = Neg(x); output z");
  s.rewriter.replace(s["x"], s["w"]);
  s.rewriter.replace(s["z"], s["y"]);
  s.rebuild("y");
  EXPECT_TRUE(s.rewriter.is_manually_replaced(s["z"]));
}

TEST(Rewriter, ARebuildThatWouldCloseACycleIsAnError) {
  Session s("y = Identity(x); output y");
  s.rewriter.replace(s["x"], s["w"]);
  s.rewriter.replace(s["w"], s["y"]);
  EXPECT_THAT(error_of<PassError>([&] { s.rebuild("y"); }), HasSubstr("cycle"));
}

TEST(Rewriter, AnEffectThatIsRebuiltAgainHappensOnce) {
  Session s("a = Print(x); b = Print(v) after a; output b");
  for (const auto& [from, to] : {std::pair("x", "w"), std::pair("w", "v")}) {
    s.rewriter.replace(s[from], s[to]);
    s.rebuild("a");
    s.rebuild("b");
  }
  EXPECT_EQ(s.finish(), "a = Print(v)\nb = Print(v) after a\noutput b\n");
}

TEST(Rewriter, ACopyKeepsItsHint) {
  Session s("y: i32[] = Neg(x); output y");
  s.rewriter.replace(s["x"], s["w"]);
  EXPECT_TRUE(s.typed.graph.values[s.rebuild("y")[0]].declared);
}

TEST(Simplify, RemovesEachKindOfNoOp) {
  for (const std::string no_op : {"Cast(x, to=f32)", "Div(x, f32 {1})", "Sub(x, f32 {0})", "Add(f32 {-0}, x)",
                                  "Expand(x, i64[1] {1})", "Squeeze(x, _)"}) {
    EXPECT_EQ(to_excerpt(simplify(valid_graph("input x: f32[2]; a = " + no_op + "; y = Abs(a); output y"))),
              "input x: f32[2]\ny = Abs(x)\noutput y\n");
  }
  EXPECT_THAT(
      to_excerpt(simplify(valid_graph("input x: bool[2]; a = Not(x); b = Not(a); y = And(b, b); output y"))),
      HasSubstr("And(x, x)"));
  EXPECT_THAT(to_excerpt(simplify(valid_graph("input x: f32[*]; a = Identity(x); y = Abs(a); output y"))),
              HasSubstr("Abs(x)"));
}

TEST(Simplify, KeepsANoOpThatCarriesAnOrdering) {
  EXPECT_THAT(simplified("p = Print(x); k = f32 {1} after p; y = Mul(x, k); output y"), HasSubstr("Mul"));
  EXPECT_THAT(simplified("p = Print(x); a = Neg(x) after p; y = Neg(a); output y"), HasSubstr("Neg(a)"));
}

TEST(Simplify, KeepsAnOperatorWhoseRankIsUnknown) {
  EXPECT_THAT(to_excerpt(simplify(
                  valid_graph("input x: f32[*]; y = Squeeze(x); z = Mul(y, f32[1,1] {1}); output z"))),
              HasSubstr("Mul(y"));
}

TEST(Simplify, TwinsWithDifferentOrderingsStayApart) {
  EXPECT_THAT(simplified("p = Print(x); a = Abs(x); b = Abs(x) after p; y = Sub(a, b); output y"),
              HasSubstr("Sub(a, b)"));
}

TEST(Simplify, AFoldInheritsASharedOrderingOnce) {
  EXPECT_THAT(
      simplified(
          "p = Print(x); q = Print(x); a = i32 {1} after q; b = i32 {2} after p, q; y = Add(a, b); output y"),
      HasSubstr("{3} after p, q\n"));
}

TEST(Simplify, ATwinThatLacksAResultIsNotShared) {
  const Graph result =
      simplify(valid_graph("input x: f32[1,1,2]; a, _ = MaxPool(x, kernel_shape=[1]); b, at = MaxPool(x, "
                           "kernel_shape=[1]); output a, b, at"));
  EXPECT_FALSE(result.values[result.outputs.back().value].omitted);
}

TEST(Simplify, KeepsAReshapeThatMayFail) {
  EXPECT_THAT(
      to_excerpt(simplify(valid_graph(
          "input x: f32[N]; a = Expand(x, i64[1] {3}); y = Reshape(a, i64[1] {3}); z = Abs(y); output z"))),
      HasSubstr("Expand"));
}

}  // namespace
}  // namespace passproof
