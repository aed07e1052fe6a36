// Each rule on random terms against exact evaluation, and then steps that try to abuse it.

#include "properties/kernel/testing.h"

namespace passproof::kernel {
namespace {

/// Often right, and otherwise nearly so.
TermList arguments_of(Rule rule, RandomTerms& source) {
  const Term outer = source.variable();
  const Term i = source.variable();
  const Term j = source.terms().variable(source.pick({i->args[0], i->args[0], i->args[0] + 1}));
  const Sort sort = source.pick({kInt, kReal});
  const auto real = [&] { return source.any(kReal, {outer}, 2); };
  const auto index = [&](const TermList& free) { return source.any(kInt, free, 1); };
  const Term body = source.any(sort, {outer, i}, 2);
  const Kind kind = source.pick({Kind::Sum, Kind::Greatest, Kind::Least});
  const Term whole = make(kind, {body, i});
  const Term last = i->args[0] - 1;
  switch (rule) {
    case Rule::Instance:
      return {source.any(kBool, {outer, i}, 2), i, index({outer})};
    case Rule::Cases:
      return {source.any(kBool, {outer, i}, 2), i};
    case Rule::Summands:
      return {whole, source.pick({body + body - body, source.any(sort, {outer, i}, 1)})};
    case Rule::Linear:
      return {i, source.any(sort, {outer, source.pick({outer, outer, i})}, 1), body,
              source.any(sort, {outer}, 1), number_like(body, 1)};
    case Rule::Reindex: {
      const Term forth = source.pick({last - j, last - j, j, j + 1, quotient(j, number_like(j, 2))});
      return {whole, make(kind, {substitute(body, {{i, forth}}), j}), forth,
              source.pick({last - i, last - i, i, i - 1})};
    }
    case Rule::Count: {
      const Term low = index({outer});
      const Term high = index({outer});
      const Term is_between = both(at_most(low, i), at_most(i, high + source.pick({0, 0, 1})));
      return {make(Kind::Sum, {choose(is_between, number_like(body, 1), number_like(body, 0)), i}), low,
              high};
    }
    case Rule::Unroll:
    case Rule::Attained:
      return {whole};
    case Rule::Dominates:
      return {make(kind, {source.pick({body, body * body}), i}), index({outer})};
    case Rule::Split: {
      const Term head = source.pick({source.terms().index(1), last, last - 1});
      return {whole, source.terms().variable(head),
              source.terms().variable(i->args[0] - head + source.pick({0, 0, 1}))};
    }
    case Rule::Rising: {
      const char* function = source.pick({"Exp", "Log", "Sqrt", "Cos"});
      return {source.terms().call(function, {real()}),
              source.terms().call(source.pick({function, function, "Exp"}), {real()})};
    }
    case Rule::Division:
      return {index({outer, i}), index({outer}), index({outer})};
    case Rule::Reciprocal:
    case Rule::Root:
      return {real()};
    case Rule::Reciprocals:
      return {real(), inverse(real())};
    case Rule::Exponential:
      return {real(), real() * -1};
    default:
      return {source.pick({real(), inverse(real())}), source.terms().call("Exp", {real()})};
  }
}

class Rules : public testing::TestWithParam<int> {};

TEST_P(Rules, ConcludeOnlyWhatIsTrue) {
  const auto rule = static_cast<Rule>(GetParam());
  int confirmed = 0;
  for (uint64_t seed = 0; seed < 40; ++seed) {
    RandomTerms source(seed);
    for (int round = 0; round < 12; ++round) try {
        const Inference inference = inference_of({rule, arguments_of(rule, source)}, {});
        if (!std::ranges::all_of(inference.needs,
                                 [&](Term need) { return source.meaning.always_holds(need); }))
          continue;
        // Lemma::take refuses these, since the need may be about an empty range.
        const auto is_kept = [&](Term variable) {
          return inference.conclusion->mentions(variable) ||
                 std::ranges::count(inference.bound, variable) > 0 || source.meaning(variable->args[0]) > 0;
        };
        if (!std::ranges::all_of(inference.needs,
                                 [&](Term need) { return std::ranges::all_of(need->variables, is_kept); }))
          continue;
        ASSERT_TRUE(source.meaning.always_holds(inference.conclusion)) << to_text(inference.conclusion);
        confirmed += inference.conclusion->is_literal(1) ? 0 : 1;
      } catch (const Rejected&) {
        continue;
      } catch (const Meaning::Open&) {
        continue;
      }
  }
  EXPECT_GE(confirmed, 20);
}

INSTANTIATE_TEST_SUITE_P(Kernel, Rules,
                         testing::Range(static_cast<int>(Rule::Instance), static_cast<int>(Rule::Fold)),
                         [](const auto& entry) { return std::string(kRuleWords[entry.param]); });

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
