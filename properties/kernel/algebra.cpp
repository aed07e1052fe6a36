#include "properties/kernel/algebra.h"

#include <algorithm>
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

}  // namespace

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
