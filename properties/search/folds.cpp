#include "properties/search/folds.h"

#include <algorithm>

namespace passproof::search {
namespace {

using enum Kind;

constexpr size_t kMostPieces = 512;

/// A stored constant at some position, and what it has to be there.
struct Solution {
  Term stored;
  Term value;
};

/// By a factor of each monomial.
Polynomial divided(const Polynomial& polynomial, Term factor) {
  Polynomial result;
  for (auto [factors, coefficient] :
       std::vector<std::pair<Monomial, Rational>>(polynomial.begin(), polynomial.end())) {
    factors.erase(std::ranges::find(factors, factor));
    result[factors] = coefficient;
  }
  return result;
}

/// If the difference is 0 for just one value of a stored constant, which is the only one in it.
std::optional<Solution> solution_of(Term difference) {
  Polynomial rest = polynomial_of(difference);
  const auto is_open = [](Term factor) { return (factor->roles & kStored) != 0; };
  const auto has_open = [&](const auto& entry) { return std::ranges::any_of(entry.first, is_open); };
  Term unknown;
  Polynomial cofactor;
  for (const auto& [factors, coefficient] : rest) {
    for (const Term factor : factors) {
      if (!is_open(factor)) continue;
      Monomial others = factors;
      others.erase(std::ranges::find(others, factor));
      if ((unknown && unknown != factor) || std::ranges::any_of(others, is_open)) return std::nullopt;
      unknown = factor;
      cofactor[others] = -coefficient;
    }
  }
  std::erase_if(rest, has_open);
  if (!unknown || rest.empty()) return std::nullopt;
  // A weight on both sides cancels, although some of its elements may be 0.
  for (const Term factor : cofactor.size() == 1 ? Monomial(cofactor.begin()->first) : Monomial()) {
    const auto has_it = [&](const auto& entry) { return std::ranges::count(entry.first, factor) > 0; };
    if (!std::ranges::all_of(rest, has_it)) continue;
    rest = divided(rest, factor);
    cofactor = divided(cofactor, factor);
  }
  Terms& terms = *unknown->pool;
  const Term value = term_of(rest, kReal, terms) * inverse(term_of(cofactor, kReal, terms));
  if (unknown->is_a(kStored)) return Solution{unknown, value};
  if (unknown->is(Inverse) && unknown->args[0]->is_a(kStored))
    return Solution{unknown->args[0], inverse(value)};
  return std::nullopt;
}

/// Adds to `inverse_map` what the variables of an index are, if the index is `place`.
void invert(Term index, Term place, Renaming& inverse_map) {
  const auto add = [&](Term variable, Term part) {
    const auto [entry, is_new] = inverse_map.try_emplace(variable, part);
    if (!is_new && index != variable) entry->second = entry->second + part;
  };
  const Term whole = index->is(Remainder) ? index->args[0] : index;
  if (whole->is(Variable)) return add(whole, place);
  if (whole->is(Quotient) && whole->args[0]->is(Variable)) return add(whole->args[0], place * whole->args[1]);
  // The variables are the digits of a number, the heaviest first.
  std::vector<std::pair<Rational, Term>> digits;
  for (const auto& [factors, weight] : polynomial_of(index)) {
    if (factors.empty()) place = place - place->pool->number(kInt, weight);
    if (factors.size() == 1 && factors[0]->is(Variable)) digits.emplace_back(weight, factors[0]);
  }
  std::ranges::sort(digits, std::greater());
  for (const auto& [weight, variable] : digits) {
    const Term unit = place->pool->number(kInt, abs(weight));
    inverse_map.try_emplace(variable, quotient(weight < 0 ? place * -1 : place, unit));
    place = remainder(place, unit);
  }
}

class FoldFinder {
 public:
  FoldFinder(Lemma& lemma, const Equations& equations) : lemma_(lemma), equations_(equations) {}

  std::string run() && {
    TermList open;
    for (const Term stored : lemma_.stored()) {
      const Term everywhere = at_fresh_variables(stored);
      const bool is_kept = old_tables_.contains(lemma_.lowering().bits_of(everywhere)->tag);
      if (is_kept) keep(everywhere);
      if (!is_kept) open.push_back(everywhere);
    }
    while (!open.empty()) {
      const std::map<int64_t, std::vector<Solution>> found = solutions();
      const size_t solved = std::erase_if(open, [&](Term stored) {
        if (found.contains(stored->tag)) declare(stored, found.at(stored->tag));
        return found.contains(stored->tag);
      });
      if (solved > 0 || declare_roots(open)) continue;
      // Of two constants in one product, the rounder is less likely to have been folded.
      const auto roundest = std::ranges::min_element(open, {}, [](Term stored) {
        const Rational first(stored->symbol().table.real(0));
        return std::pair(stored->args.size(), mpz_popcount(first.get_num_mpz_t()));
      });
      keep(*roundest);
      open.erase(roundest);
    }
    return std::move(refusal_);
  }

 private:
  Term at_fresh_variables(Term stored) {
    TermList position;
    for (const int64_t extent : stored->symbol().table.shape())
      position.push_back(terms_.variable(terms_.index(extent)));
    return terms_.make(Apply, std::move(position), stored->tag);
  }

  void keep(Term stored) { lemma_.take({Rule::Fold, {stored, lemma_.lowering().bits_of(stored)}}); }

  /// By constant, the shortest first.
  std::map<int64_t, std::vector<Solution>> solutions(const Renaming& given = {}) {
    Plan unused(lemma_);
    Normalizer normalizer(unused, {.keeps_scalars = true});
    std::map<int64_t, std::vector<Solution>> found;
    for (const auto& [old_side, new_side] : equations_) {
      const Term difference = given.empty() ? new_side - old_side : written_out(new_side, given) - old_side;
      if (const std::optional<Solution> solution = solution_of(normalizer.normal(difference)))
        found[solution->stored->tag].push_back({solution->stored, normalizer.normal(solution->value)});
    }
    for (auto& entry : found)
      std::ranges::stable_sort(entry.second, {},
                               [](const Solution& solution) { return parts_of(solution.value, Add).size(); });
    return found;
  }

  /// A factor may be shared out between two operands, as attention's scale is between queries and keys.
  bool declare_roots(TermList& open) {
    for (const Term first : TermList(open)) {
      const auto twin = std::ranges::find_if(open, [&](Term other) {
        return other != first && other->args.empty() && other->symbol().table == first->symbol().table;
      });
      if (twin == open.end() || !first->args.empty()) continue;
      const Term second = *twin;
      const auto found = solutions({{second, terms_.number(kReal, 1)}});
      if (!found.contains(first->tag) || (found.at(first->tag)[0].value->roles & kStored) != 0) continue;
      const Term root = lemma_.lowering().function(prim::Sqrt, DType::F64, {found.at(first->tag)[0].value});
      try {
        lemma_.take({Rule::Fold, {first, root}});
        std::erase(open, first);
        lemma_.take({Rule::Fold, {second, root}});
        std::erase(open, second);
        return true;
      } catch (const Rejected&) {
        return std::ranges::count(open, first) == 0;
      }
    }
    return false;
  }

  /// A number that only AFTER has cannot be named in a fold, but it can be written out.
  /// Each of the `lookups` is replaced too.
  Term written_out(Term term, const Renaming& lookups) {
    if (lookups.contains(term)) return lookups.at(term);
    if (term->is_a(kTable) && !old_tables_.contains(term->tag) && table_element(term))
      return table_element(term);
    if (term->args.empty() || term->is(Variable)) return term;
    TermList args = term->args;
    for (Term& arg : args) arg = written_out(arg, lookups);
    return make(term->kind, std::move(args), term->tag);
  }

  void declare(Term stored, const std::vector<Solution>& solutions) {
    Plan unused(lemma_);
    Normalizer normalizer(unused, {.keeps_scalars = true});
    std::vector<std::pair<Term, Term>> pieces;
    for (auto [read, value] : solutions) {
      // An index that comes from the data, as in an embedding, may be any position.
      Renaming lookups;
      for (size_t axis = 0; axis < read->args.size(); ++axis) {
        if ((read->args[axis]->roles & kValue) != 0)
          lookups[read->args[axis]] = terms_.variable(stored->args[axis]->args[0]);
      }
      if (!lookups.empty())
        std::tie(read, value) = std::pair(written_out(read, lookups), written_out(value, lookups));
      Renaming inverse_map;
      for (size_t axis = 0; axis < read->args.size(); ++axis)
        invert(read->args[axis], stored->args[axis], inverse_map);
      for (const TermList& free : {read->variables, value->variables}) {
        for (const Term variable : free) inverse_map.try_emplace(variable, terms_.index(0));
      }
      Term applies = terms_.truth(true);
      for (size_t axis = 0; axis < read->args.size(); ++axis)
        applies = both(applies, equal(substitute(read->args[axis], inverse_map), stored->args[axis]));
      for (const Term variable : read->variables) {
        if (variable->args[0]->value)
          applies = both(applies, within(inverse_map.at(variable), variable->args[0]));
      }
      applies = normalizer.normal(applies);
      if (std::ranges::count(pieces, applies, &std::pair<Term, Term>::first) > 0 ||
          pieces.size() >= kMostPieces)
        continue;
      pieces.emplace_back(applies, normalizer.normal(written_out(substitute(value, inverse_map), {})));
    }
    Term expression = lemma_.lowering().bits_of(stored);
    for (auto piece = pieces.rbegin(); piece != pieces.rend(); ++piece)
      expression = choose(piece->first, piece->second, expression);
    try {
      lemma_.take({Rule::Fold, {stored, expression}});
    } catch (const Rejected& error) {
      if (refusal_.empty())
        refusal_ =
            fmt::format("'{}' is no fold of BEFORE's constants: {}", stored->symbol().meaning, error.what());
      keep(stored);
    }
  }

  Lemma& lemma_;
  Terms& terms_ = lemma_.terms();
  const Equations& equations_;
  const std::set<int64_t> old_tables_ = tables_in(lemma_.old_element());
  std::string refusal_;
};

}  // namespace

std::string declare_folds(Lemma& lemma, const Equations& equations) {
  return lemma.stored().empty() ? "" : FoldFinder(lemma, equations).run();
}

}  // namespace passproof::search
