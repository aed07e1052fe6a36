#include "properties/kernel/terms/polynomial.h"

#include <algorithm>

namespace passproof::kernel {
namespace {

constexpr size_t kMostProducts = 8192;
constexpr size_t kHighestDegree = 64;

void add_monomial(Polynomial& total, const Monomial& factors, const Rational& coefficient) {
  const auto entry = total.try_emplace(factors, 0).first;
  entry->second += coefficient;
  if (entry->second == 0) total.erase(entry);
}

}  // namespace

void accumulate(Polynomial& total, const Polynomial& other, const Rational& factor) {
  for (const auto& [factors, coefficient] : other) add_monomial(total, factors, coefficient * factor);
}

Polynomial product(const Polynomial& a, const Polynomial& b) {
  demand(a.size() * b.size() <= kMostProducts, "the formulas are too large to multiply out");
  Polynomial total;
  for (const auto& [left, left_coefficient] : a) {
    for (const auto& [right, right_coefficient] : b) {
      Monomial factors;
      std::ranges::merge(left, right, std::back_inserter(factors));
      demand(factors.size() <= kHighestDegree, "a power is too high to multiply out");
      add_monomial(total, factors, left_coefficient * right_coefficient);
    }
  }
  return total;
}

Polynomial polynomial_of(Term term) {
  if (term->value) return *term->value == 0 ? Polynomial() : Polynomial{{{}, *term->value}};
  if (!term->is(Kind::Add) && !term->is(Kind::Mul)) return {{{term}, 1}};
  Polynomial total = polynomial_of(term->args[0]);
  for (const Term arg : std::span(term->args).subspan(1)) {
    if (term->is(Kind::Add)) accumulate(total, polynomial_of(arg));
    if (term->is(Kind::Mul)) total = product(total, polynomial_of(arg));
  }
  return total;
}

Term term_of(const Monomial& factors, const Rational& coefficient, Sort sort, Terms& terms) {
  if (coefficient == 1 && factors.size() == 1) return factors[0];
  TermList args{terms.number(sort, coefficient)};
  args.insert(args.end(), factors.begin(), factors.end());
  return terms.make(Kind::Mul, std::move(args));
}

Term term_of(const Polynomial& polynomial, Sort sort, Terms& terms) {
  TermList args;
  for (const auto& [factors, coefficient] : polynomial)
    args.push_back(term_of(factors, coefficient, sort, terms));
  return args.empty() ? terms.number(sort, 0) : terms.make(Kind::Add, std::move(args));
}

}  // namespace passproof::kernel
