#include "properties/search/indices.h"

#include <algorithm>

namespace passproof::search {
namespace {

using enum Kind;

constexpr size_t kMostProductFacts = 48;

bool is_size(Term term) { return term->variables.empty() && (term->roles & ~kSize) == 0; }

}  // namespace

bool Indices::handles(Term term) const {
  if (leaves_real_comparisons_ && term->is(AtMost) && term->args[0]->sort == kReal) return false;
  return (term->sort == kInt || term->sort == kBool) && !term->is(Apply) && !term->is_reduction() &&
         !term->is(Witness);
}

Term Indices::simplified(Term term) {
  const Result result = visit(term);
  if (result.term == term) return term;
  TermList premises = result.premises;
  std::ranges::copy(product_facts({term}), std::back_inserter(premises));
  TermList hidden;
  for (const Term part : subterms({term, result.term})) {
    const bool compares = part->is(AtMost) || part->is(Equal);
    for (const Term arg : compares && part->args[0]->sort == kReal ? part->args : TermList())
      hidden.push_back(arg);
  }
  plan_.by_z3(equal(term, result.term), premises, hidden);
  return result.term;
}

const Indices::Result& Indices::visit(Term term) {
  if (const auto known = results_.find(term); known != results_.end()) return known->second;
  if (term->is(Literal) || term->is(Variable)) return results_[term] = {term};
  if (!handles(term)) {
    const Term normal = normal_(term);
    return results_[term] = {normal, {equal(term, normal)}};
  }
  TermList args;
  TermList premises;
  for (const Term arg : term->args) {
    const Result& part = visit(arg);
    args.push_back(part.term);
    std::ranges::copy_if(part.premises, std::back_inserter(premises),
                         [&](Term premise) { return std::ranges::count(premises, premise) == 0; });
  }
  if (term->is(Quotient) || term->is(Remainder))
    return results_[term] = division(term, args, std::move(premises));
  Term simple = simplify(term->kind, std::move(args), term->tag);
  if (term->is(Add)) simple = rejoined(simple, premises);
  return results_[term] = {simple, std::move(premises)};
}

Term Indices::simplify(Kind kind, TermList args, int64_t tag) {
  const Term a = args.front();
  const Term b = args.back();
  if (kind == Add || kind == Mul) return canonical(make(kind, std::move(args)));
  if (kind == And) return conjunction(args);
  if (kind == Not) return negation(a);
  if (kind == Choose) return a->is(Not) ? choose(a->args[0], b, args[1]) : choose(a, args[1], b);
  if (kind == Wrap) {
    const Term wrapped = make(Wrap, {a}, tag);
    const Bounds of_type = intervals_.bounds(wrapped);
    const bool fits =
        intervals_.bounds(a).least >= of_type.least && intervals_.bounds(a).most <= of_type.most;
    return fits ? a : wrapped;
  }
  if (a->sort != kInt) return kind == Equal ? equal(std::min(a, b), std::max(a, b)) : make(kind, {a, b});
  const Term difference = canonical(b - a);
  if (kind == AtMost) return condition_on(difference);
  const Term reversed = canonical(a - b);
  if (kind == Equal) {
    if (is_negative(difference) || is_negative(reversed)) return plan_.terms.truth(false);
    return equal(number_like(a, 0), std::min(difference, reversed));
  }
  if (is_non_negative(difference)) return kind == Max ? b : a;
  if (is_non_negative(reversed)) return kind == Max ? a : b;
  return make(kind, {std::min(a, b), std::max(a, b)});
}

/// A polynomial in the sizes alone that the index never exceeds. Null if there is none.
Term Indices::ceiling_of(Term term) {
  if (is_size(term)) return term;
  if (term->is(Variable)) return canonical(visit(term->args[0]).term - 1);
  if (term->is(Min) && (is_size(term->args[0]) || is_size(term->args[1])))
    return term->args[is_size(term->args[0]) ? 0 : 1];
  if ((term->is(Quotient) || term->is(Remainder)) && is_size(term->args[1])) {
    if (term->is(Remainder)) return canonical(term->args[1] - 1);
    const Term dividend = ceiling_of(term->args[0]);
    return dividend ? divide(dividend, term->args[1]).quotient : Term();
  }
  if (!term->is(Add) && !term->is(Mul)) {
    const long double most = intervals_.bounds(term).most;
    return std::abs(most) < 0x1p62L ? plan_.terms.index(static_cast<Wide>(most)) : Term();
  }
  Term ceiling = plan_.terms.index(0);
  for (const auto& [factors, weight] : polynomial_of(term)) {
    Term part = plan_.terms.number(kInt, weight);
    const bool falls = weight < 0 && !std::ranges::all_of(factors, is_size);
    for (const Term factor : factors) {
      if ((falls || factors.size() > 1) && intervals_.bounds(factor).least < 0) return {};
      const Term bound = falls ? plan_.terms.index(0) : ceiling_of(factor);
      if (!bound) return {};
      part = part * bound;
    }
    ceiling = ceiling + part;
  }
  return canonical(ceiling);
}

bool Indices::is_negative(Term term) {
  const Bounds bounds = intervals_.bounds(term);
  if (bounds.most < 0 || bounds.least >= 0) return bounds.most < 0;
  const Term ceiling = ceiling_of(term);
  if (!ceiling || intervals_.bounds(ceiling).most < 0) return static_cast<bool>(ceiling);
  // A length after a stride is within one of the exact quotient.
  for (const auto& [factors, weight] : polynomial_of(ceiling)) {
    if (factors.size() != 1 || !factors[0]->is(Quotient) || !factors[0]->args[1]->value ||
        *factors[0]->args[1]->value < 2)
      continue;
    const Term divisor = factors[0]->args[1];
    const Term times = plan_.terms.number(kInt, weight);
    const Term extreme = weight > 0 ? factors[0]->args[0] : factors[0]->args[0] - divisor + 1;
    return is_negative(canonical((ceiling - times * factors[0]) * divisor + times * extreme));
  }
  return false;
}

bool Indices::is_non_negative(Term term) {
  return intervals_.bounds(term).least >= 0 || is_negative(canonical(term * -1 - 1));
}

/// That it is not negative.
Term Indices::condition_on(Term difference) {
  if (is_negative(difference)) return plan_.terms.truth(false);
  return is_non_negative(difference) ? plan_.terms.truth(true) : non_negative(difference);
}

Term Indices::negation(Term condition) {
  const bool bounds_an_index = condition->is(AtMost) && condition->args[0]->sort == kInt;
  return bounds_an_index ? condition_on(canonical(condition->args[1] * -1 - 1)) : opposite(condition);
}

Term Indices::conjunction(const TermList& conditions) {
  const auto is_stronger = [&](Term a, Term b) {
    const auto is_bound = [](Term term) { return term->is(AtMost) && term->args[0]->sort == kInt; };
    return a == b ||
           (is_bound(a) && is_bound(b) && intervals_.bounds(canonical(b->args[1] - a->args[1])).least >= 0);
  };
  TermList kept;
  for (const Term condition : conditions) {
    for (const Term next : parts_of(condition, And)) {
      const Term denied = negation(next);
      if (std::ranges::any_of(kept, [&](Term old) { return is_stronger(old, denied); }))
        return plan_.terms.truth(false);
      if (std::ranges::any_of(kept, [&](Term old) { return is_stronger(old, next); })) continue;
      std::erase_if(kept, [&](Term old) { return is_stronger(next, old); });
      kept.push_back(next);
    }
  }
  std::sort(kept.begin(), kept.end());
  return make(And, std::move(kept));
}

TermList Indices::product_facts(const TermList& terms) {
  TermList facts;
  std::set<Monomial> seen;
  std::set<Term> quotients;
  std::function<void(Term)> visit_products;
  const auto add_fact = [&](Term a, Term b) {
    if (a->value || b->value || facts.size() >= kMostProductFacts) return;
    const Term is_natural = both(non_negative(a), non_negative(b));
    facts.push_back(plan_.by_z3(implies(is_natural, non_negative(a * b)), {}, {a, b}));
    visit_products(a * b);
  };
  visit_products = [&](Term term) {
    for (const auto& [factors, weight] : polynomial_of(term)) {
      const bool is_plain =
          std::ranges::all_of(factors, [](Term factor) { return (factor->roles & ~kSize) == 0; });
      for (size_t i = 0;
           is_plain && factors.size() > 1 && i < factors.size() && (i > 0 || seen.insert(factors).second);
           ++i) {
        Monomial others = factors;
        others.erase(others.begin() + static_cast<int64_t>(i));
        const Term rest = term_of(others, 1, kInt, plan_.terms);
        add_fact(intervals_.bounds(factors[i]).least > 0 ? factors[i] - 1 : factors[i], rest);
        if (const Term ceiling = is_size(factors[i]) ? Term() : ceiling_of(factors[i]))
          add_fact(ceiling - factors[i], rest);
      }
    }
  };
  for (const Term part : subterms(terms)) {
    if (part->sort != kInt) continue;
    const Term simple = results_.contains(part) ? results_.at(part).term : part;
    if (part->is(Mul)) visit_products(simple);
    for (const Term factor : subterms({simple})) {
      if (!factor->is(Quotient) || factor->args[1]->value || !quotients.insert(factor).second) continue;
      if (const Term ceiling = ceiling_of(factor); ceiling && ceiling != factor)
        add_fact(factor - ceiling - 1, factor->args[1]);
      visit_products(factor->args[0]);
    }
  }
  return facts;
}

}  // namespace passproof::search
