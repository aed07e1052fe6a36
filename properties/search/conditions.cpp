#include "properties/search/conditions.h"

#include <algorithm>

namespace passproof::search {
namespace {

using enum Kind;

constexpr size_t kMostRenamings = 24;
constexpr size_t kMostInstances = 48;

/// What the statement reads of tensors, other than BEFORE's having a value.
TermList reads_in(Term statement) {
  TermList reads = subterms({statement});
  std::erase_if(reads, [](Term part) {
    return !(part->is_a(kValue) || part->is_a(kTable)) || part->symbol().name.starts_with("valued");
  });
  return reads;
}

class Instances {
 public:
  Instances(Plan& plan, Normalizer& normalizer, Term goal)
      : plan_(plan), normalizer_(normalizer), goal_(goal) {}

  /// Ways of choosing the hypothesis's own variables so that it may say what the goal does.
  std::vector<Renaming> renamings(Term hypothesis, bool solves) {
    TermList own = hypothesis->variables;
    std::erase_if(own,
                  [&](Term variable) { return std::ranges::count(plan_.lemma.position(), variable) > 0; });
    std::vector<Renaming> starts{{}};
    if (solves) starts = solutions(hypothesis, own);
    std::vector<Renaming> found;
    for (Renaming& start : starts) complete(own, start, found);
    return found;
  }

  Term instance(Term hypothesis, const Renaming& renaming) {
    TermList arguments{hypothesis};
    for (const auto& [variable, value] : renaming) arguments.insert(arguments.end(), {variable, value});
    return renaming.empty() ? hypothesis : plan_.add(Rule::Instance, std::move(arguments));
  }

 private:
  /// From each pair of reads of one tensor, as far as the indices can be solved for the variables.
  std::vector<Renaming> solutions(Term hypothesis, const TermList& own) {
    std::vector<Renaming> found;
    const TermList wanted = reads_in(normalizer_.normal(goal_));
    for (const Term given : reads_in(normalizer_.normal(hypothesis))) {
      for (const Term read : wanted) {
        if (read->tag != given->tag || !std::ranges::includes(goal_->variables, read->variables)) continue;
        Renaming solution;
        for (size_t axis = 0; axis < read->args.size(); ++axis)
          solve(given->args[axis], read->args[axis], own, solution);
        if (std::ranges::count(found, solution) == 0) found.push_back(std::move(solution));
      }
    }
    return found;
  }

  void solve(Term index, Term value, const TermList& own, Renaming& solution) {
    const auto is_own = [&](Term variable) { return std::ranges::count(own, variable) > 0; };
    if (std::ranges::count_if(index->variables, is_own) != 1) return;
    const Term variable = *std::ranges::find_if(index->variables, is_own);
    // A Reshape has cut the variable in two.
    if ((index->is(Quotient) || index->is(Remainder)) && index->args[0] == variable) {
      const Term part = index->is(Quotient) ? value * index->args[1] : value;
      const auto [entry, is_new] = solution.try_emplace(variable, part);
      if (!is_new) entry->second = entry->second + part;
    }
    Polynomial rest = polynomial_of(index);
    if (!rest.contains({variable})) return;
    const Rational weight = rest.extract({variable}).mapped();
    const Term others = term_of(rest, kInt, plan_.terms);
    if (others->mentions(variable)) return;
    solution.try_emplace(variable, quotient(weight < 0 ? others - value : value - others,
                                            plan_.terms.number(kInt, abs(weight))));
  }

  void complete(std::span<const Term> own, Renaming& renaming, std::vector<Renaming>& found) {
    if (found.size() >= kMostRenamings) return;
    if (own.empty()) return found.push_back(renaming);
    if (renaming.contains(own[0])) return complete(own.subspan(1), renaming, found);
    TermList values = goal_->variables;
    std::erase_if(values, [&](Term value) {
      return value->args[0] != own[0]->args[0] ||
             std::ranges::count(renaming, value, &Renaming::value_type::second) > 0;
    });
    // The goal's own bound variables are the likeliest.
    std::ranges::stable_partition(
        values, [&](Term value) { return std::ranges::count(plan_.lemma.position(), value) == 0; });
    if (values.empty()) values.push_back(plan_.terms.index(0));
    for (const Term value : values) {
      renaming[own[0]] = value;
      complete(own.subspan(1), renaming, found);
      renaming.erase(own[0]);
    }
  }

  Plan& plan_;
  Normalizer& normalizer_;
  Term goal_;
};

bool shares_a_read(Term a, Term b) {
  const TermList reads = reads_in(a);
  return std::ranges::any_of(reads_in(b), [&](Term read) {
    return std::ranges::count(reads, read->tag, [](Term other) { return other->tag; }) > 0;
  });
}

}  // namespace

TermList hypotheses_for(const Lemma& lemma, Term goal) {
  TermList usable = lemma.hypotheses();
  std::erase_if(usable, [&](Term hypothesis) {
    return !std::ranges::includes(goal->variables, hypothesis->variables);
  });
  return usable;
}

void plan_condition(Plan& plan, Normalizer& normalizer, Term goal) {
  if (normalizer.intervals().settles(goal)) {
    plan.by_z3(goal);
    return;
  }
  TermList premises;
  for (const Term hypothesis : plan.lemma.hypotheses()) {
    if ((hypothesis->roles & ~kSize) == 0 && hypothesis->variables.empty()) premises.push_back(hypothesis);
  }
  Instances instances(plan, normalizer, goal);
  TermList related = plan.lemma.hypotheses();
  std::erase_if(related, [&](Term hypothesis) {
    const bool are_on_positions =
        !hypothesis->variables.empty() && reads_in(hypothesis).empty() && reads_in(goal).empty();
    return !are_on_positions && !shares_a_read(hypothesis, goal);
  });
  if ((goal->roles & ~kSize) == 0) {
    for (const Term hypothesis : related) {
      for (const Renaming& renaming : (hypothesis->roles & ~kSize) == 0
                                          ? instances.renamings(hypothesis, false)
                                          : std::vector<Renaming>())
        premises.push_back(instances.instance(hypothesis, renaming));
    }
    std::ranges::copy(normalizer.indices().product_facts({goal}), std::back_inserter(premises));
    plan.by_z3(goal, premises);
    return;
  }

  for (const Term hypothesis : related) {
    for (const Renaming& renaming : instances.renamings(hypothesis, false)) {
      if (hypothesis->height == goal->height && instances.instance(hypothesis, renaming) == goal) return;
    }
  }
  const Term wanted = normalizer.normal(goal);
  premises.push_back(normalizer.equation(goal));
  for (const Term hypothesis : wanted->is_literal(1) ? TermList() : related) {
    for (const bool solves : {true, false}) {
      for (const Renaming& renaming : instances.renamings(hypothesis, solves)) {
        const Term instance = instances.instance(hypothesis, renaming);
        const Term given = plan.by_z3(normalizer.normal(instance), {instance, normalizer.equation(instance)});
        if (given == wanted) {
          plan.by_z3(goal, {normalizer.equation(goal), given});
          return;
        }
        if (premises.size() < kMostInstances && std::ranges::includes(goal->variables, given->variables))
          premises.push_back(given);
      }
    }
  }
  for (const Term part : subterms({wanted})) {
    const bool is_compared = (part->is(AtMost) || part->is(Equal)) && part->args[0]->sort == kReal;
    for (const Term arg :
         is_compared&& std::ranges::includes(goal->variables, part->variables) ? part->args : TermList())
      premises.push_back(normalizer.intervals().fact(arg));
  }
  plan.by_z3(goal, premises, {}, Rule::Z3Linear);
}

}  // namespace passproof::search
