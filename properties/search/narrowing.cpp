// Sums over other ranges. A sum whose guard bounds one of its variables runs only over the range that is
// left. So a sum over a padded or a joined axis becomes sums over its pieces, and a kernel that has one tap
// becomes no sum over taps at all.

#include <algorithm>
#include "properties/search/normal_form.h"

namespace passproof::search {
namespace {

/// That the variable is at least, at most, or just this.
struct Limit {
  Term place;
  bool is_first = false;
  bool is_last = false;
};

std::vector<Limit> limits_of(Term variable, Term body) {
  std::vector<Limit> limits;
  for (const auto& [factors, coefficient] : polynomial_of(body)) {
    for (const Term factor : factors) {
      for (const Term guard : is_indicator(factor) ? parts_of(factor->args[0], Kind::And) : TermList()) {
        const bool pins = guard->is(Kind::Equal);
        if ((!pins && !guard->is(Kind::AtMost)) || guard->args[0]->sort != kInt) continue;
        Polynomial rest = polynomial_of(guard->args[1] - guard->args[0]);
        const Rational weight = rest.contains({variable}) ? rest.extract({variable}).mapped() : Rational(0);
        const Term others = term_of(rest, kInt, *body->pool);
        if (abs(weight) == 1 && !others->mentions(variable) && (pins || others->variables.empty()))
          limits.push_back({weight > 0 ? others * -1 : others, pins || weight > 0, pins || weight < 0});
      }
    }
  }
  return limits;
}

}  // namespace

/// Of nested sums of one monomial.
Term Normalizer::narrowed(Term sum) {
  const auto [variables, body] = unnested(sum);
  const auto is_ordered = [&](Term low, Term high) { return indices_.is_non_negative(normal(high - low)); };
  for (const Term variable : variables) {
    Term first = plan_.terms.index(0);
    Term last = variable->args[0] - 1;
    for (const auto& [place, is_first, is_last] : limits_of(variable, body)) {
      if (!std::ranges::includes(sum->variables, place->variables)) continue;
      const bool rises = is_first && is_ordered(first, place);
      const bool falls = is_last && is_ordered(place, last);
      if (is_first && is_last && !(rises && falls)) continue;
      if (rises) first = place;
      if (falls) last = place;
    }
    const Term length = normal(last - first + 1);
    if (length == normal(variable->args[0]) || !length->variables.empty() ||
        !indices_.is_non_negative(length - 1))
      continue;
    if (length->is_literal(1) && variables.size() == 1) return at_one_place(sum, first);

    Renaming forward;
    TermList fresh;
    TermList backward;
    for (const Term old : variables) {
      const Term next = plan_.terms.variable(old == variable ? length : old->args[0]);
      forward[old] = old == variable ? next + first : next;
      if (!next->is(Kind::Variable)) continue;
      fresh.push_back(next);
      backward.push_back(old == variable ? old - first : old);
    }
    return reindexed(sum, fresh, forward, backward);
  }
  return sum;
}

/// Of nested sums. A variable that a Reshape has cut into a quotient and a remainder becomes those two.
Term Normalizer::regrouped(Term sum) {
  const auto [variables, body] = unnested(sum);
  for (const Term part : subterms({body})) {
    if (!part->is(Kind::Quotient) || std::ranges::count(variables, part->args[0]) == 0) continue;
    const auto [cut, group] = std::pair(part->args[0], part->args[1]);
    if (!group->value || !cut->args[0]->value || whole(group) < 2 || whole(cut->args[0]) <= whole(group) ||
        whole(cut->args[0]) % whole(group) != 0)
      continue;
    Renaming forward;
    TermList fresh;
    TermList backward;
    for (const Term old : variables) {
      forward[old] = fresh.emplace_back(plan_.terms.variable(
          old == cut ? plan_.terms.index(whole(cut->args[0]) / whole(group)) : old->args[0]));
      backward.push_back(old == cut ? part : old);
      if (old != cut) continue;
      forward[old] = forward[old] * group + fresh.emplace_back(plan_.terms.variable(group));
      backward.push_back(old - part * group);
    }
    return reindexed(sum, fresh, forward, backward);
  }
  return sum;
}

Term Normalizer::reindexed(Term sum, const TermList& fresh, const Renaming& forward,
                           const TermList& backward) {
  const auto [variables, body] = unnested(sum);
  TermList arguments{sum, reduction(Kind::Sum, fresh, substitute(body, forward))};
  for (const Term old : variables) arguments.push_back(forward.at(old));
  arguments.insert(arguments.end(), backward.begin(), backward.end());
  for (const Sequent& need : inference_of({Rule::Reindex, arguments}, {}).needs) plan_.by_z3(need.statement);
  return plan_.add(Rule::Reindex, std::move(arguments))->args[1];
}

/// The summand is 0 everywhere else.
Term Normalizer::at_one_place(Term sum, Term place) {
  const Term variable = sum->args[1];
  const Term summand = substitute(sum->args[0], {{variable, place}});
  const Term is_there = both(at_most(place, variable), at_most(variable, place));
  const Term spike = choose(is_there, number_like(sum, 1), number_like(sum, 0));
  plan_.by_z3(equal(sum->args[0], summand * spike));
  const Term law = plan_.add(Rule::Linear, {variable, summand, spike});
  const Term counted = plan_.add(Rule::Count, {make(Kind::Sum, {spike, variable}), place, place});
  const Term is_one = plan_.by_z3(equal(counted->args[0], number_like(sum, 1)), {counted});
  plan_.by_z3(equal(sum, summand), {plan_.add(Rule::Summands, {sum, summand * spike}), law, is_one},
              {summand});
  return summand;
}

}  // namespace passproof::search
