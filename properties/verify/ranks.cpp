// A pair whose inputs have an open rank is run at a few ranks, and then proved for all, or for those.
#include "core/ir/ranks.h"
#include <algorithm>
#include "core/eval/validate.h"
#include "core/support/clock.h"
#include "properties/verify/stages.h"

namespace passproof {
namespace {

constexpr int kMostLeadingDims = 5;
constexpr size_t kRanksTried = 4;

int spelled_out(const Graph& graph, const std::string& name) {
  const auto input =
      std::ranges::find(graph.inputs, name, [&](const Input& any) { return graph.values[any.value].name; });
  return input == graph.inputs.end()
             ? 0
             : static_cast<int>(
                   graph.values[input->value].declared.value_or(Type{}).last_dims.value_or(Dims{}).size());
}

/// The weakest result stands.
void take(std::optional<Verification>& weakest, Verification result) {
  if (weakest && result.hazards.empty()) result.hazards = weakest->hazards;
  if (weakest && result.unmeasured.empty()) result.unmeasured = weakest->unmeasured;
  if (weakest) weakest->unmeasured = result.unmeasured;
  if (weakest) result.proof.level = std::min(result.proof.level, weakest->proof.level);
  if (!weakest || result.verdict >= weakest->verdict) weakest = std::move(result);
}

/// False if BEFORE has no meaning at these ranks.
bool try_ranks(const Pair& pair, const std::function<int(const std::string&)>& count,
               std::optional<Verification>& weakest) {
  if (weakest && (weakest->failure || is_out_of_time())) return false;
  const Graph before = with_leading_dims(pair.before(), count);
  VerifyOptions options = pair.options;
  options.wants_certificate = false;
  options.dump_smt.clear();
  try {
    validate(before);
  } catch (const InvalidGraph&) {
    return false;
  }
  try {
    // AFTER may spell out fewer of the last dimensions.
    const auto same_rank = [&](const std::string& name) {
      return count(name) + spelled_out(pair.before(), name) - spelled_out(pair.after(), name);
    };
    take(weakest, run_stages(before, with_leading_dims(pair.after(), same_rank), options));
  } catch (const NeverDefined&) {
    return false;
  }
  return true;
}

std::vector<Tensor> sample_with_one_leading_dim(const Pair& pair) {
  if (std::ranges::count(pair.ranks, 1) == 0) return {};
  const Graph graph = with_leading_dims(pair.before(), [](const std::string&) { return 1; });
  Samples samples(graph, pair.options.sampling);
  return samples.at(0) != nullptr ? samples.at(0)->inputs : std::vector<Tensor>();
}

}  // namespace

namespace stages {

void verify_at_some_ranks(Pair& pair) {
  const Graph& before = pair.before();
  const InputHints& hints = pair.options.sampling.hints;
  pair.options.varies_ranks = false;
  std::optional<Verification> weakest;
  // The user's own shapes and samples say which ranks to run.
  const bool are_given = !hints.given.empty() || !hints.shapes.empty();
  if (are_given) weakest = run_stages(before, pair.after(), pair.options);
  for (int rank = 0; !are_given && rank <= kMostLeadingDims && pair.ranks.size() < kRanksTried; ++rank) {
    if (try_ranks(pair, [=](const std::string&) { return rank; }, weakest)) pair.ranks.push_back(rank);
  }
  // An input that is declared with `*` need not have the rank of the others.
  const auto is_open_here = [&](const Input& input) { return is_open(before, input); };
  const bool may_differ = !pair.ranks.empty() && std::ranges::count_if(before.inputs, is_open_here) > 1;
  for (const Input& input : before.inputs) {
    const Value& value = before.values[input.value];
    if (!may_differ || !is_open_here(input) || value.declared->last_dims) continue;
    for (const int own : {0, 2})
      try_ranks(pair, [&](const std::string& name) { return name == value.name ? own : 1; }, weakest);
  }
  if (!weakest)
    throw NeverDefined(
        "the graph is undefined at every rank that was tried; describe its inputs with --shape or --inputs");
  pair.result = *std::move(weakest);
}

void prove_for_every_rank(Pair& pair) {
  Verification& result = pair.result;
  std::string blocker = "a conversion is only proved at one rank at a time";
  if (pair.options.prove && !pair.options.contract.is_lossy) {
    ProofOptions asked = pair.proof_options(sample_with_one_leading_dim(pair));
    asked.is_for_every_rank = true;
    Proof proof = pair.prove(asked);
    blocker = proof.blocker();
    // An operator that both graphs have needs no rank.
    if (!proof.theorem) proof = pair.prove(pair.proof_options());
    if (proof.theorem) {
      result = {.warnings = result.warnings, .inexact_on = result.inexact_on, .hazards = result.hazards};
      return pair.accept(std::move(proof));
    }
  }
  if (result.verdict > Verdict::Bounded || pair.ranks.empty()) return;
  if (result.verdict != Verdict::Bounded) result.blocker = blocker;
  result.verdict = Verdict::Bounded;
  result.ranks = pair.ranks;
  result.advice = "declare the ranks that you need, or accept this with --require bounded";
}

}  // namespace stages
}  // namespace passproof
