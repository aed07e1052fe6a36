// Decides whether one graph means the same as another, knowing nothing of the pass between them.
#pragma once

#include <array>
#include <cmath>
#include <functional>
#include <string>
#include <vector>

#include "core/eval/correspondence.h"
#include "core/support/error.h"
#include "core/support/files.h"
#include "properties/refuter/errors.h"
#include "properties/refuter/hazards.h"
#include "properties/refuter/layers.h"
#include "properties/refuter/locate.h"
#include "properties/refuter/samples.h"
#include "properties/search/profile.h"
#include "properties/verdict.h"
#include "properties/verify/runtime.h"

namespace passproof {

struct VerifyOptions {
  Contract contract;
  Sampling sampling{.trials = 24};
  Path dump_smt;
  std::string dump_prefix;
  /// False: only look for a difference. The verdict is then never `proved`, `approximates` or `bounded`.
  bool prove = true;
  /// Also find where a refutation starts, and whether a real proof is known not to be exact.
  bool explain = false;
  bool counts_hazards = false;  ///< Look briefly for one, even without `explain`.
  bool wants_certificate = false;
  bool varies_ranks = true;  ///< False: an input of an open rank has that of the samples.
  SearchProfile* profile = nullptr;
  double seconds = HUGE_VAL;                       ///< After this, the best verdict so far stands.
  std::function<void(std::string_view)> on_stage;  ///< Is told what the work has turned to.
  Matching matching;
  /// Of BEFORE and of AFTER. They have the last word. Beside one, our interpreter stands in for the other.
  std::array<Runtime*, 2> runtimes{};
  std::array<Written, 2> written;  ///< What they run.
  /// Runs the converter again without these nodes, and returns the error; infinite if that is too large.
  std::function<double(std::vector<std::string>)> error_if_kept;
  /// Set by `verify` itself: a conversion's errors in the runtime, or none if that cannot tell.
  std::function<Measurement(Samples&)> measure_in_runtime;
};

struct Verification {
  Verdict verdict = Verdict::Unsupported;
  ProofSummary proof;              ///< Of a bounded one: the sum over its sizes.
  std::string certificate;         ///< Of a proof for all sizes, if it was asked for.
  std::optional<Failure> failure;  ///< Of a refutation.
  std::string blocker;             ///< What stood in the way of a proof.
  std::vector<std::string> warnings;

  std::optional<Location> location;  ///< Of a refutation.
  std::string inexact_on;    ///< Of a real proof: special values on which the graphs were seen to differ.
  std::vector<Sizes> sizes;  ///< At which a bounded proof holds.
  /// Without a full proof: the operators of AFTER, and how many are outside the regions that blocked it.
  int operators = 0;
  int proved_operators = 0;
  std::vector<std::string> assumptions;  ///< As flags.

  // Only with `explain`, and short of a proof.
  std::vector<OutputError> errors;
  std::string changed_weight;
  std::string masks;  ///< The kinds of padding mask that show a refutation, if not all do.
  std::string advice;

  std::vector<Hazard> hazards;
  /// Of a bounded proof for inputs of an open rank: the numbers of leading dimensions.
  std::vector<int> ranks;
  // Under `lossy`.
  std::string measured_on;  ///< Which samples, in words.
  std::string unmeasured;   ///< Why the limit on the error that the user has set is not known to hold.
  Accuracy accuracy;

  std::optional<RuntimeOpinion> runtime;
  std::optional<Correspondence> correspondence;  ///< If the graphs are not called alike.
};

/// A run has told apart two graphs that the kernel proved equal, which is a fault of passproof's.
struct FalseProof : std::logic_error {
  explicit FalseProof(Failure shown)
      : std::logic_error("a run contradicts a proof: " + shown.message), failure(std::move(shown)) {}

  Failure failure;
};

class NeverDefined : public InputError {
  using InputError::InputError;
};

/// BEFORE must be valid; an invalid AFTER is refuted. Throws NeverDefined if BEFORE is defined on no input
/// that could be found, since a proof would then say nothing.
Verification verify(const Graph& before, const Graph& after, VerifyOptions options = {});

/// Where the graphs part ways on a witness. `sample` is any other input, with nothing special about it.
std::optional<Location> locate_difference(const Graph& before, const Graph& after,
                                          const std::vector<Tensor>& witness, const Contract& contract,
                                          const std::vector<Tensor>& sample = {});

/// Throws NeverDefined, unless the samples show the graph to be defined or it cannot be run at all.
void require_defined(Samples& samples);

}  // namespace passproof
