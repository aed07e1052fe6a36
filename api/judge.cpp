#include "api/judge.h"

#include "api/graph_state.h"
#include "harness/cases/finding_text.h"

namespace passproof::v1 {
namespace {

using detail::GraphState;

// Where no proof is required, one hard rewrite must not hold up the rest.
constexpr double kOptionalProofSeconds = 5;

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
  return {static_cast<own::Floats>(floats), rtol, atol};
}

own::Verdict required(Verdict verdict) {
  if (verdict > Verdict::Tested) throw InputError("require must be Proved, Bounded or Tested");
  return static_cast<own::Verdict>(verdict);
}

Judge::Judge(std::string_view name, const Pass& pass, const CheckOptions& options)
    : pass_(std::make_shared<LinkedPass>(pass, options.isolate)),
      campaign_{
          .cases = std::ssize(options.graphs) + options.cases,
          .seed = options.seed,
          .profile = {options.nodes, {options.ops.begin(), options.ops.end()}, options.opset},
          .jobs = 0,
          .required = required(options.require),
          .check = {.contract = contract_of(options.floats, options.rtol, options.atol),
                    .call = {.timeout = options.timeout},
                    .proof_seconds = options.require == Verdict::Tested ? kOptionalProofSeconds : HUGE_VAL},
          .triage = {.out = ""}},
      corpus_(options.corpus) {
  check_profile(campaign_.profile);
  if (options.cases < 0) throw InputError("cases cannot be negative");
  if (!(options.timeout > 0)) throw InputError("timeout must be above 0");
  pass_->name = name;
  for (const Property& property : options.properties) pass_->properties.push_back(to_own(property));
  for (const Graph& graph : options.graphs) {
    campaign_.models.push_back({fmt::format("graph {}", campaign_.models.size()),
                                std::make_shared<own::Graph>(GraphState::of(graph).finished())});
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
