#include "properties/search/alignment.h"

#include <algorithm>

namespace passproof::search {
namespace {

using enum Kind;

// Above the levels of the normal form.
constexpr int kFirstLevel = 64;

bool is_constant(Term term) { return (term->roles & (kValue | kSize | kInfinity)) == 0; }

class Aligner {
 public:
  Aligner(Normalizer& normalizer, Term new_element, bool scales_extremes)
      : normalizer_(normalizer), terms_(*new_element->pool), scales_extremes_(scales_extremes) {
    for (const Term part : subterms({new_element})) {
      for (const Term variable : part->is_a(kStored) ? part->variables : TermList()) {
        if (new_element->mentions(variable)) stored_variables_.insert(variable);
      }
    }
  }

  Equations equations;

  void align(Term a, Term b, int level) {
    if ((b->roles & kStored) == 0 || a->sort != b->sort) return;
    if (a->sort != kReal) return align_atoms(a, b, level);
    // A table that the data indexes is no coefficient.
    if (b->is_a(kStored) && !is_constant(b)) return equations.push_back({a, b});
    Groups old_groups = groups_of(a, level);
    if (normalizer_.laws().narrows_sums) merge_branches(old_groups, groups_of(b, level));
    for (const auto& [outline, new_group] : groups_of(b, level)) {
      const auto found = old_groups.find(outline);
      if (found == old_groups.end() && new_group.size() == 1)
        equations.emplace_back(number_like(a, 0), new_group.begin()->second);
      if (found == old_groups.end() || found->second.size() != new_group.size()) continue;
      auto partner = found->second.begin();
      for (const auto& [atoms, coefficient] : new_group) {
        align_monomials(partner->first, partner->second, atoms, coefficient, level + 1);
        ++partner;
      }
    }
  }

 private:
  /// The coefficient of each list of atoms, by their outline.
  using Groups = std::map<Term, std::map<TermList, Term>>;

  /// The one element of a tensor that a group reads, besides its guards; else null.
  static Term read_in(const std::map<TermList, Term>& group) {
    TermList atoms = group.begin()->first;
    std::erase_if(atoms, is_indicator);
    return group.size() == 1 && atoms.size() == 1 && atoms[0]->is_a(kValue) ? atoms[0] : Term();
  }

  /// The coefficient with which the wider sum reads what the narrower one does: that of the narrower where
  /// each variable that it lacks has the right value, and else 0. Null if the indices differ in another way.
  Term within_wider_sum(Term narrow_sum, Term narrow_read, Term coefficient, Term wide_sum, Term wide_read) {
    const auto is_bound_in = [](Term sum, Term term) { return term->is(Variable) && !sum->mentions(term); };
    Renaming renaming;
    Term is_tap = terms_.truth(true);
    for (size_t axis = 0; axis < wide_read->args.size(); ++axis) {
      const Term narrow = narrow_read->args[axis];
      const Term wide = wide_read->args[axis];
      if (is_bound_in(narrow_sum, narrow) && is_bound_in(wide_sum, wide) &&
          narrow->args[0] == wide->args[0]) {
        renaming[narrow] = wide;
      } else if (std::ranges::includes(narrow_sum->variables, narrow->variables)) {
        is_tap = both(is_tap, equal(wide, narrow));
      } else {
        return {};
      }
    }
    return normalizer_.normal(choose(is_tap, substitute(coefficient, renaming), number_like(coefficient, 0)));
  }

  /// Parallel branches may have become one Conv, whose kernel holds a smaller one, or the identity, at its
  /// centre.
  void merge_branches(Groups& old_groups, const Groups& new_groups) {
    for (const auto& [wide_sum, wide] : new_groups) {
      const Term wide_read = wide_sum->is(Sum) ? read_in(wide) : Term();
      for (const auto& [narrow_sum, narrow] : wide_read ? Groups(old_groups) : Groups()) {
        const Term narrow_read = new_groups.contains(narrow_sum) ? Term() : read_in(narrow);
        if (!narrow_read || narrow_read->tag != wide_read->tag) continue;
        const Term share =
            within_wider_sum(narrow_sum, narrow_read, narrow.begin()->second, wide_sum, wide_read);
        if (!share) continue;
        const auto [entry, is_new] = old_groups[wide_sum].try_emplace(wide.begin()->first, share);
        if (!is_new) entry->second = entry->second + share;
        old_groups.erase(narrow_sum);
      }
    }
  }

  void align_monomials(const TermList& old_atoms, Term old_coefficient, const TermList& new_atoms,
                       Term new_coefficient, int level) {
    bool is_scaled = false;
    for (size_t i = 0; i < old_atoms.size(); ++i) {
      const bool scales = scales_extremes_ && !is_scaled && (old_atoms[i]->is(Max) || old_atoms[i]->is(Min));
      align_atoms(old_atoms[i], new_atoms[i], level, scales ? old_coefficient : Term(), new_coefficient);
      is_scaled = is_scaled || scales;
    }
    if (!is_scaled) equations.emplace_back(old_coefficient, new_coefficient);
  }

  void align_atoms(Term a, Term b, int level, Term old_scale = {}, Term new_scale = {}) {
    if (a->kind != b->kind || a->args.size() != b->args.size() || a->is(Variable)) return;
    const TermList old_args = ordered_args(a, level);
    const TermList new_args = ordered_args(b, level);
    for (size_t i = 0; i < old_args.size(); ++i) {
      if (old_scale)
        align(normalizer_.normal(old_args[i] * old_scale), normalizer_.normal(new_args[i] * new_scale),
              level);
      if (!old_scale) align(old_args[i], new_args[i], level);
    }
  }

  TermList ordered_args(Term atom, int level) {
    TermList args = atom->args;
    const std::string& op = atom->is_a(kFunction) ? atom->symbol().meaning : "";
    if (atom->is(Max) || atom->is(Min) || atom->is(And) || op == prim::Add || op == prim::Mul)
      std::ranges::stable_sort(args, {}, [&](Term arg) { return outline_of(arg, level); });
    return args;
  }

  Term outline_of(Term term, int level) {
    if (term->sort != kReal) return outline_of_atom(term, level);
    TermList outlines;
    for (const auto& entry : groups_of(term, level)) {
      if (!entry.first->is_literal(1)) outlines.push_back(entry.first);
    }
    return outlines.empty() ? number_like(term, 0) : make(Add, std::move(outlines));
  }

  Term outline_of_atom(Term atom, int level) {
    if ((atom->roles & kValue) == 0 || atom->args.empty()) return atom;
    if (const auto known = outlines_.find({atom, level}); known != outlines_.end()) return known->second;
    TermList args = ordered_args(atom, level);
    for (Term& arg : args) arg = outline_of(arg, level);
    return outlines_[{atom, level}] = make(atom->kind, std::move(args), atom->tag);
  }

  const Groups& groups_of(Term polynomial, int level) {
    if (const auto known = groups_.find({polynomial, level}); known != groups_.end()) return known->second;
    Groups groups;
    for (const auto& [factors, coefficient] : polynomial_of(polynomial))
      add_monomial(factors, coefficient, level, groups);
    return groups_[{polynomial, level}] = std::move(groups);
  }

  void add_monomial(const Monomial& monomial, const Rational& number, int level, Groups& groups) {
    TermList variables;
    TermList factors;
    for (const Term factor : monomial) {
      const auto [bound, body] =
          factor->is(Sum) && !is_constant(factor) ? unnested(factor) : std::pair(TermList(), factor);
      Renaming fresh;
      for (const Term variable : bound)
        fresh[variable] = variables.emplace_back(terms_.variable(variable->args[0]));
      std::ranges::copy(parts_of(substitute(body, fresh), Mul), std::back_inserter(factors));
    }
    const auto [atoms, constants] = split(factors);
    const Term product = term_of(atoms, 1, kReal, terms_);
    TermList idle;
    std::ranges::copy_if(variables, std::back_inserter(idle),
                         [&](Term variable) { return !product->mentions(variable); });
    std::erase_if(variables, [&](Term variable) { return !product->mentions(variable); });
    const Term coefficient = reduction(Sum, idle, term_of(constants, number, kReal, terms_));

    Term best;
    TermList best_atoms;
    Term best_coefficient;
    for (const Renaming& numbering : Normalizer::numberings(variables, level)) {
      TermList renamed;
      for (const Term atom : atoms) renamed.push_back(normalizer_.normal(substitute(atom, numbering)));
      std::ranges::sort(renamed, {},
                        [&](Term atom) { return std::pair(outline_of_atom(atom, level + 1), atom); });
      TermList outlines;
      for (const Term atom : renamed) outlines.push_back(outline_of_atom(atom, level + 1));
      const Term outline =
          reduction(Sum, Normalizer::in_order(numbering), term_of(outlines, 1, kReal, terms_));
      if (!best || outline < best)
        std::tie(best, best_atoms, best_coefficient) =
            std::tuple(outline, renamed, substitute(coefficient, numbering));
    }
    const auto [entry, is_new] = groups[best].try_emplace(best_atoms, best_coefficient);
    if (!is_new) entry->second = entry->second + best_coefficient;
  }

  /// A condition is part of the coefficient if it only chooses among weights, as a Concat of them does.
  std::pair<TermList, TermList> split(const TermList& factors) const {
    std::set<Term> of_weights = stored_variables_;
    for (const Term factor : factors) {
      if (is_constant(factor) && !is_indicator(factor))
        of_weights.insert(factor->variables.begin(), factor->variables.end());
    }
    std::pair<TermList, TermList> parts;
    for (const Term factor : factors) {
      const bool is_coefficient = is_constant(factor) && std::ranges::includes(of_weights, factor->variables);
      (is_coefficient ? parts.second : parts.first).push_back(factor);
    }
    return parts;
  }

  Normalizer& normalizer_;
  Terms& terms_;
  bool scales_extremes_;
  std::set<Term> stored_variables_;
  std::map<std::pair<Term, int>, Term> outlines_;
  std::map<std::pair<Term, int>, Groups> groups_;
};

}  // namespace

Equations aligned(Normalizer& normalizer, Term old_element, Term new_element, bool scales_extremes) {
  const Term old_form = normalizer.normal(old_element);
  const Term new_form = normalizer.normal(new_element);
  Aligner aligner(normalizer, new_form, scales_extremes);
  aligner.align(old_form, new_form, kFirstLevel);
  return std::move(aligner.equations);
}

}  // namespace passproof::search
