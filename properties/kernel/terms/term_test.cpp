// Terms, and the text that Z3 gets for them, against exact evaluation.

#include "core/testing.h"
#include "fuzz/attack/terms.h"

namespace passproof::kernel {
namespace {

constexpr std::array kSorts{kInt, kReal, kBool};

TEST(Terms, MakingOneKeepsItsMeaning) {
  int simplified = 0;
  for (uint64_t seed = 0; seed < 60; ++seed) {
    RandomTerms source(seed);
    const Term free = source.terms().variable(source.terms().index(3));
    source.meaning.variables[free] = seed % 3;
    for (int round = 0; round < 60; ++round) try {
        const auto [kind, args] = source.operation(kSorts[round % 3], {free}, 1 + round % 4);
        Meaning::Numbers values;
        for (const Term arg : args) values.push_back(source.meaning(arg));
        const Term made = make(kind, args, static_cast<int64_t>(DType::I8));
        ASSERT_EQ(source.meaning(made),
                  source.meaning.operation(kind, values, static_cast<int64_t>(DType::I8)))
            << to_text(made);
        simplified += made->args != args ? 1 : 0;
      } catch (const Meaning::Open&) {
        continue;
      }
  }
  EXPECT_GE(simplified, 500);
}

TEST(Terms, SubstitutingIsAssigning) {
  int changed = 0;
  for (uint64_t seed = 1; seed < 400; seed += 2) {
    RandomTerms source(seed);
    const TermList free{source.variable(), source.variable()};
    const Term term = source.any(kSorts[seed % 3], free, 4);
    const Renaming renaming{{free[0], free[1] + 1}, {free[1], free[0]}};
    source.meaning.variables = {{free[0], 0}, {free[1], 1}};
    const Rational found = source.meaning(substitute(term, renaming));
    source.meaning.variables = {{free[0], 2}, {free[1], 0}};
    ASSERT_EQ(found, source.meaning(term)) << to_text(term);
    changed += substitute(term, renaming) != term ? 1 : 0;
  }
  EXPECT_GE(changed, 100);
}

TEST(Terms, RefuseCaptureAndWrongSorts) {
  RandomTerms source(1);
  const Term outer = source.variable();
  const Term inner = source.variable();
  const Term sum = make(Kind::Sum, {outer * inner, inner});
  EXPECT_THROW(substitute(sum, {{outer, inner}}), Rejected);
  EXPECT_THROW(outer + source.element(kReal, outer), Rejected);
  EXPECT_THROW(make(Kind::Sum, {outer, outer + 1}), Rejected);
  EXPECT_THROW(source.terms().variable(outer), Rejected);
  EXPECT_THROW(outer + RandomTerms(2).size, Rejected);
}

// Z3 is told the value of each leaf. It must never deny the true value, and mostly it finds that value.
TEST(Smt, SaysWhatTheTermMeans) {
  int found = 0;
  int asked = 0;
  Solver solver;
  for (uint64_t seed = 1; seed < 600; seed += 2) {
    RandomTerms source(seed);
    const Term term = source.any(kSorts[seed / 2 % 3], {}, 4);
    const auto is_true_value = [&](Term part) {
      const Rational value = source.meaning(part);
      return part->sort == kBool ? value != 0 ? part : opposite(part)
                                 : equal(part, source.terms().number(part->sort, value));
    };
    const auto answer = [&](Term claim) {
      Smt smt(seed % 4 == 1 ? Arithmetic::Polynomial : Arithmetic::Linear, false);
      const std::string formula = smt(claim);
      for (const Term part : subterms({term})) {
        if (part->variables.empty() && (part->is(Kind::Apply) || part->is_reduction()))
          smt.assume(is_true_value(part));
      }
      return solver.decide(smt.query("test", "", formula)).answer;
    };
    ASSERT_NE(answer(opposite(is_true_value(term))), Answer::Holds) << to_text(term);
    ++asked;
    found += answer(is_true_value(term)) == Answer::Holds ? 1 : 0;
  }
  EXPECT_GE(found, asked * 8 / 10);
}

}  // namespace
}  // namespace passproof::kernel
