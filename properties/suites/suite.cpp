#include "properties/suites/suite.h"

#include <algorithm>
#include <map>

#include "core/eval/validate.h"
#include "core/ir/queries.h"
#include "core/support/strings.h"
#include "properties/refuter/interface.h"
#include "properties/refuter/witness.h"
#include "properties/suites/suites.h"

namespace passproof {
namespace {

Outcome well_formed(Trial& trial) {
  // The runner turns the InvalidGraph into a failure, as it does one that the pass itself throws.
  trial.after_facts = validate(trial.after);
  return {};
}

Outcome same_interface(Trial& trial) {
  if (std::optional<Failure> failure = compare_interfaces(trial.before, trial.after))
    return {std::move(failure)};
  return {compare_output_dtypes(trial.before, trial.before_facts, trial.after, trial.after_facts)};
}

Outcome same_results(Trial& trial) {
  if (same_graph(trial.before, trial.after)) return {};
  return {search_for_difference(trial.before, trial.after, trial.samples, {Floats::Exact}).failure};
}

Property obligation(std::string name, std::string claim, Obligation Proof::* member) {
  const auto check = [member](Trial& trial) -> Outcome {
    // The proof comes last, and on a large graph it needs the memory.
    trial.rewrite.evidence.reset();
    trial.after_facts = Facts();
    if (!trial.proof) trial.proof = prove(trial.before, trial.after, trial.proof_options, trial.solver);
    if (trial.proof->theorem) trial.shown = verdict_of(*trial.proof->theorem);
    const Obligation& result = (*trial.proof).*member;
    if (result.answer == Answer::Holds) return {};
    if (result.confirmed) return {Failure{FailureKind::Multiplicity, result.reason}};
    return {.unproved = result.reason};
  };
  return {std::move(name), Engine::Z3, std::move(claim), check};
}

}  // namespace

const std::vector<Property>& basic_properties() {
  static const std::vector<Property> properties{
      // Reaching the properties at all shows this one.
      {"OK", Engine::Checker, "A valid graph is accepted.", nullptr},
      {"WF", Engine::Checker, "The result is acyclic and well typed, with no dangling reference.",
       well_formed},
      {"IO", Engine::Checker, "Inputs and outputs keep their names, order and types.", same_interface},
  };
  return properties;
}

Property equal_results() {
  return {"EQ", Engine::Interpreter, "Outputs and effects are identical before and after.", same_results};
}

void add_proofs(std::vector<Property>& properties) {
  properties.push_back(obligation("outputs", "Outputs are equal for all inputs.", &Proof::outputs));
  properties.push_back(obligation("shapes", "Output shapes are equal for all sizes.", &Proof::outputs));
  properties.push_back(obligation("multiplicity", "Edges, effects and draws match one to one, in order.",
                                  &Proof::multiplicity));
}

const std::vector<Suite>& builtin_suites() {
  static const std::vector<Suite> suites{partition_suite(), const_migration_suite(), shape_relevance_suite(),
                                         rewrite_suite(), linearize_suite()};
  return suites;
}

}  // namespace passproof
