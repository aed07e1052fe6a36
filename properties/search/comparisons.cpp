// The normal form of a comparison of reals: that a polynomial is not negative, which has no positive factor
// and is no difference of two values of a rising function. So an ArgMax does not see a Softmax before it.
#include <algorithm>

#include "properties/search/normal_form.h"

namespace passproof::search {
namespace {

/// The two applications, if the polynomial is one rising function at one place less the same at another.
std::optional<std::pair<Term, Term>> rising_pair(const Polynomial& difference) {
  if (difference.size() != 2) return std::nullopt;
  const auto& [first, weight] = *difference.begin();
  const auto& [second, other_weight] = *difference.rbegin();
  if (weight != -other_weight || first.size() > 1 || second.size() != 1 || !rises(second[0]))
    return std::nullopt;
  // The number 1 is Exp(0).
  const Term other = first.empty() ? second[0]->pool->call(prim::Exp, {number_like(second[0], 0)}) : first[0];
  if (!rises(other) || other->tag != second[0]->tag) return std::nullopt;
  return weight < 0 ? std::pair(other, second[0]) : std::pair(second[0], other);
}

}  // namespace

Term Normalizer::simplified_comparison(Term comparison) {
  const Polynomial difference = polynomial_of(comparison->args[1] - comparison->args[0]);
  TermList atoms;
  for (const Term side : comparison->args) {
    for (const auto& entry : polynomial_of(side)) std::ranges::copy(entry.first, std::back_inserter(atoms));
  }
  const auto becomes = [&](Term simple, const TermList& premises, const TermList& hidden) {
    plan_.by_z3(equal(comparison, simple), premises, hidden);
    return simple;
  };
  const Term plain =
      non_negative(term_of(product(difference, {{{}, 1 / scale_of({difference})}}), kReal, plan_.terms));
  if (plain != comparison) return becomes(plain, {}, atoms);
  TermList factors = factorized(difference, plan_.terms);
  const auto shed = std::ranges::find_if(
      factors, [&](Term factor) { return !factor->value && intervals_.sign(factor).is_positive(); });
  if (shed != factors.end()) {
    const Term factor = std::exchange(*shed, number_like(*shed, 1));
    return becomes(non_negative(make(Kind::Mul, factors)), {intervals_.fact(factor)}, atoms);
  }
  if (const auto pair = rising_pair(difference)) {
    const auto [low, high] = *pair;
    return becomes(
        at_most(low->args[0], high->args[0]),
        {plan_.add(Rule::Rising, {low, high}), intervals_.fact(low->args[0]), intervals_.fact(high->args[0])},
        {low->args[0], high->args[0]});
  }
  for (const auto& [monomial, weight] : difference) {
    if (difference.size() > 2 || monomial.size() != 1 || !monomial[0]->is(Kind::Inverse) ||
        !intervals_.sign(monomial[0]).is_positive())
      continue;
    const Term divisor = monomial[0]->args[0];
    Polynomial others = difference;
    others.erase(monomial);
    const Term cleared = term_of(others, kReal, plan_.terms) * divisor + plan_.terms.number(kReal, weight);
    std::erase(atoms, monomial[0]);
    atoms.push_back(divisor);
    return becomes(non_negative(cleared), {plan_.add(Rule::Reciprocal, {divisor}), intervals_.fact(divisor)},
                   atoms);
  }
  return comparison;
}

}  // namespace passproof::search
