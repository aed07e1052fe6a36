#include "properties/search/candidate_inputs.h"

#include <algorithm>

#include "properties/kernel/smt.h"
#include "properties/search/conditions.h"
#include "properties/search/folds.h"

namespace passproof::search {
namespace {

constexpr int64_t kTermsForCandidate = 100'000;
constexpr size_t kMostUnknowns = 2048;
constexpr size_t kLargestStatement = 1000;
constexpr size_t kMostCandidateInputs = 8;

int64_t nearest_index(long double number) {
  return static_cast<int64_t>(std::clamp(number, -0x1p62L, 0x1p62L));
}

}  // namespace

bool CandidateInputs::ask(Lemma& lemma, Term statement, const char* topic) try {
  if (found.size() >= kMostCandidateInputs || statement->is_literal(1) ||
      subterms({statement}).size() > kLargestStatement)
    return false;
  Smt smt(Arithmetic::Linear, solver_.is_dumping());
  const std::string formula = smt(statement);
  TermList mentioned = hypotheses_for(lemma, statement);
  std::erase_if(mentioned, [](Term hypothesis) { return (hypothesis->roles & ~kSize) != 0; });
  for (const Term hypothesis : mentioned) smt.assume(hypothesis);
  mentioned.push_back(statement);
  TermList unknowns = subterms(mentioned);
  std::erase_if(unknowns, [&](Term term) {
    const ValueId value = term->is_a(kValue) ? lemma.lowering().value_of(term->tag) : kNone;
    const bool is_input = value != kNone && static_cast<size_t>(value) < input_count_ &&
                          !is_float(term->sort) && term->symbol().name[0] == 'v';
    return !(is_input || (term->is_a(kSize) && term->symbol().meaning != "?")) ||
           !std::ranges::includes(statement->variables, term->variables);
  });
  unknowns.resize(std::min(unknowns.size(), kMostUnknowns));
  std::vector<std::string> wanted;
  for (const Term unknown : unknowns) {
    wanted.push_back(smt(unknown));
    for (const Term index : unknown->args) wanted.push_back(smt(index));
  }
  Query query = smt.query(topic, to_text(statement), formula);
  query.wanted = std::move(wanted);
  const Decision decision = solver_.decide(query);
  if (decision.answer != Answer::Fails) return false;
  if (decision.model.size() == query.wanted.size()) {
    CandidateInput& candidate = found.emplace_back();
    auto next = decision.model.begin();
    for (const Term unknown : unknowns) {
      if (unknown->is_a(kSize)) {
        candidate.sizes[unknown->symbol().meaning] = nearest_index(*next++);
        continue;
      }
      CandidateInput::Element& element = candidate.elements.emplace_back(
          CandidateInput::Element{static_cast<size_t>(lemma.lowering().value_of(unknown->tag)), {}, *next++});
      while (element.position.size() < unknown->args.size())
        element.position.push_back(nearest_index(*next++));
    }
  }
  failed_query = std::move(query);
  return true;
} catch (const Rejected&) {
  return false;
}

void CandidateInputs::add_for_condition(Lemma& lemma, Term goal) {
  lemma.terms().allow(kTermsForCandidate);
  ask(lemma, goal, "shapes");
}

void CandidateInputs::add_for_equation(Lemma& lemma) {
  lemma.terms().allow(kTermsForCandidate);
  for (const Term goal : lemma.goals()) {
    if ((goal->roles & ~kSize) == 0 && goal->variables.empty() && ask(lemma, goal, "shapes")) return;
  }
  if (!lemma.new_element()) return;
  declare_folds(lemma, {});
  for (const int64_t unrolls_up_to : {64, 0}) {
    try {
      lemma.terms().allow(kTermsForCandidate);
      Plan unused(lemma);
      Normalizer normalizer(unused, {.unrolls_up_to = unrolls_up_to});
      const Term a = normalizer.normal(lemma.old_element());
      const Term b = normalizer.normal(lemma.new_element());
      // A difference of 5% shows in any runtime, so that is asked for first.
      const auto magnitude = [](Term real) { return maximum(real, real * -1); };
      const bool is_clear =
          a->sort == kReal && ask(lemma, at_most(magnitude(a - b) * 20, magnitude(a) + 1), "outputs");
      if (ask(lemma, equal(a, b), "outputs") || is_clear) return;
    } catch (const Rejected&) {
      continue;
    }
  }
}

}  // namespace passproof::search
