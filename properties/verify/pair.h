// What the stages of `verify` share.
#pragma once

#include "properties/refuter/probes.h"
#include "properties/search/prove.h"
#include "properties/verify/verify.h"

namespace passproof {

/// What is known of a conversion to fewer bits.
struct Conversion {
  Graph plain_before;     ///< Without its roundings.
  kernel::Erased erased;  ///< AFTER without its roundings.
  std::array<kernel::Erasing, 2> erasing;
  std::vector<Original> originals;
  std::vector<Tensor> sample;  ///< For `plain_before`.
  std::string misread_codes;
  bool is_calibrated = false;  ///< The samples stay within the ranges that its quantizers have.
  bool is_matched = false;     ///< Its weights have been looked for among the originals.
  bool is_all_restored = false;
  double error = 0;  ///< Of `erased`.
};

/// The options' assumptions must have been settled.
class Pair {
 public:
  /// Bits, so that a stage can serve several.
  enum Kind : uint8_t { kPlain = 1, kConversion = 2, kOpenRank = 4 };

  Pair(const Graph& before, const Graph& after, VerifyOptions asked);

  /// What is run: with masks assumed, graphs in which they are minus infinity.
  const Graph& before() const { return masked[0] ? *masked[0] : *written[0]; }
  const Graph& after() const { return masked[1] ? *masked[1] : *written[1]; }
  Samples& samples() { return samples_ ? *samples_ : samples_.emplace(before(), options.sampling); }
  /// Empty if BEFORE cannot be run.
  std::vector<Tensor> first_inputs() {
    return samples().at(0) != nullptr ? samples().at(0)->inputs : std::vector<Tensor>();
  }
  Prober prober() { return {before(), after(), options.contract, options.sampling, samples()}; }
  void announce(std::string_view progress) const {
    if (options.on_stage) options.on_stage(progress);
  }

  ProofOptions proof_options(std::vector<Tensor> sample = {}) const;
  /// About the graphs as they are written.
  Proof prove(const ProofOptions& asked) { return passproof::prove(*written[0], *written[1], asked, solver); }
  /// Takes the verdict and the certificate from a proof that has a theorem.
  void accept(Proof found);

  std::array<const Graph*, 2> written;
  std::array<std::optional<Graph>, 2> masked;
  VerifyOptions options;
  Solver solver;
  Verification result;

  Kind kind;
  bool is_accepted = false;
  bool is_closed = false;          ///< No further stage runs.
  std::string narrowing;           ///< How AFTER narrows its inputs.
  std::optional<Failure> retyped;  ///< A refutation that needs no run. One that has a witness is preferred.
  bool searches_first = false;
  bool avoids_runs = false;  ///< The pair is large, and was decided without the samples.
  std::shared_ptr<const Absence> cannot_run;
  Proof proof;
  std::string lost_constant;
  Conversion conversion;
  std::vector<int> ranks;  ///< At which it has been run.

 private:
  std::optional<Samples> samples_;
};

}  // namespace passproof
