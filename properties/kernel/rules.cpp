#include "properties/kernel/rules.h"

#include <algorithm>
#include <set>

namespace passproof::kernel {
namespace {

using enum Kind;

constexpr Wide kMostCases = 4096;

Term extent_of(Term variable) {
  demand(variable->is(Variable), "a variable is needed");
  return variable->args[0];
}

std::vector<Sequent> each_of(const TermList& statements) {
  std::vector<Sequent> sequents;
  for (const Term statement : statements) sequents.push_back({statement});
  return sequents;
}

/// The term at each value of the variable.
TermList each_case(Term term, Term variable) {
  const Wide count = whole(extent_of(variable));
  demand(count <= kMostCases, "there are too many cases");
  TermList cases;
  for (Wide i = 0; i < count; ++i) cases.push_back(substitute(term, {{variable, term->pool->index(i)}}));
  return cases;
}

Inference instance(const TermList& terms) {
  demand(terms.size() % 2 == 1, "each variable needs a value");
  Renaming renaming;
  Term is_inside = terms[0]->pool->truth(true);
  Inference result{{}, {{terms[0]}}};
  for (size_t i = 1; i < terms.size(); i += 2) {
    is_inside = both(is_inside, within(terms[i + 1], extent_of(terms[i])));
    demand(renaming.emplace(terms[i], terms[i + 1]).second, "a variable has two values");
    result.needs[0].variables.push_back(terms[i]);
    std::ranges::copy(terms[i + 1]->variables, std::back_inserter(result.conclusion.variables));
  }
  result.conclusion.statement = implies(is_inside, substitute(terms[0], renaming));
  return result;
}

Term linear(const TermList& terms) {
  demand(terms.size() % 2 == 1 && terms.size() > 1, "each factor needs a summand");
  const Term variable = terms[0];
  const Term count = maximum(extent_of(variable), variable->pool->index(0));
  TermList inside;
  TermList outside;
  for (size_t i = 1; i < terms.size(); i += 2) {
    const Term summand = terms[i + 1];
    demand(!terms[i]->mentions(variable), "a factor depends on the variable of the sum");
    inside.push_back(terms[i] * summand);
    outside.push_back(terms[i] * (!summand->is_literal(1) ? make(Sum, {summand, variable})
                                  : summand->sort == kInt ? count
                                                          : make(ToReal, {count})));
  }
  const Term sum = make(Sum, {make(Add, std::move(inside)), variable});
  return equal(sum, make(Add, std::move(outside)));
}

/// The two maps undo each other, and pair equal summands. In a sum of numbers, zeros need no partner.
Inference reindex(const TermList& terms) {
  demand(terms.size() >= 2 && terms[0]->is_reduction() && terms[0]->kind == terms[1]->kind,
         "two reductions of one kind are needed");
  Inference result{{equal(terms[0], terms[1])}};
  const std::array sides{unnested(terms[0]), unnested(terms[1])};
  demand(terms.size() == 2 + sides[0].first.size() + sides[1].first.size(), "each variable needs a value");
  std::array<Renaming, 2> maps;
  auto next = terms.begin() + 2;
  for (const int side : {0, 1}) {
    for (const Term variable : sides[side].first) {
      demand(maps[side].emplace(variable, *next++).second && !terms[1 - side]->mentions(variable),
             "the reductions' variables clash");
    }
  }
  for (const int side : {0, 1}) {
    const auto& [variables, body] = sides[1 - side];
    Term paired = equal(substitute(sides[side].second, maps[side]), body);
    for (const Term variable : sides[side].first) {
      const Term value = maps[side].at(variable);
      const auto is_in_scope = [&](Term free) {
        return maps[1 - side].contains(free) || terms[0]->mentions(free) || terms[1]->mentions(free);
      };
      demand(std::ranges::all_of(value->variables, is_in_scope), "a new index has a stray variable");
      paired = both(paired, within(value, extent_of(variable)));
    }
    for (const Term variable : variables)
      paired = both(paired, equal(substitute(maps[1 - side].at(variable), maps[side]), variable));
    result.needs.push_back(
        {terms[0]->is(Sum) && is_number(body->sort) ? implies(nonzero(body), paired) : paired, variables});
  }
  return result;
}

/// The summand is 1 from the first place to the last, and 0 elsewhere.
Inference count(Term sum, Term first, Term last) {
  const Term variable = sum->args[1];
  demand(!first->mentions(variable) && !last->mentions(variable),
         "a place depends on the variable of the sum");
  const Term from_first = at_most(first, variable);
  const Term is_between = both(from_first, at_most(variable, last));
  const Term one = number_like(sum, 1);
  const Term indicator = choose(is_between, one, number_like(sum, 0));
  const Term start = maximum(first, number_like(first, 0));
  const Term length = minimum(last, extent_of(variable) - 1) - start + 1;
  const Term total = maximum(length, number_like(length, 0));
  return {{equal(sum, sum->sort == kInt ? total : make(ToReal, {total}))},
          {{equal(sum->args[0], indicator), {variable}}}};
}

Term unrolled(Term reduction) {
  TermList parts = each_case(reduction->args[0], reduction->args[1]);
  if (reduction->is(Sum)) return parts.empty() ? number_like(reduction, 0) : make(Add, std::move(parts));
  demand(!parts.empty(), "the extreme is of nothing");
  Term extreme = parts[0];
  for (const Term part : std::span(parts).subspan(1))
    extreme = make(reduction->is(Greatest) ? Max : Min, {extreme, part});
  return extreme;
}

/// An extreme is beyond each of its elements, and so is a sum of numbers that are not negative.
Inference dominates(Term reduction, Term place) {
  const Term variable = reduction->args[1];
  const Term element = substitute(reduction->args[0], {{variable, place}});
  const Term is_inside = within(place, extent_of(variable));
  if (!reduction->is(Sum))
    return {{implies(is_inside,
                     equal(make(reduction->is(Greatest) ? Max : Min, {reduction, element}), reduction)),
             place->variables}};
  const Term has_no_debt = non_negative(reduction);
  return {{both(has_no_debt, implies(is_inside, at_most(element, reduction))), place->variables},
          {{non_negative(reduction->args[0]), {variable}}}};
}

Term attained(Term extreme) {
  const Term place = make(Witness, {extreme});
  const Term variable = extreme->args[1];
  const Term is_inside = within(place, extent_of(variable));
  const Term is_equal = equal(extreme, substitute(extreme->args[0], {{variable, place}}));
  return implies(positive(extent_of(variable)), both(is_inside, is_equal));
}

Term split_sum(Term sum, Term first, Term rest) {
  demand(is_number(sum->sort) && !sum->mentions(first) && !sum->mentions(rest),
         "a sum of numbers and two new variables are needed");
  const Term variable = sum->args[1];
  const Term length = extent_of(first);
  const Term fit = make(And, {non_negative(length), non_negative(extent_of(rest)),
                              equal(length + extent_of(rest), extent_of(variable))});
  const Term head = make(Sum, {substitute(sum->args[0], {{variable, first}}), first});
  const Term tail = make(Sum, {substitute(sum->args[0], {{variable, rest + length}}), rest});
  return implies(fit, equal(sum, head + tail));
}

Term rising(Term a, Term b) {
  const auto is_inside = [](Term term) {
    return term->calls(prim::Log)    ? positive(term->args[0])
           : term->calls(prim::Sqrt) ? non_negative(term->args[0])
                                     : term->pool->truth(true);
  };
  const Term has_values = make(And, {is_inside(a), is_inside(b)});
  const Term in_order = at_most(a, b);
  return implies(has_values, equal(in_order, at_most(a->args[0], b->args[0])));
}

Term call(Op function, Term operand) { return operand->pool->call(function, {operand}); }

template <class Function>
TermList mapped(TermList terms, Function function) {
  std::ranges::transform(terms, terms.begin(), function);
  return terms;
}

Term reciprocals(const TermList& factors) {
  const Term whole = inverse(make(Mul, factors));
  return equal(whole, make(Mul, mapped(factors, [](Term factor) {
                             return factor->is(Inverse) ? factor->args[0] : inverse(factor);
                           })));
}

Term exponential(const TermList& addends) {
  const Term whole = call(prim::Exp, make(Add, addends));
  return equal(whole, make(Mul, mapped(addends, [](Term addend) {
                             const bool falls = addend->is(Mul) && addend->args.size() == 2 &&
                                                addend->args[1]->is_literal(-1);
                             return addend->is_literal(0) ? number_like(addend, 1)
                                    : falls               ? inverse(call(prim::Exp, addend->args[0]))
                                                          : call(prim::Exp, addend);
                           })));
}

Term logarithm_of(Term factor) {
  if (factor->is(Inverse)) return logarithm_of(factor->args[0]) * -1;
  return factor->calls(prim::Exp) ? factor->args[0] : call(prim::Log, factor);
}

Inference logarithm(const TermList& factors) {
  const Term whole = call(prim::Log, make(Mul, factors));
  return {{equal(whole, make(Add, mapped(factors, logarithm_of)))}, each_of(mapped(factors, positive))};
}

/// Each sequent has only the variables that it may not show by itself, or that the rule binds in it.
Inference as_stated(const Step& step, const Folds& folds) {
  const TermList& terms = step.terms;
  const auto has = [&](size_t count, bool fit = true) {
    demand(terms.size() == count && fit, "its terms do not fit it");
  };
  demand(!terms.empty(), "it has no terms");
  const Term first = terms[0];
  switch (step.rule) {
    case Rule::Ring:
    case Rule::Z3:
    case Rule::Z3Linear:
    case Rule::Z3Ieee:
      return {{first}, each_of(step.premises)};
    case Rule::Instance:
      return instance(terms);
    case Rule::Cases:
      has(2);
      return {{first, {terms[1]}}, each_of(each_case(first, terms[1]))};
    case Rule::Summands:
      has(2, first->is_reduction());
      return {{equal(first, make(first->kind, {terms[1], first->args[1]}))},
              {{equal(first->args[0], terms[1]), {first->args[1]}}}};
    case Rule::Linear:
      return {{linear(terms)}};
    case Rule::Reindex:
      return reindex(terms);
    case Rule::Count:
      has(3, first->is(Sum));
      return count(first, terms[1], terms[2]);
    case Rule::Unroll:
      has(1, first->is_reduction());
      return {{equal(first, unrolled(first))}};
    case Rule::Dominates:
      has(2, first->is_reduction());
      return dominates(first, terms[1]);
    case Rule::Attained:
      has(1);
      return {{attained(first)}};
    case Rule::Split:
      has(3, first->is(Sum));
      return {{split_sum(first, terms[1], terms[2])}};
    case Rule::Rising:
      has(2, rises(first) && rises(terms.back()) && first->tag == terms.back()->tag);
      return {{rising(first, terms[1])}};
    case Rule::Division: {
      has(3);
      const Term is_rest = within(first - terms[2] * terms[1], terms[1]);
      return {{implies(is_rest, equal(quotient(first, terms[1]), terms[2])), first->variables}};
    }
    case Rule::Reciprocal: {
      has(1);
      const Term is_one = equal(first * inverse(first), number_like(first, 1));
      return {{implies(nonzero(first), is_one)}};
    }
    case Rule::Reciprocals:
      return {{reciprocals(terms)}};
    case Rule::Root: {
      has(1);
      const Term root = call(prim::Sqrt, first);
      const Term undoes = equal(root * root, first);
      return {{implies(non_negative(first), undoes)}};
    }
    case Rule::Exponential:
      return {{exponential(terms)}};
    case Rule::Logarithm:
      return logarithm(terms);
    case Rule::Unfold:
      has(1);
      return {{equal(first, unfolded(first, folds))}};
    default:
      throw Rejected("a fold has no conclusion");
  }
}

}  // namespace

bool rises(Term term) {
  constexpr std::array kRising{prim::Asinh, prim::Atan, prim::Erf,  prim::Exp,
                               prim::Log,   prim::Sinh, prim::Sqrt, prim::Tanh};
  return term->args.size() == 1 && std::ranges::any_of(kRising, [&](Op name) { return term->calls(name); });
}

Term unfolded(Term stored, const Folds& folds) {
  demand(stored->is_a(kStored) && folds.contains(stored->tag), "the constant has not been folded");
  const auto& [variables, expression] = folds.at(stored->tag);
  Renaming position;
  for (size_t axis = 0; axis < variables.size(); ++axis) position[variables[axis]] = stored->args[axis];
  return substitute(expression, position);
}

Inference inference_of(const Step& step, const Folds& folds) {
  Inference inference = as_stated(step, folds);
  Sequent& conclusion = inference.conclusion;
  demand(conclusion.statement->sort == kBool, "its conclusion is no statement");
  std::ranges::copy(conclusion.statement->variables, std::back_inserter(conclusion.variables));
  for (Sequent& need : inference.needs)
    std::ranges::copy(conclusion.variables, std::back_inserter(need.variables));
  return inference;
}

}  // namespace passproof::kernel
