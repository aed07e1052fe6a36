#include "properties/verify/stages.h"
#include "core/ir/ranks.h"

namespace passproof {
namespace {

/// A pair is open until it is refuted, or a proof of it is accepted.
enum class When : uint8_t { Open, Refuted, Always };

struct Stage {
  int kinds;
  When when;
  void (*run)(Pair&);
  bool (*applies)(const Pair&) = nullptr;
};

bool proves(const Pair& pair) { return pair.options.prove; }
bool explains(const Pair& pair) { return pair.options.explain && !pair.avoids_runs; }
bool has_theorem(const Pair& pair) { return pair.proof.theorem.has_value(); }
bool searches_first(const Pair& pair) { return pair.searches_first; }
bool searches_last(const Pair& pair) { return !pair.searches_first; }
bool has_runs(const Pair& pair) { return !pair.avoids_runs; }
bool is_matched(const Pair& pair) { return pair.conversion.is_matched; }

const auto& stage_table() {
  using namespace stages;
  using enum When;
  using enum Pair::Kind;
  static constexpr auto kStages = std::to_array<Stage>({
      {kOpenRank, Open, verify_at_some_ranks},
      {kOpenRank, Open, prove_for_every_rank},
      // This finds out whether the pair is a conversion.
      {kPlain, Open, check_form},
      {kConversion, Open, erase_roundings},
      {kPlain, Open, decide_large_pair, proves},
      {kPlain | kConversion, Open, find_inputs},

      {kPlain, Open, try_changed_weight, explains},
      {kPlain, Open, compare_runs, searches_first},
      {kPlain, Open, compare_element_types},
      // The queries of a refuted pair may still be wanted.
      {kPlain, Always, prove_for_all_sizes, proves},
      {kPlain, Open, challenge_proof, has_theorem},
      {kPlain, Open, accept_proof, has_theorem},
      {kPlain, Open, compare_runs, searches_last},
      {kPlain, Open, try_unusual_inputs, proves},
      {kPlain, Open, prove_at_sampled_sizes},
      {kPlain, Refuted, locate_fault, explains},

      {kConversion, Open, measure_conversion},
      {kConversion, Open, restore_weights},
      {kConversion, Open, prove_structure, proves},
      {kConversion, Open, refute_structure},
      {kConversion, Always, judge_errors, is_matched},

      {kPlain | kConversion, Always, look_for_hazard, has_runs},
      {kPlain, Always, measure_outputs, explains},
      {kPlain, Always, limit_error},
  });
  return kStages;
}

}  // namespace

Pair::Pair(const Graph& before, const Graph& after, VerifyOptions asked)
    : written{&before, &after},
      options(std::move(asked)),
      solver(options.dump_smt, options.dump_prefix),
      kind(options.varies_ranks && has_open_rank(before) ? kOpenRank : kPlain) {}

ProofOptions Pair::proof_options(std::vector<Tensor> sample) const {
  return {.floats = options.contract.floats,
          .empty_dims = options.sampling.hints.empty_dims,
          .assumptions = options.contract.assumptions,
          .sample = std::move(sample),
          .wants_certificate = options.wants_certificate,
          .profile = options.profile};
}

void Pair::accept(Proof found) {
  result.verdict = verdict_of(found.theorem.value());
  result.proof.add(found.theorem->summary());
  result.certificate = std::move(found.certificate);
  if (!found.theorem->summary().sizes.empty()) result.sizes.push_back(found.theorem->summary().sizes);
  if (result.verdict == Verdict::Proved) result.changed_weight.clear();
  is_accepted = true;
}

Verification run_stages(const Graph& before, const Graph& after, const VerifyOptions& options) {
  Pair pair(before, after, options);
  Verification& result = pair.result;
  for (const Stage& stage : stage_table()) {
    const bool is_due =
        stage.when == When::Always ||
        (result.failure ? stage.when == When::Refuted : stage.when == When::Open && !pair.is_accepted);
    if (pair.is_closed || (stage.kinds & pair.kind) == 0 || !is_due ||
        (stage.applies != nullptr && !stage.applies(pair)))
      continue;
    stage.run(pair);
    if (result.failure) result.verdict = Verdict::Refuted;
  }
  if (result.failure) result.certificate.clear();
  return std::move(result);
}

}  // namespace passproof
