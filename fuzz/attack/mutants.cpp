#include "fuzz/attack/mutants.h"

#include "core/ir/ranks.h"
#include "core/text/text.h"
#include "fuzz/attack/judge.h"
#include "fuzz/attack/unfolding.h"
#include "generators/mutate/mutate.h"
#include "properties/refuter/samples.h"
#include "properties/search/grids.h"
#include "properties/search/originals.h"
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

Proof prove_as_asked(const Graph& before, const Graph& after, const Contract& question, const Inputs& sample,
                     bool wants_certificate) try {
  ProofOptions options{.floats = question.floats,
                       .assumptions = question.assumptions,
                       .is_for_every_rank = has_open_rank(before),
                       .wants_certificate = wants_certificate};
  if (!options.is_for_every_rank) options.sample = sample;
  if (question.is_lossy) {
    kernel::Erasing& erasing = options.erasing.emplace().back();
    erasing.grids = search::guess_grids(after);
    search::Guesses guesses =
        search::guess_originals(kernel::erased(after, erasing), kernel::originals_in(before));
    erasing.sources = std::move(guesses.fitting);
    erasing.sources.merge(guesses.misfits);
  }
  Solver solver;
  solver.allow(kSecondsForAQuery);
  return prove(before, after, options, solver);
} catch (const Error&) {
  return {};
}

bool is_proved(const Graph& before, const Graph& after, const Contract& question, const Inputs& sample) {
  return prove_as_asked(before, after, question, sample).theorem.has_value();
}

std::optional<Trials> trials_of(const GraphPair& pair, Choices& choices) {
  const Sampling sampling{.seed = static_cast<uint64_t>(choices.pick(256)),
                          .trials = kTrials,
                          .hints = {.special_floats = pair.question.floats == Floats::Exact,
                                    .assumptions = pair.question.assumptions}};
  Samples samples(pair.before, sampling);
  if (samples.at(0) == nullptr) return std::nullopt;
  std::vector<Inputs> candidates = pair.telling_inputs;
  for (size_t i = 0; pair.telling_inputs.empty() && samples.at(i) != nullptr; ++i)
    candidates.push_back(samples.at(i)->inputs);
  Trials trials{samples.at(0)->inputs, std::make_unique<Judge>(pair.before, candidates, pair.question.floats,
                                                               pair.is_judged_in_floats)};
  return trials.judge->has_inputs() ? std::optional(std::move(trials)) : std::nullopt;
}

void attack(const GraphPair& pair, int count, Choices& choices, MutantTally& tally, const Prover& prover,
            const Referee& referee) {
  const std::optional<Trials> trials = trials_of(pair, choices);
  ++tally.pairs;
  if (!trials || !prover(pair.before, pair.after, pair.question, trials->sample)) {
    ++tally.unproved_pairs;
    return;
  }
  std::set<std::string> seen;
  for (int i = 0; i < count; ++i) {
    std::optional<Graph> mutant = mutant_of(pair.after, choices);
    // No runtime loads a model that misstates an element type.
    if (mutant && choices.pick(64) == 63 && !mutant->producer(mutant->outputs.at(0).value).is_parameter())
      mutant->values[mutant->outputs.at(0).value].declared = Type{DType::I16};
    if (!mutant || !seen.insert(to_text(*mutant)).second) continue;
    ++tally.mutants;
    const std::optional<Difference> difference = trials->judge->tell_apart(*mutant);
    tally.told_apart += difference ? 1 : 0;
    // A sample that hides the difference, or none, has wrong inner lemmas attempted too.
    if ((!difference && !referee) ||
        !prover(pair.before, *mutant, pair.question, choices.chance(70) ? trials->sample : Inputs()))
      continue;
    tally.refereed += difference ? 0 : 1;
    if (const std::string message = difference ? difference->message : referee(pair, *mutant);
        !message.empty())
      tally.false_proofs.push_back(fmt::format("{}: proved{}, although {}\n{}\n{}", pair.context,
                                               pair.question.flags(), message, to_text(pair.before),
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
  GraphPair pair = change.chance(50) ? generate_hostile_pair(graph) : generate_pair(graph);
  pair.question.floats = floats;
  attack(pair, 1, change, tally);
  return tally.false_proofs.empty() ? std::nullopt : std::optional(tally.false_proofs.front());
}

}  // namespace passproof::soundness
