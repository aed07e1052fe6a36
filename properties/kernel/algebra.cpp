#include "properties/kernel/algebra.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "properties/kernel/terms/polynomial.h"

namespace passproof::kernel {
namespace {

/// Each term is replaced by an equal one. Without `ranges`, only definitions are put in.
class NormalForm {
 public:
  NormalForm(Renaming definitions, Ranges* ranges) : definitions_(std::move(definitions)), ranges_(ranges) {}

  Term operator()(Term term) {
    if (const auto known = done_.find(term); known != done_.end()) return known->second;
    if (const auto defined = definitions_.extract(term)) return done_[term] = (*this)(defined.mapped());
    if (const Term number = table_element(term)) return number;
    if (term->args.empty() || term->is(Kind::Variable) || term->is(Kind::Witness) || term->is_reduction())
      return term;
    TermList args = term->args;
    for (Term& arg : args) arg = (*this)(arg);
    const Term rebuilt = args == term->args ? term : make(term->kind, std::move(args), term->tag);
    return done_[term] = ranges_ != nullptr && rebuilt->kind == term->kind ? normal(rebuilt) : rebuilt;
  }

 private:
  static Term expanded(Term term) { return term_of(polynomial_of(term), term->sort, *term->pool); }

  Term at_least_zero(Term difference) {
    const Term sum = expanded(difference);
    if (sum->sort == kInt && ranges_->bounds(sum).most < 0) return sum->pool->truth(false);
    return ranges_->sign(sum).non_negative ? sum->pool->truth(true) : non_negative(sum);
  }

  /// 1 where each conjunct holds, and 0 elsewhere.
  static Term indicator(Term condition, Term like) {
    TermList factors = parts_of(condition, Kind::And);
    for (Term& factor : factors) factor = choose(factor, number_like(like, 1), number_like(like, 0));
    return make(Kind::Mul, std::move(factors));
  }

  /// Of a term whose arguments are normal.
  Term normal(Term term) {
    using enum Kind;
    const TermList& args = term->args;
    if (term->is(Add) || term->is(Mul)) return expanded(term);
    if (term->is(AtMost)) return at_least_zero(args[1] - args[0]);
    if (term->is(Not) && args[0]->is(AtMost) && args[0]->args[0]->sort == kInt)
      return at_least_zero(args[0]->args[0] - args[0]->args[1] - 1);
    if (term->is(Equal) && is_number(args[0]->sort)) {
      const Term difference = expanded(args[0] - args[1]);
      return equal(number_like(difference, 0), std::min(difference, expanded(difference * -1)));
    }
    if (term->is(Choose) && term->sort == kReal) {
      const Term otherwise =
          args[2]->is_literal(0) ? args[2] : indicator((*this)(opposite(args[0])), term) * args[2];
      return expanded(indicator(args[0], term) * args[1] + otherwise);
    }
    if (!term->is(And) && !term->is(Max) && !term->is(Min)) return term;
    std::set<Term> sorted;
    for (const Term arg : args)
      std::ranges::copy(term->is(And) ? parts_of(arg, And) : TermList{arg},
                        std::inserter(sorted, sorted.end()));
    return sorted.size() == 1 ? *sorted.begin() : make(term->kind, {sorted.begin(), sorted.end()});
  }

  Renaming definitions_;
  Ranges* ranges_;
  Renaming done_;
};

/// A long double holds each integer below 2^64. Beyond that, a bound is given up.
Bounds outward(long double least, long double most) {
  constexpr long double kExact = 0x1p64L;
  return {least > -kExact ? std::min(least, kExact / 2) : -HUGE_VALL,
          most < kExact ? std::max(most, -kExact / 2) : HUGE_VALL};
}

Bounds times(Bounds a, Bounds b) {
  const auto by = [](long double x, long double y) { return x == 0 || y == 0 ? 0 : x * y; };
  return std::apply(outward, std::minmax({by(a.least, b.least), by(a.least, b.most), by(a.most, b.least),
                                          by(a.most, b.most)}));
}

Bounds between(Wide least, Wide most) {
  return {static_cast<long double>(least), static_cast<long double>(most)};
}

}  // namespace

Bounds Ranges::find_bounds(Term term) {
  using enum Kind;
  const auto of = [&](size_t i) { return bounds(term->args[i]); };
  Bounds total = term->is(Mul) ? Bounds{1, 1} : Bounds{0, 0};
  if (term->value)
    return mpz_size(term->value->get_num_mpz_t()) <= 1 ? between(whole(term), whole(term)) : Bounds();
  if (term->is(Variable)) return {0, std::max(of(0).most - 1, 0.0L)};
  if (term->is(Apply)) return between(term->symbol().least, term->symbol().most);
  if (term->is(Wrap))
    return between(lowest_integer(static_cast<DType>(term->tag)),
                   highest_integer(static_cast<DType>(term->tag)));
  if (term->is(Max)) return {std::max(of(0).least, of(1).least), std::max(of(0).most, of(1).most)};
  if (term->is(Min)) return {std::min(of(0).least, of(1).least), std::min(of(0).most, of(1).most)};
  if (term->is(Choose)) return {std::min(of(1).least, of(2).least), std::max(of(1).most, of(2).most)};
  if ((term->is(Quotient) || term->is(Remainder)) && (trusts_divisors_ || of(1).least > 0)) {
    const long double smallest = std::max(of(1).least, 1.0L);
    if (term->is(Remainder)) return {0, std::max(of(1).most - 1, 0.0L)};
    return {std::floor(of(0).least < 0 ? of(0).least / smallest
                                       : std::min(of(0).least, 0x1p32L) / std::max(of(1).most, 1.0L)),
            std::max(std::floor(of(0).most / smallest), 0.0L)};
  }
  if (!term->is(Add) && !term->is(Mul)) return {};
  for (size_t i = 0; i < term->args.size(); ++i)
    total = term->is(Mul) ? times(total, of(i)) : outward(total.least + of(i).least, total.most + of(i).most);
  return total;
}

Sign Ranges::find_sign(Term term) {
  using enum Kind;
  const auto of = [&](size_t i) { return sign(term->args[i]); };
  const auto all = [&](bool Sign::* member) {
    return std::ranges::all_of(term->args, [&](Term arg) { return sign(arg).*member; });
  };
  const auto has_positive = [&] {
    return std::ranges::any_of(term->args, [&](Term arg) { return sign(arg).is_positive(); });
  };
  if (term->value) return {*term->value >= 0, *term->value != 0};
  if (term->sort == kInt) return {bounds(term).least >= 0, bounds(term).least > 0 || bounds(term).most < 0};
  if (term->sort != kReal) return {};
  if (term->is_a(kTable)) return {term->symbol().least >= 0, term->symbol().has_no_zero};
  if (term->is_a(kStored) && folds_->contains(term->tag)) return sign(unfolded(term, *folds_));
  if (term->calls(prim::Exp) || term->calls(prim::Cosh)) return {true, true};
  if (term->calls(prim::Sqrt)) return {true, of(0).is_positive()};
  if (term->calls(prim::Pow)) return {of(0).is_positive(), of(0).is_positive()};
  if (term->is_a(kFunction) && term->symbol().from != DType::Unknown)
    return {of(0).non_negative,
            of(0).nonzero && (term->symbol().to == DType::F64 || term->args[0]->sort == kInt)};
  if (term->is(Inverse) || term->is(ToReal)) return of(0);
  if (term->is(Add)) return {all(&Sign::non_negative), all(&Sign::non_negative) && has_positive()};
  if (term->is(Mul))
    return {all(&Sign::non_negative) || (term->args.size() == 2 && term->args[0] == term->args[1]),
            all(&Sign::nonzero)};
  if (term->is(Max)) return {of(0).non_negative || of(1).non_negative, has_positive() || all(&Sign::nonzero)};
  if (term->is(Min)) return {all(&Sign::non_negative), all(&Sign::nonzero)};
  if (term->is(Choose)) return {of(1).non_negative && of(2).non_negative, of(1).nonzero && of(2).nonzero};
  if (term->is(Sum))
    return {of(0).non_negative, of(0).is_positive() && bounds(term->args[1]->args[0]).least > 0};
  return {};
}

bool Ranges::settles(Term statement) {
  const bool is_denied = statement->is(Kind::Not);
  const Term core = is_denied ? statement->args[0] : statement;
  if (core->is(Kind::And)) {
    return is_denied ? std::ranges::any_of(core->args, [&](Term arg) { return settles(opposite(arg)); })
                     : std::ranges::all_of(core->args, [&](Term arg) { return settles(arg); });
  }
  if (!core->is(Kind::AtMost) && !(core->is(Kind::Equal) && is_denied)) return statement->is_literal(1);
  const Term subject = core->args[is_denied ? 0 : 1];
  if (!core->args[is_denied ? 1 : 0]->is_literal(0)) return false;
  return core->is(Kind::Equal) ? sign(subject).nonzero
         : is_denied           ? sign(subject).is_positive()
                               : sign(subject).non_negative;
}

Renaming definitions_among(const TermList& premises) {
  Renaming definitions;
  for (const Term premise : premises) {
    if (premise->is(Kind::Equal) && !premise->args[0]->is(Kind::Literal))
      definitions.emplace(premise->args[0], premise->args[1]);
  }
  return definitions;
}

bool follows_by_algebra(Term statement, const TermList& premises, Ranges& ranges) try {
  return ranges.settles(statement) ||
         std::ranges::any_of(std::array<Ranges*, 2>{nullptr, &ranges}, [&](Ranges* used) {
           NormalForm normal(definitions_among(premises), used);
           const Term goal = normal(statement);
           return goal->is_literal(1) ||
                  std::ranges::any_of(premises, [&](Term premise) { return normal(premise) == goal; });
         });
} catch (const Rejected&) {
  return false;  // It is too large to multiply out.
}

}  // namespace passproof::kernel
