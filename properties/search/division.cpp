// Quotients and remainders of indices. Each divisor is taken to be positive.

#include <algorithm>

#include "properties/search/indices.h"

namespace passproof::search {
namespace {

using enum Kind;

int division_count(Term term) {
  int count = term->is(Quotient) || term->is(Remainder) ? 1 : 0;
  for (size_t i = 0; (term->is(Add) || term->is(Mul)) && i < term->args.size(); ++i)
    count += division_count(term->args[i]);
  return count;
}

}  // namespace

Indices::Result Indices::division(Term term, const TermList& args, TermList premises) {
  const Term dividend = args[0];
  const Term divisor = args[1];
  if (intervals_.bounds(divisor).most < 1 || (divisor->roles & ~kSize) != 0)
    return {make(term->kind, args), std::move(premises)};
  const Division parts = divide(dividend, divisor);
  const Term result = term->is(Quotient) ? parts.quotient : parts.remainder;
  if (result == make(term->kind, args)) return {result, std::move(premises)};
  if (!divisor->value && term->is(Remainder)) {
    const Term whole = quotient(term->args[0], term->args[1]);
    std::ranges::copy(visit(whole).premises, std::back_inserter(premises));
  } else if (!divisor->value) {
    premises.push_back(plan_.add(Rule::Division, {dividend, divisor, parts.quotient}));
  }
  if (!divisor->value || dividend->is(Quotient))
    std::ranges::copy(product_facts({dividend, divisor, parts.remainder, parts.quotient}),
                      std::back_inserter(premises));
  return {result, {plan_.by_z3(equal(term, result), premises)}};
}

/// dividend = divisor * quotient + remainder, where the quotient takes each monomial that divides exactly.
Indices::Division Indices::split_multiples(Term dividend, Term divisor) {
  const Polynomial by = polynomial_of(divisor);
  // With several monomials in the divisor, the one of the highest degree leads, as in long division.
  const auto& [lead, lead_weight] =
      *std::ranges::max_element(by, {}, [](const auto& entry) { return entry.first.size(); });
  Polynomial multiples;
  for (const auto& [factors, weight] : polynomial_of(dividend)) {
    Rational ratio = weight / lead_weight;
    if (factors.empty() && lead.empty())
      ratio = *quotient(plan_.terms.number(kInt, weight), plan_.terms.number(kInt, lead_weight))->value;
    if (ratio == 0 || ratio.get_den() != 1 || !std::ranges::includes(factors, lead)) continue;
    Monomial rest;
    std::ranges::set_difference(factors, lead, std::back_inserter(rest));
    multiples[rest] = ratio;
  }
  const Term whole = term_of(multiples, kInt, plan_.terms);
  return {whole, canonical(dividend - whole * divisor)};
}

Indices::Division Indices::divide(Term dividend, Term divisor) {
  if (intervals_.bounds(divisor).most < 1) return {quotient(dividend, divisor), remainder(dividend, divisor)};
  const auto [multiples, rest] = split_multiples(dividend, divisor);
  if (rest->is_literal(0)) return {multiples, rest};
  const Division parts = divide_rest(rest, divisor);
  return {canonical(multiples + parts.quotient), parts.remainder};
}

/// For a dividend that holds no multiple of the divisor.
Indices::Division Indices::divide_rest(Term rest, Term divisor) {
  for (const int carry : {0, -1}) {
    const Term left = canonical(rest - divisor * carry);
    if (is_non_negative(left) && is_negative(canonical(left - divisor)))
      return {plan_.terms.index(carry), left};
  }
  for (const auto& [factors, weight] : divisor->value ? polynomial_of(rest) : Polynomial()) {
    // (g * high + low) / (g * d) is high / d, if low is below g.
    const Term common = plan_.terms.number(kInt, Rational(gcd(weight.get_num(), divisor->value->get_num())));
    if (factors.empty() || common->is_literal(1) || common == divisor) continue;
    const auto [high, low] = split_multiples(rest, common);
    if (intervals_.bounds(low).least < 0 || intervals_.bounds(low).most >= intervals_.bounds(common).most)
      continue;
    const Division outer = divide(high, quotient(divisor, common));
    return {outer.quotient, canonical(outer.remainder * common + low)};
  }
  if (rest->is(Remainder) && intervals_.bounds(rest->args[1]).least > 0) {
    if (const auto [periods, left] = split_multiples(rest->args[1], divisor); left->is_literal(0)) {
      const Division inner = divide(rest->args[0], divisor);
      return {divide(inner.quotient, periods).remainder, inner.remainder};
    }
  }
  return {rest->is(Quotient) ? divide(rest->args[0], canonical(rest->args[1] * divisor)).quotient
                             : quotient(rest, divisor),
          remainder(rest, divisor)};
}

/// Turns d * (x / d) + x % d back into x.
Term Indices::rejoined(Term sum, TermList& premises) {
  for (const auto& [factors, weight] : polynomial_of(sum)) {
    for (const Term factor : factors) {
      if (!factor->is(Remainder) || intervals_.bounds(factor->args[1]).most < 1) continue;
      Monomial others = factors;
      others.erase(std::ranges::find(others, factor));
      const Result whole = visit(quotient(factor->args[0], factor->args[1]));
      const Term spelled = factor->args[0] - whole.term * factor->args[1];
      const Term candidate = canonical(sum + term_of(others, weight, kInt, plan_.terms) * (spelled - factor));
      if (division_count(candidate) >= division_count(sum) + division_count(factor->args[0]) - 1) continue;
      std::ranges::copy(whole.premises, std::back_inserter(premises));
      return rejoined(candidate, premises);
    }
  }
  return sum;
}

}  // namespace passproof::search
