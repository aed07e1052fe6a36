// Searches for a proof that a rewrite keeps outputs, shapes and edge multiplicity. Nothing in this folder is
// trusted: it only suggests steps, which the kernel checks.
#pragma once

#include <optional>
#include <string>

#include "core/eval/assumptions.h"
#include "core/eval/infer.h"
#include "properties/extensions/extensions.h"
#include "properties/kernel/theorem.h"
#include "properties/refuter/candidate_input.h"
#include "properties/refuter/locate.h"
#include "properties/search/profile.h"
#include "properties/solver/solver.h"

namespace passproof {

struct ProofOptions {
  Floats floats = Floats::Exact;
  EmptyDims empty_dims = EmptyDims::Excluded;
  Sizes sizes;  ///< Not empty: prove it at these sizes only.
  /// The pass only regroups, so each value must also keep its readers. Needs origins on BEFORE.
  bool regroups = false;
  Assumptions assumptions;
  std::vector<Tensor> sample;  ///< Inputs of BEFORE, or none. A run on them suggests which values are equal.
  /// If set, the proof is about the graphs without their roundings, and `sample` fits those.
  std::optional<std::array<kernel::Erasing, 2>> erasing;
  /// Of the inputs whose rank is open. `sample` then has one leading dimension.
  bool is_for_every_rank = false;
  /// There is no sample, and the model is large. So values that BEFORE keeps apart are taken to differ.
  bool hurries = false;
  bool wants_candidates = false;
  bool wants_certificate = false;
  /// After so much, no further lemma is tried. It is counted in terms that are built, of which three million
  /// take about a second.
  int64_t work = INT64_MAX;
  SearchProfile* profile = nullptr;
};

struct Obligation {
  Answer answer = Answer::Holds;
  std::string reason;  ///< Why it does not hold.
  /// It fails on the graphs themselves, and not merely on what the solver was told about them.
  bool confirmed = false;
};

struct Proof {
  std::optional<kernel::Theorem> theorem;
  std::string certificate;

  // Without a theorem.
  Obligation outputs;  ///< And their shapes.
  Obligation multiplicity;
  std::optional<WeightCheck> moved;  ///< All else is proved, but this weight is too far from its original.
  std::vector<CandidateInput> candidates;
  int operators = 0;  ///< Of AFTER.
  int proved_operators = 0;

  const std::string& blocker() const { return outputs.reason.empty() ? multiplicity.reason : outputs.reason; }
};

/// The graphs must be valid.
Proof prove(const Graph& before, const Graph& after, const ProofOptions& options, Solver& solver);

/// For graphs that differ: which of their values are equal all the same.
Matches find_matches(const Graph& before, const Graph& after, const ProofOptions& options, Solver& solver);

}  // namespace passproof
