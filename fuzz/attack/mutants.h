// Attacks the prover: whenever the judge can tell two graphs apart, they must not be proved equal.
//
// A pair that is proved gets one small change to AFTER, and the prover is then asked without the runs that
// would normally have refuted the pair first.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "core/ir/graph.h"
#include "generators/choices/choices.h"
#include "properties/verdict.h"

namespace passproof::soundness {

struct GraphPair {
  Graph before;
  Graph after;
  std::string context = "ordinary";
  /// Inputs on which a difference would show, although sampling would not find them.
  std::vector<std::vector<Tensor>> telling_inputs;
};

/// A generated graph, and the same with composites replaced by their parts and constants folded.
GraphPair generate_pair(Choices& choices);
/// A right rewrite among large constants that cancel, tiny coefficients, masks, guards, loops that may run
/// zero times, empty axes, halves or huge sizes.
GraphPair generate_hostile_pair(Choices& choices);

/// `sample` is an input of BEFORE, or empty.
using Prover = std::function<bool(const Graph& before, const Graph& after, Floats floats,
                                  const std::vector<Tensor>& sample)>;
bool is_proved(const Graph& before, const Graph& after, Floats floats, const std::vector<Tensor>& sample);

struct MutantTally {
  int64_t pairs = 0;
  int64_t unproved_pairs = 0;  ///< They are not mutated.
  int64_t mutants = 0;
  int64_t told_apart = 0;  ///< The prover is asked about each of these.
  std::vector<std::string> false_proofs;
};

/// Tries `count` mutants of the pair, if that is proved.
void attack(const GraphPair& pair, Floats floats, int count, Choices& choices, MutantTally& tally,
            const Prover& prover = is_proved);

/// For libFuzzer: the false proof that the bytes lead to, if any.
std::optional<std::string> fuzz_prover(std::span<const uint8_t> bytes);

}  // namespace passproof::soundness
