// Joins the prover and the refuter into one verdict.
#include <algorithm>
#include <set>

#include "core/support/clock.h"
#include "core/support/error.h"
#include "properties/extensions/extensions.h"
#include "properties/refuter/boundaries.h"
#include "properties/refuter/closeness.h"
#include "properties/refuter/interface.h"
#include "properties/refuter/piece.h"
#include "properties/refuter/probes.h"
#include "properties/refuter/witness.h"
#include "properties/search/prove.h"
#include "properties/verify/form.h"
#include "properties/verify/near_misses.h"
#include "properties/verify/pair.h"

namespace passproof {
namespace {

/// Below this much work for one run, trying every sample costs less than a proof does.
constexpr int64_t kQuickRun = 50'000;
/// If a run computes or reads more elements, a proof is first tried without one to suggest its matches.
constexpr double kElementsOfASlowRun = 1e8;
constexpr int64_t kWorkOfAProofWithoutARun = 25'000'000;
constexpr int64_t kWorkAfterAProof = 500'000;
constexpr int64_t kWorkWithoutAProof = 10'000'000;
constexpr size_t kMostBoundedSizes = 2;
constexpr double kSecondsToLocate = 10;
constexpr int64_t kWorkOfAnUnlikelyProof = 3'000'000;

/// Draws that do not pair up are wrong already. Giving each its own stream shows that in the values.
Failure unpaired_failure(const Obligation& multiplicity, const Graph& before, const Graph& after,
                         Samples& samples, const Contract& contract) {
  Failure failure{FailureKind::Multiplicity, multiplicity.reason};
  if (samples.at(0) == nullptr) return failure;
  constexpr RunOptions kOwnStreams{.draws = Draws::Independent};
  const Sample sample{samples.at(0)->inputs, run(before, samples.at(0)->inputs, kOwnStreams)};
  std::optional<Failure> shown =
      sample.result.failure ? std::nullopt : compare_on(before, after, sample, contract, kOwnStreams).failure;
  if (!shown) return failure;
  shown->message += ": " + multiplicity.reason;
  return *std::move(shown);
}

/// The size that each symbol has in these inputs.
Sizes sizes_in(const Facts& declared, const std::vector<Tensor>& inputs) {
  Sizes sizes;
  for (size_t i = 0; i < declared.size(); ++i) {
    const Dims dims = declared[i].type.dims.value_or(Dims{});
    for (size_t axis = 0; axis < dims.size(); ++axis) {
      if (!dims[axis].is_constant()) sizes[dims[axis].symbol_name()] = inputs[i].shape()[axis];
    }
  }
  return sizes;
}

double stored_elements(const Graph& graph) {
  double count = 0;
  for (const Node& node : graph.nodes)
    count += node.is_constant() ? static_cast<double>(node.payload().size()) : 0;
  return count;
}

/// The graph is defined on these inputs, and each output has elements. Only the nodes that inference leaves
/// in doubt are run, with what they read. In most models those compute positions and masks, and cost little.
bool is_defined_on(const Graph& graph, const std::vector<Tensor>& inputs, const Assumptions& assumptions) {
  const Facts facts = infer(graph, facts_of(inputs));
  const auto has_elements = [&](const Output& output) {
    return element_count(facts[output.value].type.static_shape().value_or(Shape{0})) > 0;
  };
  if (!meets_assumptions(graph, inputs, assumptions) || !std::ranges::all_of(graph.outputs, has_elements))
    return false;
  Graph doubtful = graph;
  doubtful.outputs.clear();
  for (ValueId value = 0; value < graph.value_count(); ++value) {
    const Node& node = graph.producer(value);
    const Fact& fact = facts[value];
    if (node.def == nullptr || fact.undefined) return false;
    const bool checks_elements =
        node.def->has(kChecksElements) && !(node.def->has(kElementwise) && is_float(fact.type.dtype));
    if (!node.bodies.empty() || (!fact.value && (fact.conditional || checks_elements)))
      doubtful.add_output(value);
  }
  return !run(doubtful, inputs, {.draws = Draws::Shared}).failure;
}

/// What is run in the graph's place: with masks assumed, one in which they are minus infinity.
std::optional<Graph> with_assumed_masks(const Graph& graph, const Assumptions& assumptions) {
  std::optional<kernel::Opened> open =
      assumptions.masks ? kernel::opened(graph, input_facts(graph), {.layers = true}, true) : std::nullopt;
  return open ? std::optional(std::move(open->graph)) : std::nullopt;
}

/// One pair whose interfaces agree.
class Verifier {
 public:
  Verifier(const Graph& before, const Graph& after, const VerifyOptions& options, Verification& result)
      : written_{&before, &after},
        masked_{with_assumed_masks(before, options.contract.assumptions),
                with_assumed_masks(after, options.contract.assumptions)},
        before_(masked_[0] ? *masked_[0] : before),
        after_(masked_[1] ? *masked_[1] : after),
        options_(options),
        result_(result),
        solver_(options.dump_smt, options.dump_prefix) {}

  /// `retyped` is a refutation that needs no run. One that has a witness is preferred.
  void decide(const std::string& narrowing, std::optional<Failure> retyped) {
    if (options_.prove && !retyped &&
        elements_at(infer(before_), {}) + stored_elements(before_) > kElementsOfASlowRun) {
      prove_without_a_run();
      const bool may_choose_inputs =
          narrowing.empty() && samples_.is_editable() && !sampling_.first && sampling_.hints.shapes.empty();
      avoids_runs_ = may_choose_inputs && (proof_.theorem ? needs_no_run() : refute_on_a_piece());
      if (avoids_runs_ && proof_.theorem) accept({*proof_.theorem});
      if (avoids_runs_) return;
    }
    begin("looking for inputs");
    require_defined(samples_);
    warn_if_empty();
    std::optional<Failure>& failure = result_.failure = refused_input(before_, after_, samples_, narrowing);
    const bool searches_first = !options_.prove || retyped || search_looks_cheaper();
    if (!failure && options_.explain) failure = try_changed_weight();
    if (!failure && searches_first) failure = search();
    if (!failure) failure = std::move(retyped);
    if (options_.prove && (!failure || solver_.is_dumping())) prove_for_all_sizes();
    // A campaign has no time for more than the samples.
    if (!failure && proof_.theorem && (options_.explain || !searches_first)) failure = second_line();
    if (!failure && proof_.theorem) return accept({*proof_.theorem});
    if (!failure && !searches_first) failure = search();
    if (!failure && options_.prove) failure = probe();
    if (failure) return refute();
    if (!options_.prove) result_.blocker = "no proof was asked for";
    if (const std::vector<kernel::Theorem> theorems = prove_at_sampled_sizes(); !theorems.empty())
      return accept(theorems);
    if (samples_.at(0) == nullptr) cannot_run_ = samples_.finder().failure();
    result_.verdict = cannot_run_ ? Verdict::Unsupported : Verdict::Tested;
    if (cannot_run_) result_.blocker = cannot_run_->message + "; and " + result_.blocker;
  }

  void look_for_a_hazard() {
    if (!avoids_runs_) add_hazard(before_, after_, samples_, options_, result_);
  }

  void measure() {
    if (result_.verdict != Verdict::Proved && !avoids_runs_ &&
        !(result_.failure && result_.failure->kind == FailureKind::Interface))
      result_.errors = measure_errors(before_, after_, samples_).errors;
  }

 private:
  void begin(std::string_view stage) const {
    if (options_.on_stage) options_.on_stage(stage);
  }

  std::optional<Failure> try_changed_weight() {
    const std::optional<ChangedWeight> weight = find_changed_weight(before_, after_);
    if (weight) result_.changed_weight = weight->description;
    return weight && weight->shown_by ? prober_.follow(*weight->shown_by) : std::nullopt;
  }

  /// Why no proof is to be expected, if AFTER is BEFORE without a tiny constant.
  std::string lost_constant(ProofOptions options) {
    const std::optional<LostConstant> lost =
        options_.explain ? find_lost_constant(*written_[0], *written_[1]) : std::nullopt;
    Solver undumped;
    options.work = kWorkOfAProofWithoutARun;
    return lost && prove(lost->without, *written_[1], options, undumped).theorem
               ? fmt::format("the graphs are equal, except that {} is gone", lost->description)
               : "";
  }

  void warn_if_empty() {
    const auto is_empty = [](const Fact& output) { return output.value && output.value.size() == 0; };
    if (const Sample* first = samples_.at(0); first != nullptr && first->result.effects.empty() &&
                                              std::ranges::all_of(first->result.outputs, is_empty))
      result_.warnings.emplace_back(
          "at the given sizes no output has any elements, so only shapes can differ there");
  }

  /// Telling rounding from a difference takes many runs, so a large pair that looks equal is proved first.
  bool search_looks_cheaper() {
    const Sample* sample = samples_.at(0);
    if (sample == nullptr || sample->result.work < kQuickRun) return true;
    const RunResult actual = run(after_, arguments_for(before_, after_, sample->inputs), kComparableRun);
    return !std::ranges::equal(sample->result.outputs, actual.outputs,
                               [](const Fact& a, const Fact& b) { return are_close(a.value, b.value, 1); });
  }

  std::optional<Failure> search() {
    begin("comparing runs");
    Comparison comparison = search_for_difference(before_, after_, samples_, options_.contract);
    cannot_run_ = comparison.unsupported;
    return std::move(comparison.failure);
  }

  ProofOptions proof_options(const Sample* sample) const {
    return {.floats = options_.contract.floats,
            .empty_dims = sampling_.hints.empty_dims,
            .assumptions = options_.contract.assumptions,
            .sample = sample != nullptr ? sample->inputs : std::vector<Tensor>(),
            .wants_certificate = options_.wants_certificate,
            .profile = options_.profile};
  }

  void prove_without_a_run() {
    begin("proving");

    ProofOptions options = proof_options(nullptr);
    options.hurries = true;
    options.work = kWorkOfAProofWithoutARun;
    proof_ = prove(*written_[0], *written_[1], options, solver_);
    // What is left to run is only a second line.
    if (proof_.theorem) samples_.finder().start_small();
  }

  /// After a proof with no rounded constant, a run could only show that BEFORE is defined somewhere.
  bool needs_no_run() const try {
    return proof_.theorem->summary().folds == 0 && options_.contract.hazards != Hazards::AreSought &&
           is_defined_on(before_, Samples(before_, sampling_).finder().guess(),
                         options_.contract.assumptions);
  } catch (const Error&) {
    return false;
  }

  bool refute_on_a_piece() {
    begin("trying a piece of the inputs");
    const std::optional<std::array<Graph, 2>> pieces = pieces_of(before_, after_);
    if (!pieces) return false;
    Samples samples((*pieces)[0], sampling_);
    const std::optional<Failure> small =
        search_for_difference((*pieces)[0], (*pieces)[1], samples, options_.contract).failure;
    result_.failure = small ? at_full_size(before_, after_, *pieces, *small) : std::nullopt;
    if (!result_.failure ||
        !meets_assumptions(before_, *result_.failure->witness, options_.contract.assumptions))
      return false;
    result_.verdict = Verdict::Refuted;
    if (options_.explain) {
      result_.changed_weight = find_changed_weight(before_, after_).value_or(ChangedWeight{}).description;
      result_.location = locate_difference((*pieces)[0], (*pieces)[1], *small->witness, options_.contract,
                                           samples.at(0)->inputs);
    }
    return true;
  }

  void prove_for_all_sizes() {
    if (proof_.theorem) return;
    begin("proving");
    ProofOptions options = proof_options(samples_.at(0));
    lost_constant_ = lost_constant(options);
    if (!lost_constant_.empty()) options.work = kWorkOfAnUnlikelyProof;
    options.wants_candidates = true;
    proof_ = prove(*written_[0], *written_[1], options, solver_);
    if (proof_.theorem) return;
    result_.blocker = !lost_constant_.empty()
                          ? lost_constant_
                          : (is_out_of_time() ? "the search was stopped, with " : "") + proof_.blocker();
    if (!lost_constant_.empty()) return;
    result_.operators = proof_.operators;
    result_.proved_operators = proof_.proved_operators;
  }

  /// A proof with inexact folds is about AFTER with other constants, so a run may still refute AFTER itself.
  std::optional<Failure> second_line() {
    std::optional<Failure> failure = prober_.try_boundaries(kWorkAfterAProof);
    if (failure && proof_.theorem->summary().folds == 0) throw FalseProof(*std::move(failure));
    return failure;
  }

  std::optional<Failure> probe() {
    begin("trying unusual inputs");
    if (proof_.multiplicity.confirmed)
      return unpaired_failure(proof_.multiplicity, before_, after_, samples_, options_.contract);
    for (const CandidateInput& candidate : proof_.candidates) {
      if (std::optional<Failure> failure = prober_.follow(candidate)) return failure;
    }
    if (std::optional<Failure> failure = prober_.try_landmarks_of_after()) return failure;
    return prober_.try_boundaries(kWorkWithoutAProof);
  }

  std::vector<kernel::Theorem> prove_at_sampled_sizes() {
    if (!options_.prove || proof_.multiplicity.answer != Answer::Holds || !lost_constant_.empty() ||
        is_out_of_time())
      return {};
    begin("proving at fixed sizes");
    const Facts declared = input_facts(before_);
    Solver undumped;
    std::vector<kernel::Theorem> theorems;
    std::set<Sizes> tried;
    for (size_t i = 0; i < kMostBoundedSizes && samples_.at(i) != nullptr; ++i) {
      ProofOptions options = proof_options(samples_.at(i));
      options.sizes = sizes_in(declared, options.sample);
      if (options.sizes.size() <= options.assumptions.dims.size() || !tried.insert(options.sizes).second)
        continue;
      std::optional<kernel::Theorem> theorem = prove(*written_[0], *written_[1], options, undumped).theorem;
      if (!theorem) return {};
      theorems.push_back(*std::move(theorem));
    }
    return theorems;
  }

  void accept(const std::vector<kernel::Theorem>& theorems) {
    result_.verdict = verdict_of(theorems.front());
    if (result_.verdict == Verdict::Proved) result_.changed_weight.clear();
    result_.certificate = std::move(proof_.certificate);
    for (const kernel::Theorem& theorem : theorems) {
      result_.proof.add(theorem.summary());
      if (!theorem.summary().sizes.empty()) result_.sizes.push_back(theorem.summary().sizes);
    }
    if (options_.explain && result_.proof.level == Floats::Real && !avoids_runs_)
      result_.inexact_on = prober_.special_difference();
  }

  void refute() {
    result_.verdict = Verdict::Refuted;
    const Failure& failure = *result_.failure;
    begin("locating the difference");
    if (options_.explain && failure.witness && failure.kind != FailureKind::Interface)
      result_.location = locate_difference(before_, after_, *failure.witness, options_.contract,
                                           proof_options(samples_.at(0)).sample);
    // The query on a whole model's output is too large to ask, but that on the faulty region is not.
    if (result_.location && solver_.is_dumping()) {
      prove(result_.location->before, result_.location->after,
            {.floats = options_.contract.floats, .wants_candidates = true}, solver_);
    }
  }

  std::array<const Graph*, 2> written_;  ///< What proofs are about.
  std::array<std::optional<Graph>, 2> masked_;
  const Graph& before_;
  const Graph& after_;
  const VerifyOptions& options_;
  Verification& result_;
  Solver solver_;
  const Sampling& sampling_ = options_.sampling;
  Samples samples_{before_, sampling_};
  Prober prober_{before_, after_, options_.contract, sampling_, samples_};
  Proof proof_;
  std::string lost_constant_;
  bool avoids_runs_ = false;  ///< The pair is large, and was decided without the samples.
  std::shared_ptr<const Absence> cannot_run_;
};

}  // namespace

Verification verify_same_meaning(const Graph& before, const Graph& after, const VerifyOptions& options) {
  const Facts before_facts = infer(before);
  Form form = compare_forms(before, before_facts, after);
  if (form.failure) return {.verdict = Verdict::Refuted, .failure = std::move(form.failure)};
  Verification result{.warnings = std::move(form.leniency.warnings)};
  Verifier verifier(before, after, options, result);
  verifier.decide(form.leniency.narrowing,
                  compare_output_dtypes(before, before_facts, after, *form.after_facts));
  verifier.look_for_a_hazard();
  if (options.explain) verifier.measure();
  return result;
}

std::optional<Location> locate_difference(const Graph& before, const Graph& after,
                                          const std::vector<Tensor>& witness, const Contract& contract,
                                          const std::vector<Tensor>& sample) {
  const Deadline deadline(kSecondsToLocate);
  Solver solver;
  const ProofOptions options{.floats = contract.floats,
                             .assumptions = contract.assumptions,
                             .sample = sample.empty() ? witness : sample};
  return locate(before, after, witness, contract, find_matches(before, after, options, solver));
}

}  // namespace passproof
