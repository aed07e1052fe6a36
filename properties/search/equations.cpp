#include "properties/search/equations.h"

#include <algorithm>
#include <numeric>

#include "properties/kernel/smt.h"
#include "properties/search/conditions.h"
#include "properties/search/folds.h"

namespace passproof::search {
namespace {

using enum Kind;

constexpr int64_t kMostPositions = 256;
// Z3 is quick on more, but not if the claim is false.
constexpr size_t kLargestQuestion = 500;

/// The reductions that are not within others.
std::set<Term> outer_reductions(Term term) {
  std::set<Term> found;
  std::set<Term> seen;
  for (TermList pending{term}; !pending.empty();) {
    const Term next = pending.back();
    pending.pop_back();
    if (next->is_reduction()) found.insert(next);
    if (!next->is_reduction() && seen.insert(next).second)
      std::ranges::copy(next->args, std::back_inserter(pending));
  }
  return found;
}

/// Each side has a large table of floats that the other lacks.
bool have_other_weights(const Lemma& lemma) {
  const std::array sides{tables_in(lemma.old_element()), tables_in(lemma.new_element())};
  return std::ranges::all_of(std::array{0, 1}, [&](int side) {
    return std::ranges::any_of(sides[side], [&](int64_t tag) {
      const Symbol& symbol = lemma.terms().symbols()[tag];
      return is_float(symbol.sort) && symbol.table.size() > kLargestSpelledTable &&
             !sides[1 - side].contains(tag);
    });
  });
}

/// Without a choice or an index, two polynomials that differ are not equal.
bool has_cases(const TermList& parts) {
  return std::ranges::any_of(parts, [](Term part) {
    const bool computes_an_index =
        part->sort == kInt && !part->is(Variable) && !part->is(Literal) && !part->is_a(kSize);
    return computes_an_index || part->sort == kBool || part->is(Max) || part->is(Min) || part->is_a(kTable) ||
           (part->is_a(kFunction) &&
            (part->symbol().from != DType::Unknown || part->calls(prim::Floor) || part->calls(prim::Ceil)));
  });
}

}  // namespace

Cuts Equation::cuts() const {
  if (!method_.cuts_sums || !lemma_.new_element()) return {};
  const auto lengths = [](Term element) {
    std::vector<Wide> found;
    for (const Term sum : outer_reductions(element)) {
      const Term length = unnested(sum).first.back()->args[0];
      if (sum->is(Sum) && length->value && *length->value > 1) found.push_back(whole(length));
    }
    return found;
  };
  std::array sides{lengths(lemma_.old_element()), lengths(lemma_.new_element())};
  std::ranges::sort(sides, {}, &std::vector<Wide>::size);
  Wide rest = std::accumulate(sides[1].begin(), sides[1].end(), Wide{0});
  if (std::ranges::count(sides[0], rest) == 0) return {};
  Cuts found;
  for (size_t i = 0; i + 1 < sides[1].size(); rest -= sides[1][i++]) found[rest] = sides[1][i];
  return found;
}

bool Equation::applies() const {
  if (method_.cuts_sums) return !cuts().empty();
  // Bit for bit, one weight is never another.
  if (lemma_.claim().floats == Floats::Exact && !method_.takes_each_position && have_other_weights(lemma_))
    return false;
  const TermList parts = subterms({lemma_.old_element(), lemma_.new_element()});
  const auto has = [&](auto holds) { return std::ranges::any_of(parts, holds); };
  const bool rounds = has([](Term part) { return is_float(part->sort) && part->is_a(kFunction); });
  const auto is_short = [&](Term part) {
    return part->is_reduction() && part->args[1]->args[0]->value &&
           *part->args[1]->args[0]->value <= method_.laws.unrolls_up_to;
  };
  if (method_.laws.lifts_choices)
    return has([](Term part) { return part->is(Choose) && (part->args[0]->roles & kValue) == 0; });
  if (method_.laws.narrows_sums) {
    return has([](Term part) { return part->is(Sum); }) && (!lemma_.stored().empty() || has([](Term part) {
             return part->is(Choose) && (part->args[0]->roles & kValue) == 0;
           }));
  }
  if (method_.laws.regroups_sums)
    return has([](Term part) { return part->is(Sum); }) && has([](Term part) { return part->is(Quotient); });
  if (method_.laws.compares)
    return has([](Term part) { return part->is(AtMost) && part->args[0]->sort == kReal; });
  if (method_.laws.splits_exponents)
    return has([](Term part) { return part->calls(prim::Exp) || part->calls(prim::Log); });
  if (method_.scales_extremes)
    return !lemma_.stored().empty() && has([](Term part) { return part->is(Max) || part->is(Min); });
  if (method_.takes_each_position)
    return std::ranges::any_of(lemma_.position(),
                               [](Term index) { return index->is(Variable) && index->args[0]->value; });
  if (method_.laws.unrolls_up_to > 0) return !rounds && has(is_short);
  return method_.asks != Rule::Z3 || has([](Term part) {
           return part->is(Inverse) || part->is(Choose) || part->is(Max) || part->calls(prim::Sqrt);
         });
}

/// Plans the goal from its cases, and returns those.
std::vector<Renaming> Equation::positions(Term goal) {
  std::vector<Renaming> all{{}};
  for (const Term variable : method_.takes_each_position ? goal->variables : TermList()) {
    const Term extent = variable->args[0];
    if (!extent->value || *extent->value * std::ssize(all) > kMostPositions) continue;
    std::vector<Renaming> finer;
    for (Renaming& position : all) {
      plan_.add(Rule::Cases, {substitute(goal, position), variable});
      for (Wide index = 0; index < whole(extent); ++index) {
        position[variable] = plan_.terms.index(index);
        finer.push_back(position);
      }
    }
    all = std::move(finer);
  }
  return all;
}

bool Equation::prove() {
  const Term goal = lemma_.goals().back();
  if (!lemma_.knows(goal) && !applies()) return false;
  const std::vector<Renaming> cases = positions(goal);
  Equations equations;
  if (method_.finds_folds && !lemma_.stored().empty()) {
    Plan unused(lemma_);
    Normalizer finder(unused,
                      {.keeps_scalars = true,
                       .narrows_sums = method_.laws.narrows_sums,
                       .regroups_sums = method_.laws.regroups_sums,
                       .unrolls_up_to = method_.laws.unrolls_up_to},
                      cuts());
    for (const Renaming& position : cases) {
      const Term old_element = substitute(lemma_.old_element(), position);
      std::ranges::copy(
          aligned(finder, old_element, substitute(lemma_.new_element(), position), method_.scales_extremes),
          std::back_inserter(equations));
    }
  }
  refusal_ = declare_folds(lemma_, equations);
  for (const Renaming& position : lemma_.knows(goal) ? std::vector<Renaming>() : cases) {
    const Term old_element = substitute(lemma_.old_element(), position);
    if (!plan_equality(substitute(goal, position), old_element, substitute(lemma_.new_element(), position)))
      return false;
  }
  plan_.carry_out(goal);
  return true;
}

bool Equation::plan_equality(Term goal, Term a, Term b) {
  const Term old_form = normalizer_.normal(a);
  const Term new_form = normalizer_.normal(b);
  if (old_form == new_form) {
    // Z3 gets both sides as they are written, with only their sums and their indices replaced.
    TermList premises =
        method_.takes_each_position ? TermList{normalizer_.equation(a)} : normalizer_.equations_of_parts(a);
    std::ranges::copy(
        method_.takes_each_position ? TermList{normalizer_.equation(b)} : normalizer_.equations_of_parts(b),
        std::back_inserter(premises));
    plan_.by_z3(goal, premises);
    return true;
  }
  const TermList parts = subterms({old_form, new_form});
  TermList premises = hypotheses_for(lemma_, goal);
  const bool sizes_are_tied =
      std::ranges::any_of(premises, [](Term premise) { return (premise->roles & ~kSize) == 0; });
  if (!method_.asks || parts.size() > kLargestQuestion ||
      (method_.asks == Rule::Z3Linear && !sizes_are_tied && !has_cases(parts)))
    return false;
  const std::set<Term> old_reductions = outer_reductions(old_form);
  const std::set<Term> new_reductions = outer_reductions(new_form);
  if (!old_reductions.empty() && !new_reductions.empty() && old_reductions != new_reductions) return false;

  for (Term& premise : premises) {
    if ((premise->roles & ~kSize) != 0)
      premise = plan_.by_z3(normalizer_.normal(premise), {premise, normalizer_.equation(premise)});
  }
  premises.insert(premises.begin(), {normalizer_.equation(a), normalizer_.equation(b)});
  for (const Term part : parts) {
    if (part->sort != kReal || !std::ranges::includes(goal->variables, part->variables)) continue;
    if (part->is(Sum) || (part->is(Mul) && method_.asks == Rule::Z3Linear))
      premises.push_back(normalizer_.intervals().fact(part));
    if (method_.asks == Rule::Z3 && part->is(Inverse))
      premises.push_back(plan_.add(Rule::Reciprocal, part->args));
    if (method_.asks == Rule::Z3 && part->calls(prim::Sqrt))
      premises.push_back(plan_.add(Rule::Root, part->args));
  }
  plan_.by_z3(goal, premises, {}, *method_.asks);
  return true;
}

void Equation::prove_condition(Term goal) {
  plan_condition(plan_, normalizer_, goal);
  plan_.carry_out(goal);
}

}  // namespace passproof::search
