#include "properties/search/intervals.h"

#include <algorithm>
#include <cmath>

namespace passproof::search {
namespace {

using enum Kind;

constexpr long double kEndless = 1e300L;

Bounds times(Bounds a, Bounds b) {
  const auto [least, most] =
      std::minmax({a.least * b.least, a.least * b.most, a.most * b.least, a.most * b.most});
  return {std::max(least, -kEndless), std::min(most, kEndless)};
}

Bounds bounds_of_table(const Tensor& table) {
  Bounds found{kEndless, -kEndless};
  for (int64_t at = 0; at < table.size(); ++at) {
    const auto element = static_cast<long double>(table.integer(at));
    found = {std::min(found.least, element), std::max(found.most, element)};
  }
  return found;
}

Sign sign_of_table(const Tensor& table) {
  Sign sign{true, true};
  for (int64_t at = 0; at < table.size() && (sign.non_negative || sign.nonzero); ++at)
    sign = {sign.non_negative && table.real(at) >= 0, sign.nonzero && table.real(at) != 0};
  return sign;
}

}  // namespace

Bounds Intervals::bounds(Term term) {
  if (const auto known = bounds_.find(term); known != bounds_.end()) return known->second;
  return bounds_[term] = find_bounds(term);
}

Bounds Intervals::find_bounds(Term term) {
  const auto of = [&](size_t i) { return bounds(term->args[i]); };
  Bounds total = term->is(Mul) ? Bounds{1, 1} : Bounds{0, 0};
  switch (term->kind) {
    case Literal: {
      const bool is_short = mpz_size(term->value->get_num_mpz_t()) <= 1;
      const long double number = is_short ? static_cast<long double>(whole(term)) : term->value->get_d();
      return {number, number};
    }
    case Variable:
      return {0, std::max(of(0).most - 1, 0.0L)};
    case Apply:
      if (term->is_a(kTable)) return bounds_of_table(term->symbol().table);
      return {static_cast<long double>(term->symbol().least), static_cast<long double>(term->symbol().most)};
    case Add:
    case Mul:
      for (size_t i = 0; i < term->args.size(); ++i)
        total =
            term->is(Mul) ? times(total, of(i)) : Bounds{total.least + of(i).least, total.most + of(i).most};
      return total;
    case Quotient: {
      const long double smallest = std::max(of(1).least, 1.0L);
      return {std::min(std::floor(of(0).least / smallest), 0.0L),
              std::max(std::floor(of(0).most / smallest), 0.0L)};
    }
    case Remainder:
      return {0, std::max(of(1).most - 1, 0.0L)};
    case Wrap:
      return {static_cast<long double>(lowest_integer(static_cast<DType>(term->tag))),
              static_cast<long double>(highest_integer(static_cast<DType>(term->tag)))};
    case Max:
      return {std::max(of(0).least, of(1).least), std::max(of(0).most, of(1).most)};
    case Min:
      return {std::min(of(0).least, of(1).least), std::min(of(0).most, of(1).most)};
    case Choose:
      return {std::min(of(1).least, of(2).least), std::max(of(1).most, of(2).most)};
    default:
      return {-kEndless, kEndless};
  }
}

Sign Intervals::sign(Term term) {
  if (const auto known = signs_.find(term); known != signs_.end()) return known->second;
  return signs_[term] = find_sign(term);
}

Sign Intervals::find_sign(Term term) {
  const auto of = [&](size_t i) { return sign(term->args[i]); };
  const auto all = [&](bool Sign::* member) {
    return std::ranges::all_of(term->args, [&](Term arg) { return sign(arg).*member; });
  };
  if (term->value) return {*term->value >= 0, *term->value != 0};
  if (term->is_a(kTable)) return sign_of_table(term->symbol().table);
  if (term->is_a(kStored) && plan_.lemma.folds().contains(term->tag))
    return sign(plan_.add(Rule::Unfold, {term})->args[1]);
  if (term->calls("Exp") || term->calls("Cosh")) return {true, true};
  if (term->calls("Sqrt")) return {true, of(0).is_positive()};
  if (term->calls("Pow")) return {of(0).is_positive(), of(0).is_positive()};
  if (term->is_a(kFunction) && is_float(term->symbol().from))
    return {of(0).non_negative, term->symbol().to == DType::F64 && of(0).nonzero};
  if (term->is(ToReal) || (term->is_a(kFunction) && is_integer(term->symbol().from)))
    return {bounds(term->args[0]).least >= 0, bounds(term->args[0]).least > 0};
  switch (term->kind) {
    case Add: {
      const bool has_positive = std::ranges::any_of(term->args, [&](Term arg) { return sign(arg).nonzero; });
      return {all(&Sign::non_negative), all(&Sign::non_negative) && has_positive};
    }
    case Mul:
      return {all(&Sign::non_negative) || (term->args.size() == 2 && term->args[0] == term->args[1]),
              all(&Sign::nonzero)};
    case Inverse:
      return of(0);
    case Max:
      return {of(0).non_negative || of(1).non_negative,
              of(0).is_positive() || of(1).is_positive() || all(&Sign::nonzero)};
    case Min:
      return {all(&Sign::non_negative), all(&Sign::nonzero)};
    case Choose:
      return {of(1).non_negative && of(2).non_negative, of(1).nonzero && of(2).nonzero};
    case Sum:
      return {of(0).non_negative, of(0).is_positive() && bounds(term->args[1]->args[0]).least > 0};
    default:
      return {};
  }
}

Term Intervals::fact(Term term) {
  if (const auto known = facts_.find(term); known != facts_.end()) return known->second;
  const Sign found = sign(term);
  const Term statement = found.is_positive()  ? positive(term)
                         : found.non_negative ? non_negative(term)
                         : found.nonzero      ? nonzero(term)
                                              : plan_.terms.truth(true);
  if (statement->is(Literal)) return statement;
  TermList premises;
  TermList hidden;
  const auto add_part = [&](Term part) {
    premises.push_back(fact(part));
    hidden.push_back(part);
  };
  if (term->is(Sum)) {
    const Term summand = term->args[0];
    const Term first = plan_.terms.index(0);
    by_sign(non_negative(summand), summand);
    premises.push_back(plan_.add(Rule::Dominates, {term, first}));
    if (found.nonzero) premises.push_back(plan_.add(Rule::Instance, {fact(summand), term->args[1], first}));
    hidden.push_back(substitute(summand, {{term->args[1], first}}));
  } else if (term->is_a(kStored)) {
    premises.push_back(plan_.add(Rule::Unfold, {term}));
    add_part(premises[0]->args[1]);
  } else {
    for (const Term arg : term->args) {
      if (arg->sort == kReal) add_part(arg);
      if (arg->sort == kBool || term->is_a(kTable)) hidden.push_back(arg);
    }
  }
  return facts_[term] = plan_.by_z3(statement, premises, hidden);
}

}  // namespace passproof::search
