// Steps that try to abuse the rules. fuzz/attack/steps.cpp holds random ones to exact evaluation.

#include "core/testing.h"
#include "fuzz/attack/terms.h"

namespace passproof::kernel {
namespace {

TEST(Steps, NeedTheirPremises) {
  RandomTerms source(1);
  const Term x = source.element(kReal, source.terms().index(0));
  EXPECT_THROW(source.lemma->take({Rule::Z3, {positive(x)}}), Rejected);
  EXPECT_THROW(source.lemma->take({Rule::Z3, {positive(x)}, {positive(x)}}), Rejected);
  EXPECT_THROW(source.lemma->take({Rule::Logarithm, {x, x}}), Rejected);
  source.lemma->take({Rule::Z3, {non_negative(x * x)}});
  EXPECT_TRUE(source.lemma->knows(non_negative(x * x)));
}

TEST(Steps, LearnNothingFromARangeThatMayBeEmpty) {
  RandomTerms source(1);
  const Term i = source.terms().variable(source.size);
  const Term is_inside = opposite(at_most(source.size, i));
  source.lemma->take({Rule::Z3, {is_inside}});
  EXPECT_THAT(
      error_of<Rejected>([&] { source.lemma->take({Rule::Z3, {positive(source.size)}, {is_inside}}); }),
      HasSubstr("may be empty"));
  const Term sum = make(Kind::Sum, {i, i});
  EXPECT_THROW(source.lemma->take({Rule::Z3, {either(positive(source.size), equal(sum, sum + 1))}}),
               Rejected);
}

TEST(Steps, LetNoVariableOverAnEmptyRangeVanish) {
  RandomTerms source(1);
  for (const Term extent : {source.terms().index(0), source.size}) {
    const Term i = source.terms().variable(extent);
    const Term j = source.terms().variable(extent);
    const Term is_inside = positive(extent - i);
    source.lemma->take({Rule::Z3, {is_inside}});
    const auto refusal = [&](const Step& step) {
      return error_of<Rejected>([&] { source.lemma->take(step); });
    };
    EXPECT_THAT(refusal({Rule::Dominates, {make(Kind::Sum, {number_like(i, 1), i}), j}}),
                HasSubstr("may be empty"));
    EXPECT_EQ(refusal({Rule::Instance, {is_inside, i, j}}), "no error");
    EXPECT_NE(refusal({Rule::Cases, {source.terms().truth(false), i}}), "no error");
  }
  const Term a = source.terms().variable(source.terms().index(0));
  const Term b = source.terms().variable(source.terms().index(0));
  source.lemma->take({Rule::Z3, {opposite(equal(a, b))}});
  EXPECT_THROW(source.lemma->take({Rule::Instance, {opposite(equal(a, b)), a, b, b, b}}), Rejected);
}

TEST(Steps, NeedNoSolverForAlgebra) {
  RandomTerms source(1);
  const Term a = source.element(kReal, source.terms().index(0));
  const Term b = source.element(kReal, source.terms().index(1));
  source.lemma->take({Rule::Ring, {equal((a + b) * (a - b), a * a - b * b)}});
  source.lemma->take({Rule::Ring, {positive(a * a + 1)}});
  EXPECT_THROW(source.lemma->take({Rule::Ring, {equal((a + b) * (a + b), a * a + b * b)}}), Rejected);
  EXPECT_THROW(source.lemma->take({Rule::Ring, {positive(a * a)}}), Rejected);
}

TEST(Steps, CannotHideOneTermAsAnother) {
  RandomTerms source(1);
  const Term a = source.element(kReal, source.terms().index(0));
  const Term b = source.element(kReal, source.terms().index(1));
  EXPECT_THROW(source.lemma->take({Rule::Z3, {equal(a, b), a, b}}), Rejected);
  EXPECT_THROW(source.lemma->take({Rule::Z3, {equal(a * inverse(a), number_like(a, 1))}}), Rejected);
  EXPECT_THROW(source.lemma->take({Rule::Fold, {a, b}}), Rejected);
  EXPECT_THROW(source.lemma->take({Rule::Unfold, {a}}), Rejected);
}

}  // namespace
}  // namespace passproof::kernel
