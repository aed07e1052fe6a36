// These play the part of a search that lies.

#include "core/testing.h"
#include "fuzz/attack/terms.h"

namespace passproof::kernel {
namespace {

/// Both graphs, placed.
struct Placed {
  Placed(const std::string& inputs, const std::string& old_body, const std::string& new_body)
      : before(valid_graph(inputs + "\n" + old_body + "\noutput y")),
        after(valid_graph(inputs + "\n" + new_body + "\noutput y")) {
    for (const Side side : {kBefore, kAfter}) {
      for (NodeId id = 0; id < kernel.frame(side).graph.node_count(); ++id) kernel.place(side, id);
    }
  }

  ValueId value(Side side, const char* name) const {
    return kernel.frame(side).values[named(kernel.frame(side).graph, name)];
  }

  /// With every operator opened, and every node of AFTER that cannot fail shown not to.
  std::shared_ptr<Lemma> equation() {
    Claim claim{Topic::Equal, Floats::Real, kAfter, named(kernel.frame(kAfter).graph, "y"),
                value(kBefore, "y")};
    for (NodeId id = 0; id < kernel.frame(kAfter).graph.node_count(); ++id) {
      const NodeId placed = kernel.frame(kAfter).nodes[id];
      if (placed != kNone) kernel.use(kernel.state({Topic::Defined, Floats::Exact, kAfter, id, placed}));
    }
    for (ValueId id = 0; id < kernel.miter().graph().value_count(); ++id) {
      if (kernel.miter().graph().producer(id).is_operator()) claim.opened.insert(id);
    }
    return kernel.state(claim);
  }

  Graph before;
  Graph after;
  Solver solver;
  Kernel kernel{before, after, {}, solver};
};

/// Why the constant that AFTER stores cannot stand for this expression over BEFORE's, which are given in
/// order.
std::string refusal_of_fold(const std::string& old_body, const std::string& new_body,
                            const std::function<Term(const TermList&)>& expression) {
  Placed pair("input x: f32[N]", old_body, new_body);
  const std::shared_ptr<Lemma> lemma = pair.equation();
  TermList constants = subterms({lemma->old_element()});
  std::erase_if(constants, [](Term part) { return !part->is_a(kTable); });
  return error_of<Rejected>(
      [&] { lemma->take({Rule::Fold, {lemma->stored().at(0), expression(constants)}}); });
}

TEST(Folds, TolerateRoundingAndNoMore) {
  const auto product = [](const TermList& c) { return c[0] * c[1]; };
  const std::string twice = "t = Mul(x, f32 {0.1}); y = Mul(t, f32 {0.3})";
  EXPECT_EQ(refusal_of_fold(twice, "y = Mul(x, f32 {0.030000001})", product), "no error");
  EXPECT_THAT(refusal_of_fold(twice, "y = Mul(x, f32 {0.03000003})", product),
              HasSubstr("rounding explains"));
}

TEST(Folds, CannotBorrowToleranceFromTermsThatCancel) {
  const std::string body = "t = Add(x, f32 {0.3}); r = Relu(t); y = Add(r, f32 {1e9})";
  const auto refusal = [&](const std::function<Term(const TermList&)>& expression) {
    return refusal_of_fold(body, "t = Add(x, f32 {0.4}); r = Relu(t); y = Add(r, f32 {1e9})", expression);
  };
  EXPECT_THAT(refusal([](const TermList& c) { return make(Kind::Add, {c[0], c[1], c[1] * -1}); }),
              HasSubstr("like terms"));
  EXPECT_THAT(refusal([](const TermList& c) { return c[0] + c[1] - c[1]; }), HasSubstr("not multiplied out"));
  EXPECT_THAT(
      refusal([](const TermList& c) { return make(Kind::Add, {c[0], c[1], maximum(c[1], c[0]) * -1}); }),
      HasSubstr("rounding explains"));
}

TEST(Folds, CannotBorrowToleranceFromFactorsThatCancel) {
  const std::string body = "a = Mul(x, f32 {0.1}); b = Mul(a, f32 {3}); y = Div(b, f32 {9})";
  const auto padded = [](const TermList& c) {
    TermList factors{c[0], c[1], inverse(c[2])};
    for (int i = 0; i < 1000; ++i) factors.insert(factors.end(), {c[1], c[1], inverse(c[2])});
    return make(Kind::Mul, factors);
  };
  EXPECT_THAT(refusal_of_fold(body, "y = Mul(x, f32 {0.033336})", padded), HasSubstr("longer than"));
}

TEST(Folds, CannotLoseATerm) {
  const auto sum = [](const TermList& c) { return c[0] + c[1]; };
  const std::string body = "t = Add(x, f32 {5}); y = Add(t, f32 {1e9})";
  EXPECT_NE(refusal_of_fold(body, "y = Add(x, f32 {1e9})", sum), "no error");
  EXPECT_NE(refusal_of_fold(body, "y = Add(x, f32 {1000000064})", sum), "no error");
}

TEST(Folds, CannotStandForAnInputOrAnInventedNumber) {
  const std::string body = "y = Mul(x, f32 {0.3})";
  EXPECT_THAT(refusal_of_fold(body, "y = Mul(x, f32 {0.30000004})",
                              [](const TermList& c) { return c[0]->pool->number(kReal, Rational(0.3F)); }),
              HasSubstr("not BEFORE's"));
}

TEST(Kernel, MakesNoTheoremOfAnUnfinishedLemma) {
  Placed pair("input x: f32[N]", "y = Sin(x)", "y = Cos(x)");
  EXPECT_THROW(pair.kernel.use(pair.equation()), Rejected);
  EXPECT_FALSE(pair.kernel.conclude().theorem);
  pair.kernel.admit(kAfter, named(pair.kernel.frame(kAfter).graph, "y"), pair.value(kBefore, "y"));
  EXPECT_FALSE(pair.kernel.conclude().theorem);
}

TEST(Kernel, RefusesALemmaOfAnotherKernel) {
  Placed right("input x: f32[N]", "y = Relu(x)", "y = Max(x, f32 {0})");
  Placed wrong("input x: f32[N]", "y = Relu(x)", "y = Min(x, f32 {0})");
  const std::shared_ptr<Lemma> lemma = right.equation();
  EXPECT_THROW(wrong.kernel.use(lemma), Rejected);
  right.kernel.use(lemma);
  EXPECT_TRUE(right.kernel.conclude().theorem);
}

TEST(Kernel, TakesNoNodeOfAfterAsGiven) {
  Placed pair("input x: f32[N]", "y = Neg(x)", "dead = Reshape(x, i64[2] {2, -1}); y = Neg(x)");
  const NodeId place = producer_of(pair.kernel.frame(kAfter).graph, "dead");
  const NodeId dead = pair.kernel.frame(kAfter).nodes[place];
  EXPECT_THROW(pair.kernel.state({Topic::Defined, Floats::Exact, kAfter, place, dead, {}, {dead}}), Rejected);
  EXPECT_THAT(pair.kernel.gap(), HasSubstr("may fail"));
}

TEST(Views, AreOnlyOfBefore) {
  Placed pair("input x: f32[N,2]", "two = f32 {2}; s = Mul(x, two); y = Sin(s)", "y = Cos(x)");
  const auto is_view = [&](Op op, std::vector<ValueId> operands) {
    const Miter& miter = pair.kernel.miter();
    return miter.is_old(miter.producer(pair.kernel.derive(make_node(op, std::move(operands)))));
  };
  const auto constant = [&](const char* text) {
    return pair.kernel.derive(make_node(prim::Constant, {}, {{"value", tensor(text)}}));
  };
  const ValueId sine = pair.value(kBefore, "y");
  EXPECT_TRUE(is_view(prim::Transpose, {sine}));
  const ValueId two = pair.value(kBefore, "two");
  EXPECT_TRUE(is_view(prim::Mul, {sine, two}));
  EXPECT_FALSE(is_view(prim::Mul, {sine, constant("f32 {3}")}));
  EXPECT_THROW(is_view(prim::Div, {pair.kernel.derive(make_node(prim::Mul, {sine, two})), two}), Rejected);
  EXPECT_FALSE(is_view(prim::Transpose, {pair.value(kAfter, "y")}));
  EXPECT_FALSE(is_view(prim::Mul, {sine, constant("f32[2] {2, 3}")}));
  EXPECT_THROW(is_view(prim::Cos, {pair.value(kBefore, "x")}), Rejected);
}

TEST(Views, ShowNothingAboutSizes) {
  Placed pair("input x: f32[N]", "y = Neg(x)", "dead = Reshape(x, i64[2] {2, -1}); y = Neg(x)");
  const NodeId place = producer_of(pair.kernel.frame(kAfter).graph, "dead");
  const NodeId dead = pair.kernel.frame(kAfter).nodes[place];
  const NodeId view = pair.kernel.miter().producer(
      pair.kernel.derive(make_node(prim::Reshape, pair.kernel.miter().node(dead).operands)));
  EXPECT_THROW(pair.kernel.state({Topic::Defined, Floats::Exact, kAfter, place, dead, {}, {view}}), Rejected);
  EXPECT_THAT(pair.kernel.gap(), HasSubstr("may fail"));
}

TEST(Kernel, LeavesOutOnlySizesAtWhichBeforeFails) {
  const Graph graph = valid_graph("input x: f32[1,1,L]; y = Conv(x, f32[1,1,3] {1, 2, 3}); output y");
  Solver solver;
  EXPECT_NO_THROW(Kernel(graph, graph, {.least_sizes = {{"L", 3}}}, solver));
  EXPECT_THROW(Kernel(graph, graph, {.least_sizes = {{"L", 4}}}, solver), Rejected);
}

TEST(Kernel, GivesADrawOnePartner) {
  const Graph graph = valid_graph(
      "input x: f32[2]; a = RandomUniformLike(x); b = RandomUniformLike(x); y = Sub(a, b); output y");
  Solver solver;
  Kernel kernel(graph, graph, {}, solver);
  kernel.pair(1, 1);
  EXPECT_THROW(kernel.pair(1, 2), Rejected);
  EXPECT_THROW(kernel.pair(2, 3), Rejected);
}

}  // namespace
}  // namespace passproof::kernel
