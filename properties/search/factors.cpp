#include "properties/search/factors.h"

#include <algorithm>

namespace passproof::search {

Rational scale_of(const std::vector<Polynomial>& polynomials) {
  Rational largest = 0;
  for (const Polynomial& polynomial : polynomials) {
    for (const auto& [factors, coefficient] : polynomial) {
      if (!factors.empty()) largest = std::max<Rational>(largest, abs(coefficient));
    }
  }
  return largest == 0 ? Rational(1) : largest;
}

TermList factorized(const Polynomial& polynomial, Terms& terms) {
  Monomial common = polynomial.begin()->first;
  Rational total = 0;
  for (const auto& [factors, coefficient] : polynomial) {
    Monomial shared;
    std::ranges::set_intersection(common, factors, std::back_inserter(shared));
    common = std::move(shared);
    total += coefficient;
  }
  const Rational scale = polynomial.size() == 1 ? total : scale_of({polynomial}) * (total < 0 ? -1 : 1);
  Polynomial rest;
  for (const auto& [factors, coefficient] : polynomial) {
    Monomial own;
    std::ranges::set_difference(factors, common, std::back_inserter(own));
    rest[own] = coefficient / scale;
  }
  common.insert(common.end(), {terms.number(kReal, scale), term_of(rest, kReal, terms)});
  std::erase_if(common, [](Term factor) { return factor->is_literal(1); });
  return common;
}

}  // namespace passproof::search
