#include "api/judge.h"

#include "api/graph_state.h"
#include "api/own_suite.h"
#include "core/files/definitions.h"
#include "harness/cases/finding_text.h"
#include "harness/passes/runtimes.h"

namespace passproof::v1 {
namespace {

using detail::GraphState;

// Where no proof is required, one hard rewrite must not hold up the rest.
constexpr double kOptionalProofSeconds = 5;
/// In the order of the library's own.
constexpr std::array kPublicVerdicts{Verdict::Proved, Verdict::Approximates, Verdict::Bounded,
                                     Verdict::Tested, Verdict::Unsupported,  Verdict::Refuted};

std::shared_ptr<own::Pass> harnessed(const Pass& pass, bool isolate) {
  const own::Suite* suite = detail::OwnSuite::of(pass);
  return suite != nullptr ? std::shared_ptr(pass_of(*suite)) : std::make_shared<LinkedPass>(pass, isolate);
}

own::Property to_own(const Property& property) {
  if (property.name.empty() || !property.holds) throw InputError("a property needs a name and a function");
  const auto check = [property](Trial& trial) -> Outcome {
    try {
      if (property.holds(GraphState::wrap(trial.before), GraphState::wrap(trial.after))) return {};
      return violated("the property does not hold");
    } catch (const std::exception& error) {
      return violated("the property throws: {}", error.what());
    }
  };
  return {property.name, Engine::Checker, "", check};
}

}  // namespace

Contract contract_of(Floats floats, double rtol, double atol) {
  if (!(rtol >= 0 && atol >= 0)) throw InputError("rtol and atol must be numbers from 0 up");
  Contract contract{.rtol = rtol, .atol = atol};
  if (floats != Floats::Usual) contract.set_name(kContractNames.at(static_cast<size_t>(floats)));
  return contract;
}

OptimizerSettings settings_of(const Path& python, Runtime runtime) {
  OptimizerSettings settings{.runtime = static_cast<RuntimeUse>(runtime)};
  if (!python.empty()) settings.python = python;
  return settings;
}

own::Verdict required(Verdict verdict) {
  if (verdict == Verdict::Unsupported || verdict == Verdict::Refuted)
    throw InputError("require must be Proved, Bounded or Tested");
  return static_cast<own::Verdict>(std::ranges::find(kPublicVerdicts, verdict) - kPublicVerdicts.begin());
}

Verdict to_public(own::Verdict verdict) { return kPublicVerdicts.at(static_cast<size_t>(verdict)); }

Judge::Judge(std::string_view name, const Pass& pass, const CheckOptions& options)
    : pass_(harnessed(pass, options.isolate)),
      campaign_{
          .cases = std::ssize(options.graphs) + options.cases,
          .seed = options.seed,
          .profile = {options.nodes, {options.ops.begin(), options.ops.end()}, options.opset},
          // A linked pass isolates each call by itself.
          .jobs = pass_->runs_inside && options.isolate ? 1 : 0,
          .required = required(options.require),
          .check = {.contract = contract_of(options.floats, options.rtol, options.atol),
                    .call = {.timeout = options.timeout},
                    .proof_seconds = options.require == Verdict::Tested ? kOptionalProofSeconds : HUGE_VAL},
          .triage = {.out = ""}},
      corpus_(options.corpus) {
  check_profile(campaign_.profile);
  campaign_.check.contract.meanings.definitions = load_definitions(options.define);
  if (options.cases < 0) throw InputError("cases cannot be negative");
  if (!(options.timeout > 0)) throw InputError("timeout must be above 0");
  pass_->name = name;
  pass_->runtimes = runtimes_for(*pass_, settings_of(options.python, options.runtime));
  for (const Property& property : options.properties) pass_->properties.push_back(to_own(property));
  for (const Graph& graph : options.graphs) {
    campaign_.models.push_back({fmt::format("graph {}", campaign_.models.size()),
                                std::make_shared<own::Graph>(GraphState::of(graph).finished())});
    campaign_.check.contract.assumptions =
        with_stated(campaign_.check.contract.assumptions, GraphState::of(graph).raw());
  }
}

std::string Judge::keep(const SavedFinding& shrunk) const {
  std::string text = report(shrunk, "");
  if (corpus_.empty()) return text;
  Case saved = case_of(shrunk.finding);
  const std::string kind = saved.expect == own::Verdict::Refuted ? to_string(saved.symptom.kind) : "unproved";
  saved.expect = campaign_.required.value_or(own::Verdict::Tested);
  const std::string contents = to_text(saved);
  const Path file = corpus_ / fmt::format("{}-{:012x}.ppg", kind, stable_hash(contents) >> 16);
  try {
    write_file(file, contents);
    return text + section("saved", file.string());
  } catch (const InputError& error) {
    // The sources may be read-only, and the finding matters more than its file.
    return text + section("unsaved", error.what());
  }
}

}  // namespace passproof::v1
