#include "properties/suite.h"

#include <algorithm>
#include <map>

#include "core/ir/queries.h"
#include "core/ir/strings.h"
#include "core/ir/validate.h"
#include "properties/optimizers/referee.h"
#include "properties/oracles/interface.h"
#include "properties/oracles/witness.h"
#include "properties/passes/suites.h"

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
    if (!trial.proof) trial.proof = prove(trial.before, trial.after, trial.proof_options, trial.solver);
    const Obligation& result = (*trial.proof).*member;
    if (result.answer == Answer::Holds) return {};
    if (result.confirmed) return {Failure{FailureKind::Multiplicity, result.reason}};
    return {.unproved = result.reason};
  };
  return {std::move(name), Engine::Z3, std::move(claim), check};
}

/// Kept until the program ends, so that each optimizer starts only once.
const Suite& outside_suite(std::string_view name, const OptimizerSettings& settings) {
  static std::map<std::pair<std::string, OptimizerSettings>, Suite> suites;
  if (const auto known = suites.find({std::string(name), settings}); known != suites.end())
    return known->second;
  Suite suite{.name = std::string(name),
              .optimizer = make_optimizer(name, settings),
              .referee = std::make_shared<Referee>(settings)};
  if (!suite.optimizer) {
    throw InputError(
        "there is no pass '{}'; the passes are {}, {}, py:MODULE:FUNCTION and 'cmd:PROGRAM {{in}} {{out}}'",
        name, join(builtin_suites(), ", ", [](const Suite& known) { return known.name; }),
        join(named_optimizers(), ", ", [](const NamedOptimizer& known) { return known.name; }));
  }
  return suites.try_emplace({std::string(name), settings}, std::move(suite)).first->second;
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

Pipeline parse_pipeline(std::string_view names, const OptimizerSettings& settings) {
  Pipeline pipeline;
  for (const std::string_view name : split(names, ',')) {
    const bool is_command = name.starts_with("cmd:");
    const auto builtin = std::ranges::find(builtin_suites(), name, &Suite::name);
    pipeline.push_back(
        builtin != builtin_suites().end()
            ? &*builtin
            : &outside_suite(is_command ? std::string_view(name.begin(), names.end()) : name, settings));
    if (is_command) break;
  }
  if (pipeline.empty()) throw InputError("the name of the pass is empty");
  return pipeline;
}

std::string to_string(const Pipeline& pipeline) {
  return join(pipeline, ",", [](const Suite* suite) { return suite->name; });
}

std::vector<Optimizer*> optimizers_in(const Pipeline& pipeline) {
  std::vector<Optimizer*> optimizers;
  for (const Suite* suite : pipeline) {
    if (suite->optimizer) optimizers.push_back(suite->optimizer.get());
  }
  return optimizers;
}

}  // namespace passproof
