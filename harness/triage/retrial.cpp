#include "harness/triage/retrial.h"

#include <algorithm>

#include "core/ir/queries.h"
#include "core/support/clock.h"
#include "generators/phrases/recipes.h"
#include "harness/cases/isolated.h"
#include "harness/triage/substitutes.h"

namespace passproof {
namespace {

// For an optimizer that does not do the same every time.
constexpr int kTriesIfErratic = 4;
// A smaller graph has other inputs, on which the failure must be found again.
constexpr int kTrialsWhileReducing = 8;
constexpr double kLargestOrdinaryInput = 100;

}  // namespace

Retrial::Retrial(const CheckOptions& check, const Contract& contract)
    : options_{.sampling = {.seed = check.sampling.seed, .trials = kTrialsWhileReducing},
               .only = check.only,
               .contract = contract,
               .call = {.timeout = check.call.timeout, .lane = check.call.lane, .is_quiet = true},
               .proof_seconds = check.proof_seconds},
      asked_(check.only),
      patience_(check.call.timeout) {
  if (options_.only.empty()) options_.only = {"checker", "interpreter"};
  options_.sampling.hints.empty_dims = check.sampling.hints.empty_dims;
  options_.sampling.hints.special_floats = check.sampling.hints.special_floats;
}

std::optional<Finding> Retrial::failure_on(const Graph& graph, const Finding& like,
                                           std::vector<std::string> off) const {
  CheckOptions options = options_;
  options.sampling.first = like.failure.witness;
  options.call.off = std::move(off);
  if (operator_count(graph) < kSmallGraph) options.call.timeout = patience_;
  std::optional<Finding> found;
  for (int tries = 0; !found && tries < tries_; ++tries)
    found = check_safely({like.pass}, graph, options).finding;
  return found;
}

/// Every candidate that still hangs costs the whole wait, so it is cut to a few ordinary calls.
void Retrial::shorten_patience(const Finding& finding) {
  const Recipes& recipes = recipes_for(dialect_of(finding.before));
  Graph trivial;
  trivial.add_output(trivial.add_value(
      recipes.node(recipes.plain.negation, {trivial.add_input("x", {DType::F32, Dims{1}})}, trivial.opset),
      "y"));
  // The first call may start a worker.
  failure_on(trivial, finding);
  const Stopwatch ordinary;
  failure_on(trivial, finding);
  patience_ = std::min(patience_, 0.3 + 4 * ordinary.seconds());
}

std::optional<Finding> Retrial::repeat(const Finding& finding) {
  if (finding.symptom.kind == FailureKind::Timeout) {
    shorten_patience(finding);
    return failure_on(finding.before, finding);
  }
  // A witness is lost with the first input that changes. If inputs of our own choosing miss the failure, the
  // solver has to find it at every step. The same goes for an extreme number, which a small input rarely
  // draws.
  const auto is_extreme = [](const Tensor& input) {
    return is_computable(input.dtype()) && peak(input) > kLargestOrdinaryInput;
  };
  if (finding.failure.witness && std::ranges::any_of(*finding.failure.witness, is_extreme))
    options_.only = asked_;
  const Finding no_witness{.pass = finding.pass};
  for (const int tries : {1, kTriesIfErratic}) {
    tries_ = tries;
    if (std::optional<Finding> again = failure_on(finding.before, no_witness)) return again;
  }
  tries_ = 1;
  options_.only = asked_;
  return failure_on(finding.before, finding);
}

std::optional<Finding> Retrial::hang_for_long(const Finding& finding) const {
  std::optional<Finding> again = Retrial(options_, options_.contract).failure_on(finding.before, finding);
  return again && again->symptom == finding.symptom ? std::move(again) : std::nullopt;
}

/// Finds the first switch that cures the failure when it and all before it are off.
std::vector<std::string> Retrial::cure_for(const Finding& finding) {
  const std::vector<std::string>& switches = finding.pass->switches;
  const auto fails_without = [&](const std::string* first, const std::string* end) {
    return failure_on(finding.before, finding, {first, end}).has_value();
  };
  const auto found = std::ranges::partition_point(
      switches, [&](const std::string& last) { return fails_without(switches.data(), &last + 1); });
  if (found == switches.end()) return {};
  const std::string* guilty = &*found;
  // What passed for a cure was luck, if the failure does not return without it.
  if (tries_ == 1 && !fails_without(switches.data(), guilty)) {
    tries_ = kTriesIfErratic;
    return cure_for(finding);
  }
  // If it does not suffice, an earlier pass has the same bug.
  return {fails_without(guilty, guilty + 1) ? switches.data() : guilty, guilty + 1};
}

bool Retrial::needs_overridable(const Finding& finding) const {
  const std::vector<Graph> graphs = without_overridables(finding.before);
  return !graphs.empty() && std::ranges::none_of(graphs, [&](const Graph& graph) {
    return failure_on(graph, finding).has_value();
  });
}

}  // namespace passproof
