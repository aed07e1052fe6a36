// A pair whose inputs have an open rank is run at a few ranks, and then proved for all, or for those.
#include "core/ir/ranks.h"
#include <algorithm>
#include "core/ops/validate.h"
#include "core/support/clock.h"
#include "properties/search/prove.h"
#include "properties/verify/pair.h"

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

class RankVerifier {
 public:
  RankVerifier(const Graph& before, const Graph& after, const VerifyOptions& options)
      : before_(before), after_(after), options_(options) {}

  Verification run() && {
    const InputHints& hints = options_.sampling.hints;
    // The user's own shapes and samples say which ranks to run.
    if (!hints.given.empty() || !hints.shapes.empty()) take(verify_as_declared(before_, after_, options_));
    for (int rank = 0; hints.given.empty() && hints.shapes.empty() && rank <= kMostLeadingDims &&
                       ranks_.size() < kRanksTried;
         ++rank) {
      if (try_ranks([=](const std::string&) { return rank; })) ranks_.push_back(rank);
    }
    try_unequal_ranks();
    if (!result_)
      throw NeverDefined(
          "the graph is undefined at every rank that was tried; describe its inputs with --shape or "
          "--inputs");
    if (result_->failure || !options_.prove || options_.contract.is_lossy)
      return bounded("a conversion is only proved at one rank at a time");
    Solver solver(options_.dump_smt, options_.dump_prefix);
    ProofOptions asked{.floats = options_.contract.floats,
                       .empty_dims = hints.empty_dims,
                       .assumptions = options_.contract.assumptions,
                       .wants_certificate = options_.wants_certificate};
    asked.is_for_every_rank = true;
    asked.sample = sample_with_one_leading_dim();
    Proof proof = prove(before_, after_, asked, solver);
    const std::string blocker = proof.blocker();
    // An operator that both graphs have needs no rank.
    asked.is_for_every_rank = false;
    asked.sample.clear();
    if (!proof.theorem) proof = prove(before_, after_, asked, solver);
    if (!proof.theorem) return bounded(blocker);
    return {.verdict = verdict_of(*proof.theorem),
            .proof = proof.theorem->summary(),
            .certificate = std::move(proof.certificate),
            .warnings = result_->warnings,
            .inexact_on = result_->inexact_on,
            .hazards = result_->hazards};
  }

 private:
  /// False if BEFORE has no meaning at these ranks.
  bool try_ranks(const std::function<int(const std::string&)>& count) {
    if (result_ && (result_->failure || is_out_of_time())) return false;
    const Graph before = with_leading_dims(before_, count);
    VerifyOptions options = options_;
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
        return count(name) + spelled_out(before_, name) - spelled_out(after_, name);
      };
      take(verify_as_declared(before, with_leading_dims(after_, same_rank), options));
    } catch (const NeverDefined&) {
      return false;
    }
    return true;
  }

  /// An input that is declared with `*` need not have the rank of the others.
  void try_unequal_ranks() {
    const auto is_open_here = [&](const Input& input) { return is_open(before_, input); };
    if (ranks_.empty() || std::ranges::count_if(before_.inputs, is_open_here) < 2) return;
    for (const Input& input : before_.inputs) {
      const Value& value = before_.values[input.value];
      if (!is_open_here(input) || value.declared->last_dims) continue;
      for (const int own : {0, 2})
        try_ranks([&](const std::string& name) { return name == value.name ? own : 1; });
    }
  }

  /// The weakest result stands.
  void take(Verification result) {
    if (result_ && result.hazards.empty()) result.hazards = result_->hazards;
    if (result_ && result.unmeasured.empty()) result.unmeasured = result_->unmeasured;
    if (result_) result_->unmeasured = result.unmeasured;
    if (result_) result.proof.level = std::min(result.proof.level, result_->proof.level);
    if (!result_ || result.verdict >= result_->verdict) result_ = std::move(result);
  }

  std::vector<Tensor> sample_with_one_leading_dim() const {
    if (std::ranges::count(ranks_, 1) == 0) return {};
    const Graph graph = with_leading_dims(before_, [](const std::string&) { return 1; });
    Samples samples(graph, options_.sampling);
    return samples.at(0) != nullptr ? samples.at(0)->inputs : std::vector<Tensor>();
  }

  Verification bounded(const std::string& blocker) {
    if (result_->verdict > Verdict::Bounded || ranks_.empty()) return *std::move(result_);
    if (result_->verdict != Verdict::Bounded) result_->blocker = blocker;
    result_->verdict = Verdict::Bounded;
    result_->ranks = ranks_;
    result_->advice = "declare the ranks that you need, or accept this with --require bounded";
    return *std::move(result_);
  }

  const Graph& before_;
  const Graph& after_;
  const VerifyOptions& options_;
  std::optional<Verification> result_;
  std::vector<int> ranks_;
};

}  // namespace

Verification verify_at_every_rank(const Graph& before, const Graph& after, const VerifyOptions& options) {
  return RankVerifier(before, after, options).run();
}

}  // namespace passproof
