#include "properties/search/normal_form.h"

#include <algorithm>

namespace passproof::search {
namespace {

using enum Kind;

constexpr size_t kMostMonomials = 1024;
constexpr int kDeepestNesting = 2000;

}  // namespace

Term Normalizer::normal(Term term) {
  if (term->is(Literal) || term->is(Variable)) return term;
  if (const auto known = normal_forms_.find(term); known != normal_forms_.end()) return known->second;
  // Two laws that undo each other would otherwise overflow the stack.
  demand(++nesting_ <= kDeepestNesting, "the formulas are too deep");
  const Term result = find_normal(term);
  --nesting_;
  normal_forms_.emplace(result, result);
  return normal_forms_[term] = result;
}

Term Normalizer::via(Term term, Term middle) {
  const Term result = normal(middle);
  plan_.by_z3(equal(term, result), {equal(term, middle), equal(middle, result)});
  return result;
}

Term Normalizer::find_normal(Term term) {
  if (indices_.handles(term)) return indices_.simplified(term);
  if (term->is(Add) || term->is(Mul)) return normal_sum_of_products(term);
  if (term->is_reduction()) return normal_reduction(term);
  if (term->is(Witness)) return term;
  TermList args;
  TermList premises;
  for (const Term arg : term->args) {
    args.push_back(normal(arg));
    premises.push_back(equation(arg));
  }
  if (args != term->args) {
    const Term rebuilt = plan_.terms.make(term->kind, std::move(args), term->tag);
    plan_.by_z3(equal(term, rebuilt), premises);
    return via(term, rebuilt);
  }
  const Term simple = simplified_atom(term);
  return simple == term ? term : via(term, simple);
}

const Polynomial& Normalizer::expand(Term term, Expansion& expansion) {
  if (const auto known = expansion.known.find(term); known != expansion.known.end()) return known->second;
  Polynomial total;
  if (term->is(Add) || term->is(Mul)) {
    total = expand(term->args[0], expansion);
    for (const Term arg : std::span(term->args).subspan(1)) {
      if (term->is(Add)) accumulate(total, expand(arg, expansion));
      if (term->is(Mul)) total = product(total, expand(arg, expansion));
    }
    demand(total.size() <= kMostMonomials, "the formulas are too large to multiply out");
  } else {
    total = polynomial_of(normal(term));
    // Z3 reads a constant number for itself.
    if (!table_element(term)) expansion.premises.push_back(equation(term));
    for (const auto& entry : total) std::ranges::copy(entry.first, std::back_inserter(expansion.atoms));
  }
  return expansion.known[term] = std::move(total);
}

Term Normalizer::normal_sum_of_products(Term term) {
  Expansion expansion;
  const Polynomial& polynomial = expand(term, expansion);
  // Two factors of a monomial may combine. They are put side by side, for congruence to replace them.
  TermList regrouped;
  TermList combined;
  TermList laws;
  for (const auto& [factors, coefficient] : polynomial) {
    Monomial rest = factors;
    Term pair = number_like(term, 1);
    Term merged = pair;
    for (size_t i = 0; i < factors.size() && pair == merged; ++i) {
      for (size_t j = 0; j < factors.size() && pair == merged; ++j) {
        const Term simple = i != j ? simplified_pair(factors[i], factors[j]) : Term();
        if (!simple) continue;
        std::tie(pair, merged) = std::pair(factors[i] * factors[j], simple);
        laws.push_back(equal(pair, merged));
        rest.erase(rest.begin() + static_cast<int64_t>(std::max(i, j)));
        rest.erase(rest.begin() + static_cast<int64_t>(std::min(i, j)));
      }
    }
    const Term others = term_of(rest, coefficient, kReal, plan_.terms);
    regrouped.push_back(pair * others);
    combined.push_back(merged * others);
  }
  const Term expanded = regrouped.empty() ? number_like(term, 0) : make(Add, regrouped);
  plan_.by_z3(equal(term, expanded), expansion.premises, expansion.atoms);
  if (laws.empty()) {
    equations_of_parts_[term] = std::move(expansion.premises);
    return expanded;
  }
  laws.insert(laws.begin(), equal(term, expanded));
  const Term middle = make(Add, combined);
  plan_.by_z3(equal(term, middle), laws);
  return via(term, middle);
}

TermList Normalizer::equations_of_parts(Term term) {
  const Term whole = equation(term);
  return equations_of_parts_.contains(term) ? equations_of_parts_.at(term) : TermList{whole};
}

Term Normalizer::by_ring(Term a, Term b, TermList premises) {
  TermList atoms;
  for (const Term side : {a, b}) {
    for (const auto& entry : polynomial_of(side)) std::ranges::copy(entry.first, std::back_inserter(atoms));
  }
  return plan_.by_z3(equal(a, b), std::move(premises), atoms);
}

}  // namespace passproof::search
