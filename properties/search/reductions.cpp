// The normal form of reductions. A sum is of one monomial, all of whose factors depend on its variables, and
// has no other sum as a factor. Variables are numbered by a level, which is above that of every reduction
// within.

#include <algorithm>

#include "properties/search/normal_form.h"

namespace passproof::search {
namespace {

using enum Kind;

constexpr size_t kMostOrders = 120;
constexpr int kPlacesInALevel = 256;

int level_of(Term variable) {
  return variable->tag < 0 ? static_cast<int>(-variable->tag / kPlacesInALevel) : 0;
}

/// Guards are merged where they meet, but those on the position alone belong outside every sum.
TermList with_guards_apart(Term factor, const TermList& position) {
  if (!is_indicator(factor)) return {factor};
  TermList guards = parts_of(factor->args[0], And);
  const auto inner = std::ranges::stable_partition(guards, [&](Term guard) {
    return std::ranges::all_of(guard->variables,
                               [&](Term variable) { return std::ranges::count(position, variable) > 0; });
  });
  if (inner.empty() || inner.size() == guards.size()) return {factor};
  return {choose(make(And, TermList(guards.begin(), inner.begin())), factor->args[1], factor->args[2]),
          choose(make(And, TermList(inner.begin(), inner.end())), factor->args[1], factor->args[2])};
}

TermList flat_factors(Term product) {
  if (!product->is(Mul)) return {product};
  TermList factors;
  for (const Term arg : product->args) std::ranges::copy(flat_factors(arg), std::back_inserter(factors));
  return factors;
}

}  // namespace

std::vector<Renaming> Normalizer::numberings(TermList variables, int level) {
  const auto by_extent = [](Term a, Term b) { return a->args[0] < b->args[0]; };
  std::ranges::sort(variables,
                    [](Term a, Term b) { return std::pair(a->args[0], a) < std::pair(b->args[0], b); });
  std::vector<Renaming> all;
  for (bool more = true; more && all.size() < kMostOrders;) {
    Renaming& renaming = all.emplace_back();
    for (int place = 0; place < std::ssize(variables); ++place)
      renaming[variables[place]] =
          make(Variable, {variables[place]->args[0]}, -(level * kPlacesInALevel + place));
    more = false;
    for (auto run = variables.begin(); run != variables.end() && !more;) {
      const auto end = std::upper_bound(run, variables.end(), *run, by_extent);
      more = std::next_permutation(run, end);
      run = end;
    }
  }
  return all;
}

TermList Normalizer::in_order(const Renaming& numbering) {
  TermList order;
  for (const auto& entry : numbering) order.push_back(entry.second);
  std::ranges::sort(order, {}, [](Term variable) { return -variable->tag; });
  return order;
}

int Normalizer::depth(Term term) {
  if (const auto known = depths_.find(term); known != depths_.end()) return known->second;
  int deepest = term->is_reduction() ? level_of(term->args[1]) : 0;
  for (const Term arg : term->args) deepest = std::max(deepest, depth(arg));
  return depths_[term] = deepest;
}

Term Normalizer::normal_reduction(Term term) {
  const Term variable = term->args[1];
  if (level_of(variable) > 0) return via(term, with_fresh_variables(term));
  const std::optional<Rational>& length = variable->args[0]->value;
  if (length && term->is(Sum) && is_number(term->sort) && cuts_.contains(whole(variable->args[0]))) {
    const Term front = plan_.terms.index(cuts_.at(whole(variable->args[0])));
    const Term first = plan_.terms.variable(front);
    return via(
        term,
        plan_.add(Rule::Split, {term, first, plan_.terms.variable(variable->args[0] - front)})->args[1]);
  }
  const bool can_unroll = length && (term->is(Sum) ? is_number(term->sort) : *length > 0);
  if (can_unroll && *length <= laws_.unrolls_up_to)
    return via(term, plan_.add(Rule::Unroll, {term})->args[1]);
  if (const Term body = normal(term->args[0]); body != term->args[0])
    return via(term, plan_.add(Rule::Summands, {term, body})->args[1]);

  const bool adds_numbers = term->is(Sum) && is_number(term->sort);
  const Term simple = adds_numbers    ? with_factors_outside(term)
                      : term->is(Sum) ? term
                                      : with_bound_outside(term);
  if (simple != term) return via(term, simple);
  if (const Term count = adds_numbers ? counted(term) : term; count != term) return via(term, count);
  const Term merged = adds_numbers ? make(Sum, {hoisted(term->args[0]), variable}) : term;
  const Term is_merged = plan_.add(Rule::Summands, {term, merged->args[0]});
  const Term narrow = !adds_numbers         ? merged
                      : laws_.narrows_sums  ? narrowed(merged)
                      : laws_.regroups_sums ? regrouped(merged)
                                            : merged;
  const Term result = narrow != merged ? via(merged, narrow) : numbered(merged);
  plan_.by_z3(equal(term, result), {is_merged, equal(merged, result)});
  return result;
}

Term Normalizer::with_factors_outside(Term sum) {
  const Term variable = sum->args[1];
  TermList arguments{variable};
  for (const auto& [factors, coefficient] : polynomial_of(sum->args[0])) {
    Monomial outside;
    Monomial inside;
    for (const Term factor : factors) {
      for (const Term part : with_guards_apart(factor, plan_.lemma.position()))
        (part->mentions(variable) ? inside : outside).push_back(part);
    }
    arguments.push_back(term_of(outside, coefficient, sum->sort, plan_.terms));
    arguments.push_back(term_of(inside, 1, sum->sort, plan_.terms));
  }
  if (arguments.size() == 1) arguments.insert(arguments.end(), {number_like(sum, 0), number_like(sum, 1)});
  const Term law = plan_.add(Rule::Linear, arguments);
  if (!law->is(Equal)) return sum;
  const Term regrouped = law->args[0]->args[0];
  by_ring(sum->args[0], regrouped);
  plan_.by_z3(equal(sum, law->args[1]), {plan_.add(Rule::Summands, {sum, regrouped}), law});
  return law->args[1];
}

/// A sum of ones between bounds on its variable.
Term Normalizer::counted(Term sum) {
  const Term variable = sum->args[1];
  if (!is_indicator(sum->args[0])) return sum;
  Term first = plan_.terms.index(0);
  Term last = variable->args[0] - 1;
  for (const Term bound : parts_of(sum->args[0]->args[0], And)) {
    if (!bound->is(AtMost) || bound->args[0]->sort != kInt) return sum;
    Polynomial rest = polynomial_of(bound->args[1] - bound->args[0]);
    const Rational weight = rest.contains({variable}) ? rest.extract({variable}).mapped() : Rational(0);
    const Term others = term_of(rest, kInt, plan_.terms);
    if (abs(weight) != 1 || others->mentions(variable)) return sum;
    if (weight > 0) first = maximum(first, others * -1);
    if (weight < 0) last = minimum(last, others);
  }
  const Inference inference = inference_of({Rule::Count, {sum, first, last}}, {});
  plan_.by_z3(inference.needs[0].statement);
  return plan_.add(Rule::Count, {sum, first, last})->args[1];
}

// What never falls as the element rises can be applied after the extreme is taken: a bound, a positive
// factor, an addend.
Term Normalizer::with_bound_outside(Term extreme) {
  const Term body = extreme->args[0];
  const Term variable = extreme->args[1];
  if (intervals_.bounds(variable->args[0]).least < 1) return extreme;
  Term inner = body;
  std::function<Term(Term)> around = [](Term element) { return element; };
  if ((body->is(Max) || body->is(Min)) &&
      body->args[0]->mentions(variable) != body->args[1]->mentions(variable)) {
    const Term bound = body->args[body->args[0]->mentions(variable) ? 1 : 0];
    inner = body->args[body->args[0] == bound ? 1 : 0];
    around = [=](Term element) { return make(body->kind, {element, bound}); };
  } else if (body->sort == kReal) {
    Polynomial varying;
    Polynomial fixed;
    Rational scale = 0;
    for (const auto& [factors, coefficient] : polynomial_of(body)) {
      const bool varies =
          std::ranges::any_of(factors, [&](Term factor) { return factor->mentions(variable); });
      (varies ? varying : fixed)[factors] = coefficient;
      if (varies) scale = std::max<Rational>(scale, abs(coefficient));
    }
    if (scale != 0) inner = term_of(product(varying, {{{}, 1 / scale}}), kReal, plan_.terms);
    if (scale != 0)
      around = [=, this](Term element) {
        return plan_.terms.number(kReal, scale) * element + term_of(fixed, kReal, plan_.terms);
      };
  }
  if (inner == body && body->mentions(variable)) return extreme;
  if (!body->mentions(variable)) {
    plan_.by_z3(equal(extreme, body), {plan_.add(Rule::Attained, {extreme})}, {body});
    return body;
  }
  const Term other = make(extreme->kind, {inner, variable});
  const TermList premises{plan_.add(Rule::Attained, {extreme}), plan_.add(Rule::Attained, {other}),
                          plan_.add(Rule::Dominates, {extreme, make(Witness, {other})}),
                          plan_.add(Rule::Dominates, {other, make(Witness, {extreme})})};
  plan_.by_z3(equal(extreme, around(other)), premises);
  return around(other);
}

/// Nested sums of a product that has no sum as a factor.
Term Normalizer::hoisted(Term product) {
  TermList factors = flat_factors(product);
  const auto found = std::ranges::find_if(factors, [](Term factor) { return factor->is(Sum); });
  if (found == factors.end()) return product;
  const Term old_sum = std::exchange(*found, number_like(product, 1));
  const Term sum = with_fresh_variables(old_sum);
  const Term rest = make(Mul, std::move(factors));
  const Term regrouped = by_ring(product, rest * sum, {equal(old_sum, sum)});
  const Term moved_in = plan_.flipped(plan_.add(Rule::Linear, {sum->args[1], rest, sum->args[0]}));
  const Term start = make(Sum, {rest * sum->args[0], sum->args[1]});
  const Term result = make(Sum, {hoisted(start->args[0]), sum->args[1]});
  plan_.by_z3(equal(product, result),
              {regrouped, moved_in, plan_.add(Rule::Summands, {start, result->args[0]})});
  return result;
}

Term Normalizer::renamed(Term old_reduction, const Renaming& renaming, const TermList& order) {
  const auto [variables, body] = unnested(old_reduction);
  const Term result = reduction(old_reduction->kind, order, substitute(body, renaming));
  TermList arguments{old_reduction, result};
  for (const Term variable : variables) arguments.push_back(renaming.at(variable));
  for (const Term variable : order)
    arguments.push_back(std::ranges::find(renaming, variable, &Renaming::value_type::second)->first);
  plan_.add(Rule::Reindex, std::move(arguments));
  return result;
}

Term Normalizer::with_fresh_variables(Term old_reduction) {
  Renaming fresh;
  TermList order;
  for (const Term variable : unnested(old_reduction).first)
    fresh[variable] = order.emplace_back(plan_.terms.variable(variable->args[0]));
  return renamed(old_reduction, fresh, order);
}

Term Normalizer::numbered(Term old_reduction) {
  const auto [variables, body] = unnested(old_reduction);
  Renaming best;
  Term best_body;
  for (Renaming& numbering : numberings(variables, depth(body) + 1)) {
    const Term candidate = normal(substitute(body, numbering));
    if (!best_body || candidate < best_body)
      std::tie(best, best_body) = std::pair(std::move(numbering), candidate);
  }
  const TermList order = in_order(best);
  const Term start = renamed(old_reduction, best, order);
  Term from = substitute(body, best);
  Term to = best_body;
  for (auto variable = order.rbegin(); variable != order.rend(); ++variable) {
    from = make(old_reduction->kind, {from, *variable});
    plan_.add(Rule::Summands, {from, to});
    to = make(old_reduction->kind, {to, *variable});
  }
  plan_.by_z3(equal(old_reduction, to), {equal(old_reduction, start), equal(start, to)});
  return to;
}

}  // namespace passproof::search
