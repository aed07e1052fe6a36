#include "fuzz/attack/mutants.h"

#include "core/formats/text/text.h"
#include "fuzz/attack/judge.h"
#include "fuzz/attack/unfolding.h"
#include "generators/mutate/mutate.h"
#include "properties/refuter/samples.h"
#include "properties/search/prove.h"

namespace passproof::soundness {
namespace {

constexpr int kTrials = 4;
constexpr int kMostOperators = 6;
// Without a limit, one wrong pair in a hundred would take three quarters of the time.
constexpr double kSecondsForAQuery = 0.2;

}  // namespace

GraphPair generate_pair(Choices& choices) {
  const int operators = choices.between(1, kMostOperators);
  Graph before = generate_graph(choices, {.nodes = operators});
  Graph after = decomposed(before);
  return {std::move(before), std::move(after)};
}

bool is_proved(const Graph& before, const Graph& after, Floats floats, const std::vector<Tensor>& sample) {
  Solver solver;
  solver.allow(kSecondsForAQuery);
  return prove(before, after, {.floats = floats, .sample = sample}, solver).theorem.has_value();
}

void attack(const GraphPair& pair, Floats floats, int count, Choices& choices, MutantTally& tally,
            const Prover& prover) {
  const Sampling sampling{.seed = static_cast<uint64_t>(choices.pick(256)),
                          .trials = kTrials,
                          .hints = {.special_floats = floats == Floats::Exact}};
  Samples samples(pair.before, sampling);
  ++tally.pairs;
  if (samples.at(0) == nullptr || !prover(pair.before, pair.after, floats, samples.at(0)->inputs)) {
    ++tally.unproved_pairs;
    return;
  }
  std::vector<Inputs> candidates = pair.telling_inputs;
  for (size_t i = 0; pair.telling_inputs.empty() && samples.at(i) != nullptr; ++i)
    candidates.push_back(samples.at(i)->inputs);
  const Judge judge(pair.before, candidates, floats);
  std::set<std::string> seen;
  for (int i = 0; i < count && judge.has_inputs(); ++i) {
    std::optional<Graph> mutant = mutant_of(pair.after, choices);
    // No runtime loads a model that misstates an element type.
    if (mutant && choices.pick(64) == 63)
      mutant->values[mutant->outputs.at(0).value].declared = Type{DType::I16};
    if (!mutant || !seen.insert(to_text(*mutant)).second) continue;
    ++tally.mutants;
    const std::optional<Difference> difference = judge.tell_apart(*mutant);
    if (!difference) continue;
    ++tally.told_apart;
    // A sample that hides the difference, or none, has wrong inner lemmas attempted too.
    if (!prover(pair.before, *mutant, floats, choices.chance(70) ? samples.at(0)->inputs : Inputs()))
      continue;
    tally.false_proofs.push_back(fmt::format("{}: proved ({}), although {}\n{}\n{}", pair.context,
                                             to_string(floats), difference->message, to_text(pair.before),
                                             to_text(*mutant)));
  }
}

std::optional<std::string> fuzz_prover(std::span<const uint8_t> bytes) {
  // The change is drawn from the first bytes, so that it does not run out of them.
  constexpr size_t kChangeBytes = 16;
  Choices change(bytes.first(std::min(bytes.size(), kChangeBytes)));
  Choices graph(bytes.subspan(std::min(bytes.size(), kChangeBytes)));
  MutantTally tally;
  const Floats floats = change.chance(10) ? Floats::Exact : Floats::Real;
  const GraphPair pair = change.chance(50) ? generate_hostile_pair(graph) : generate_pair(graph);
  attack(pair, floats, 1, change, tally);
  return tally.false_proofs.empty() ? std::nullopt : std::optional(tally.false_proofs.front());
}

}  // namespace passproof::soundness
