#include "properties/search/plan.h"

#include <algorithm>

#include "properties/kernel/smt.h"

namespace passproof::search {

Term Plan::add(Rule rule, TermList arguments) {
  Step step{rule, std::move(arguments)};
  Inference inference = inference_of(step, lemma.folds());
  entries_.try_emplace(inference.conclusion.statement, Entry{std::move(step), std::move(inference.needs)});
  return inference.conclusion.statement;
}

Term Plan::by_z3(Term statement, TermList premises, const TermList& hidden, Rule rule) {
  if (statement->is_literal(1) || entries_.contains(statement)) return statement;
  std::set<Term> seen{statement, terms.truth(true)};
  std::erase_if(premises, [&](Term premise) { return !seen.insert(premise).second; });
  Step step{rule, {statement}, premises};
  seen.clear();
  std::ranges::copy_if(hidden, std::back_inserter(step.terms),
                       [&](Term term) { return !term->is(Kind::Literal) && seen.insert(term).second; });
  entries_.emplace(statement, Entry{std::move(step)});
  return statement;
}

Term Plan::detach(Term implication, Term condition, Term statement) {
  const auto core = [](Term term) { return term->is(Kind::Not) ? term->args[0] : term; };
  return by_z3(statement, {implication, condition}, {core(condition), core(statement)});
}

Term Plan::flipped(Term equation) {
  return equation->is(Kind::Equal) ? by_z3(equal(equation->args[1], equation->args[0]), {equation})
                                   : equation;
}

void Plan::carry_out(Term statement) {
  if (lemma.knows(statement)) return;
  const auto found = entries_.find(statement);
  if (found == entries_.end() || found->second.is_under_way)
    throw Rejected("no way was found to show that {}", to_text(statement));
  Entry& entry = found->second;
  entry.is_under_way = true;
  for (const Sequent& need : entry.needs) carry_out(need.statement);
  for (const Term premise : entry.step.premises) carry_out(premise);
  lemma.take(entry.step);
}

}  // namespace passproof::search
