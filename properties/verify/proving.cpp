// The stages that ask for a proof that two graphs mean the same.

#include <algorithm>
#include <bit>
#include "core/support/clock.h"
#include "properties/refuter/piece.h"
#include "properties/refuter/witness.h"
#include "properties/verify/near_misses.h"
#include "properties/verify/stages.h"

namespace passproof {
namespace {

/// If a run computes or reads more elements, a proof is first tried without one to suggest its matches.
constexpr double kElementsOfASlowRun = 1e8;
constexpr int64_t kWorkOfAProofWithoutARun = 25'000'000;
constexpr int64_t kWorkOfAnUnlikelyProof = 3'000'000;
constexpr int64_t kWorkAfterAProof = 500'000;
constexpr size_t kMostBoundedSizes = 2;
constexpr int64_t kLongestTellingAxis = 64;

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

/// After a proof with no rounded constant, a run could only show that BEFORE is defined somewhere.
bool needs_no_run(const Pair& pair) try {
  const VerifyOptions& options = pair.options;
  return pair.proof.theorem->summary().folds == 0 && options.contract.hazards != Hazards::AreSought &&
         is_defined_on(pair.before(), Samples(pair.before(), options.sampling).finder().guess(),
                       options.contract.assumptions);
} catch (const Error&) {
  return false;
}

bool refute_on_a_piece(Pair& pair) {
  pair.announce("trying a piece of the inputs");
  const Contract& contract = pair.options.contract;
  const std::optional<std::array<Graph, 2>> pieces = pieces_of(pair.before(), pair.after());
  if (!pieces) return false;
  const auto& [before, after] = *pieces;
  Samples samples(before, pair.options.sampling);
  const std::optional<Failure> small = search_for_difference(before, after, samples, contract).failure;
  std::optional<Failure> failure =
      small ? at_full_size(pair.before(), pair.after(), *pieces, *small) : std::nullopt;
  if (!failure || !meets_assumptions(pair.before(), *failure->witness, contract.assumptions)) return false;
  pair.result.failure = std::move(failure);
  if (!pair.options.explain) return true;
  pair.result.changed_weight =
      find_changed_weight(pair.before(), pair.after()).value_or(ChangedWeight{}).description;
  pair.result.location = locate_difference(before, after, *small->witness, contract, samples.at(0)->inputs);
  return true;
}

/// Where strides have shrunk an image to one pixel, all its layouts look alike. So a larger sample is looked
/// for.
std::vector<Tensor> telling_inputs(Pair& pair) {
  std::vector<Tensor> inputs = pair.first_inputs();
  if (inputs.empty() || !pair.options.explain || !pair.samples().is_editable()) return inputs;
  const Sizes first = sizes_in(input_facts(pair.before()), inputs);
  const Facts facts = infer(pair.before());
  Sizes sizes = first;
  for (const Fact& fact : facts) {
    for (const Dim& dim : is_float(fact.type.dtype) ? fact.type.dims.value_or(Dims{}) : Dims()) {
      for (auto& [symbol, size] : sizes) {
        if (dim.is_constant() || !dim.symbol_name().empty() || evaluate(dim, sizes) != 1) break;
        Sizes larger = sizes;
        while (larger[symbol] < kLongestTellingAxis && evaluate(dim, larger) == 1)
          larger[symbol] = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(larger[symbol]) + 1));
        if (evaluate(dim, larger) > 1) size = larger[symbol];
      }
    }
  }
  const std::optional<Sample> sample = sizes != first && elements_at(facts, sizes) < kElementsOfASlowRun
                                           ? pair.samples().finder().next(sizes)
                                           : std::nullopt;
  return sample ? sample->inputs : inputs;
}

/// Why no proof is to be expected, if AFTER is BEFORE without a tiny constant.
std::string lost_constant(const Pair& pair, ProofOptions options) {
  const std::optional<LostConstant> lost =
      pair.options.explain ? find_lost_constant(*pair.written[0], *pair.written[1]) : std::nullopt;
  Solver undumped;
  options.work = kWorkOfAProofWithoutARun;
  return lost && prove(lost->without, *pair.written[1], options, undumped).theorem
             ? fmt::format("the graphs are equal, except that {} is gone", lost->description)
             : "";
}

/// Empty unless it is proved at the sizes of each of the first few samples.
std::vector<Proof> proofs_at_sampled_sizes(Pair& pair) {
  pair.announce("proving at fixed sizes");
  const Facts declared = input_facts(pair.before());
  Solver undumped;
  std::vector<Proof> proofs;
  std::set<Sizes> tried;
  for (size_t i = 0; i < kMostBoundedSizes && pair.samples().at(i) != nullptr; ++i) {
    ProofOptions options = pair.proof_options(pair.samples().at(i)->inputs);
    options.sizes = sizes_in(declared, options.sample);
    options.wants_certificate = false;
    if (options.sizes.size() <= options.assumptions.dims.size() || !tried.insert(options.sizes).second)
      continue;
    if (!proofs.emplace_back(prove(*pair.written[0], *pair.written[1], options, undumped)).theorem) return {};
  }
  return proofs;
}

void note_special_values(Pair& pair) {
  if (pair.options.explain && pair.result.proof.level == Floats::Real)
    pair.result.inexact_on = pair.prober().special_difference();
}

}  // namespace

namespace stages {

void decide_large_pair(Pair& pair) {
  if (pair.retyped ||
      elements_at(infer(pair.before()), {}) + stored_elements(pair.before()) <= kElementsOfASlowRun)
    return;
  pair.announce("proving");
  ProofOptions options = pair.proof_options();
  options.hurries = true;
  options.work = kWorkOfAProofWithoutARun;
  pair.proof = pair.prove(options);
  // What is left to run is only a second line.
  if (pair.proof.theorem) pair.samples().finder().start_small();
  const Sampling& sampling = pair.options.sampling;
  const bool may_choose_inputs = pair.narrowing.empty() && pair.samples().is_editable() && !sampling.first &&
                                 sampling.hints.shapes.empty();
  pair.avoids_runs = may_choose_inputs && (pair.proof.theorem ? needs_no_run(pair) : refute_on_a_piece(pair));
  if (pair.avoids_runs && pair.proof.theorem) pair.accept(pair.proof);
}

void prove_for_all_sizes(Pair& pair) {
  Verification& result = pair.result;
  if (pair.proof.theorem || pair.avoids_runs || (result.failure && !pair.solver.is_dumping())) return;
  pair.announce("proving");
  ProofOptions options = pair.proof_options(telling_inputs(pair));
  result.blocker = pair.lost_constant = lost_constant(pair, options);
  if (!pair.lost_constant.empty()) options.work = kWorkOfAnUnlikelyProof;
  options.wants_candidates = true;
  pair.proof = pair.prove(options);
  if (pair.proof.theorem) result.blocker.clear();
  if (pair.proof.theorem || !pair.lost_constant.empty()) return;
  result.blocker = (is_out_of_time() ? "the search was stopped, with " : "") + pair.proof.blocker();
  result.operators = pair.proof.operators;
  result.proved_operators = pair.proof.proved_operators;
}

// A proof with inexact folds is about AFTER with other constants, so a run may still refute AFTER itself.
void challenge_proof(Pair& pair) {
  // A campaign has no time for more than the samples.
  if (!pair.options.explain && pair.searches_first) return;
  pair.result.failure = pair.prober().try_boundaries(kWorkAfterAProof);
  if (pair.result.failure && pair.proof.theorem->summary().folds == 0) throw FalseProof(*pair.result.failure);
}

void accept_proof(Pair& pair) {
  pair.accept(std::move(pair.proof));
  note_special_values(pair);
}

void prove_at_sampled_sizes(Pair& pair) {
  Verification& result = pair.result;
  if (!pair.options.prove) result.blocker = "no proof was asked for";
  if (pair.options.prove && pair.proof.multiplicity.answer == Answer::Holds && pair.lost_constant.empty() &&
      !is_out_of_time()) {
    for (Proof& proof : proofs_at_sampled_sizes(pair)) pair.accept(std::move(proof));
  }
  if (pair.is_accepted) return note_special_values(pair);
  if (pair.samples().at(0) == nullptr) pair.cannot_run = pair.samples().finder().failure();
  result.verdict = pair.cannot_run ? Verdict::Unsupported : Verdict::Tested;
  if (pair.cannot_run) result.blocker = pair.cannot_run->message + "; and " + result.blocker;
}

}  // namespace stages

}  // namespace passproof
