// Attacks the prover: whenever the judge can tell two graphs apart, they must not be proved equal.
//
// A pair that is proved gets one small change to AFTER, and the prover is then asked without the runs that
// would normally have refuted the pair first.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "core/ir/graph.h"
#include "fuzz/attack/judge.h"
#include "generators/choices/choices.h"
#include "properties/certificate/certificate.h"
#include "properties/search/prove.h"
#include "properties/verdict.h"

namespace passproof::soundness {

struct GraphPair {
  Graph before;
  Graph after;
  std::string context = "ordinary";
  /// Inputs on which a difference would show, although sampling would not find them.
  std::vector<std::vector<Tensor>> telling_inputs;
  Contract question;
  /// It rounds, or has infinities, so only a gross difference in an ordinary run tells a mutant apart.
  bool is_judged_in_floats = false;
};

/// A generated graph, and the same with composites replaced by their parts and constants folded.
GraphPair generate_pair(Choices& choices);
/// A right rewrite among large constants that cancel, tiny coefficients, masks, guards, loops that may run
/// zero times, empty axes, halves or huge sizes.
GraphPair generate_hostile_pair(Choices& choices);

/// One under `lossy`, masks or other assumptions, at an open rank, around a pole, or of ATen.
GraphPair generate_pair_in_a_context(Choices& choices);

/// The search and the kernel, with no run that could refute first. `sample` is an input of BEFORE, or empty.
Proof prove_as_asked(const Graph& before, const Graph& after, const Contract& question, const Inputs& sample,
                     bool wants_certificate = false);
using Prover = std::function<bool(const Graph& before, const Graph& after, const Contract& question,
                                  const Inputs& sample)>;
bool is_proved(const Graph& before, const Graph& after, const Contract& question, const Inputs& sample);
/// What a runtime has against a pair; empty if nothing.
using Referee = std::function<std::string(const GraphPair& pair, const Graph& after)>;

struct Trials {
  Inputs sample;
  std::unique_ptr<Judge> judge;
};
/// Nothing if BEFORE has no value on any input that was tried.
std::optional<Trials> trials_of(const GraphPair& pair, Choices& choices);

struct MutantTally {
  int64_t pairs = 0;
  int64_t unproved_pairs = 0;  ///< They are not mutated.
  int64_t mutants = 0;
  int64_t told_apart = 0;  ///< The prover is asked about each of these.
  int64_t refereed = 0;    ///< They were proved, and the judge saw no difference.
  std::vector<std::string> false_proofs;
};

/// Tries `count` mutants of the pair, if that is proved.
void attack(const GraphPair& pair, int count, Choices& choices, MutantTally& tally,
            const Prover& prover = is_proved, const Referee& referee = nullptr);

/// For libFuzzer: the false proof that the bytes lead to, if any.
std::optional<std::string> fuzz_prover(std::span<const uint8_t> bytes);

}  // namespace passproof::soundness
