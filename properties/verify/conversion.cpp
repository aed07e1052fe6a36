// A conversion to fewer bits: its structure is proved, its weights are checked, and its error is measured.
#include <algorithm>

#include "core/ops/infer.h"
#include "core/ops/roundings.h"
#include "core/support/clock.h"
#include "properties/search/grids.h"
#include "properties/search/originals.h"
#include "properties/search/prove.h"
#include "properties/verify/form.h"
#include "properties/verify/pair.h"

namespace passproof {
namespace {

/// With the right originals, the graphs without their roundings agree far better than this.
constexpr double kErrorOfAMatch = 1e-3;
constexpr int64_t kWorkToMatchByName = 30'000'000;
constexpr size_t kMostSamplesToKeepLayers = 8;

/// The range of each input that goes straight into a quantizer.
ElementRanges calibrated_ranges(const kernel::Erased& erased) {
  ElementRanges ranges;
  for (const kernel::Rounding& rounding : erased.roundings) {
    if (rounding.value == kNone || !rounding.range()) continue;
    const Node* node = &erased.graph.producer(rounding.value);
    while (node->def != nullptr && node->def->has(kMoves | kKeepsOrder))
      node = &erased.graph.producer(node->operands[0]);
    if (node->is("Input")) ranges.emplace(erased.graph.values[node->results[0]].name, *rounding.range());
  }
  return ranges;
}

/// An erased graph still rounds, or may.
bool reads_codes(const Graph& graph) {
  const auto is_codes = [&](ValueId operand) {
    return operand != kNone && graph.values[operand].index == 0 &&
           graph.producer(operand).is("DynamicQuantizeLinear");
  };
  return std::ranges::any_of(graph.nodes, [&](const Node& node) {
    return quantizes(node) || dequantizes(node) || is_integer_product(node) || !node.bodies.empty() ||
           std::ranges::any_of(node.operands, is_codes);
  });
}

/// A weight and its original, as the place where two graphs differ.
Location location_of(const WeightCheck& weight, const kernel::Erased& after,
                     const std::vector<Original>& originals) {
  const auto alone = [](const std::string& name, const Tensor& numbers) {
    Graph graph;
    graph.add_output(graph.add_constant(numbers, name));
    graph.outputs[0].name = "weight";
    return graph;
  };
  const auto stored = std::ranges::find(after.weights, weight.name, &Weight::name);
  if (stored == after.weights.end()) return {weight.original, weight.name, {}, {}, {.detail = weight.worst}};
  const Tensor& numbers = stored->numbers;
  const auto original = std::ranges::find(originals, weight.original, &Original::name);
  const std::string& old_name = original != originals.end() ? original->name : weight.name;
  return {old_name,
          weight.name,
          alone(old_name, original != originals.end() ? original->numbers : numbers),
          alone(weight.name, numbers),
          {.detail = weight.worst}};
}

/// Converters add suffixes to the names of nodes, but their options take the names that the user's model has.
std::string name_in(const Graph& before, const std::string& name) {
  std::string_view longest;
  for (const Node& node : before.nodes) {
    if (node.name.size() > longest.size() && (name == node.name || name.starts_with(node.name + "_")))
      longest = node.name;
  }
  return longest.empty() ? name : std::string(longest);
}

/// The runtime's figures stand, where it has them. But on a CPU it computes much of float16 in f32, which
/// hides an overflow.
void take_measurement(Measurement measured, Samples& samples, const VerifyOptions& options,
                      Verification& result) {
  const bool overflows = std::ranges::any_of(
      measured.errors, [](const OutputError& error) { return std::isinf(error.absolute); });
  if (!result.failure && !overflows && options.measure_in_runtime) {
    if (Measurement theirs = options.measure_in_runtime(samples); !theirs.errors.empty())
      measured = std::move(theirs);
  }
  result.errors = std::move(measured.errors);
  const size_t given = options.sampling.hints.given.size();
  const std::string some = fmt::format("{} of the {} given samples", measured.samples, given);
  if (!result.errors.empty())
    result.measured_on = given == 0                 ? "generated samples"
                         : measured.samples < given ? some
                                                    : fmt::format("the given samples ({})", given);
  if (options.contract.must_measure && measured.samples < std::max<size_t>(given, 1))
    result.unmeasured = "the error was measured on " + (given > 0 ? some : "no sample");
}

Failure excess_of(const OutputError& worst, Samples& samples, const Contract& contract) {
  return {FailureKind::Value,
          fmt::format("the error of output '{}' is {:.3g}, and {:g} is allowed", worst.name, worst.relative,
                      contract.max_error),
          samples.at(worst.sample)->inputs};
}

/// A proof over the reals does not bound the error either.
Verification verify_without_roundings(const Graph& before, const Graph& after, const VerifyOptions& options) {
  Verification result = verify_same_meaning(before, after, options);
  const bool keeps_every_bit = result.verdict == Verdict::Proved && result.proof.level == Floats::Exact;
  if (result.failure || keeps_every_bit || !options.contract.must_measure) return result;
  Samples samples(before, options.sampling);
  take_measurement(measure_errors(before, after, samples), samples, options, result);
  const auto worst = std::ranges::max_element(result.errors, {}, &OutputError::relative);
  if (worst == result.errors.end() || worst->relative <= options.contract.max_error) return result;
  return {.verdict = Verdict::Refuted,
          .failure = excess_of(*worst, samples, options.contract),
          .errors = result.errors,
          .measured_on = result.measured_on};
}

class ConversionVerifier {
 public:
  ConversionVerifier(const Graph& before, const Graph& after, Graph plain_before, kernel::Erased plain_after,
                     std::array<kernel::Erasing, 2> erasing, const VerifyOptions& options)
      : before_(before),
        after_(after),
        plain_before_(std::move(plain_before)),
        erased_(std::move(plain_after)),
        options_(options),
        erasing_(std::move(erasing)) {}

  Verification run(const std::string& narrowing) && {
    begin("looking for inputs");
    require_defined(samples_);
    if (samples_.at(0) != nullptr) sample_ = inputs_for(plain_before_, before_, samples_.at(0)->inputs);
    result_.failure = refused_input(before_, after_, samples_, narrowing);
    if (!result_.failure) {
      begin("measuring");
      const Measurement ours = measure_errors(before_, after_, samples_);
      if (samples_.at(0) != nullptr && (ours.errors.empty() || ours.first_failure))
        explain_no_run(ours.first_failure.value_or(0));
      take_measurement(ours, samples_, options_, result_);
    }
    if (result_.failure) result_.verdict = Verdict::Refuted;
    if (result_.failure) return std::move(result_);
    begin("matching weights with their originals");
    restore_weights();
    if (options_.prove && (error_ < kClearDifference || !is_all_restored_)) prove_structure();
    if (result_.verdict > Verdict::Approximates && !result_.failure) refute_structure();
    judge_errors();
    add_hazard(before_, after_, samples_, options_, result_);
    if (result_.failure) result_.verdict = Verdict::Refuted;
    if (result_.failure) result_.certificate.clear();
    return std::move(result_);
  }

 private:
  void begin(std::string_view stage) const {
    if (options_.on_stage) options_.on_stage(stage);
  }

  /// The worst relative error of an erased AFTER on the first sample.
  double error_of(const Graph& erased) {
    if (samples_.at(0) == nullptr) return 0;
    const RunResult expected = has_roundings(before_) ? passproof::run(plain_before_, sample_, kComparableRun)
                                                      : samples_.at(0)->result;
    const RunResult actual =
        passproof::run(erased, arguments_for(plain_before_, erased, sample_), kComparableRun);
    double worst = actual.failure ? HUGE_VAL : 0;
    for (size_t i = 0; !actual.failure && !expected.failure && i < actual.outputs.size(); ++i)
      worst = std::max(worst, relative_error(expected.outputs[i].value, actual.outputs[i].value));
    return worst;
  }

  /// A weight that fits nothing is a wrong one, or else was folded before it was rounded. A run tells which.
  void restore_weights() {
    search::Guesses guesses = search::guess_originals(erased_, originals_);
    const auto erase_with = [&](const std::map<int, kernel::Erasing::Source>& sources) {
      kernel::Erasing& erasing = erasing_.back();
      erasing.sources = sources;
      erasing.clips.clear();
      erased_ = kernel::erased(after_, erasing, originals_);
      if (samples_.at(0) != nullptr) erasing.clips = search::guess_swallowed(plain_before_, erased_, sample_);
      if (!erasing.clips.empty()) erased_ = kernel::erased(after_, erasing, originals_);
      error_ = error_of(erased_.graph);
    };
    const bool has_misfits = !guesses.misfits.empty();
    guesses.misfits.insert(guesses.fitting.begin(), guesses.fitting.end());
    erase_with(guesses.misfits);
    is_all_restored_ = guesses.is_complete && (!has_misfits || error_ < kErrorOfAMatch);
    if (has_misfits && error_ >= kErrorOfAMatch) erase_with(guesses.fitting);
  }

  void prove_structure() {
    begin("proving");
    Solver solver(options_.dump_smt, options_.dump_prefix);
    ProofOptions asked{.floats = Floats::Real,
                       .empty_dims = options_.sampling.hints.empty_dims,
                       .assumptions = options_.contract.assumptions,
                       .sample = sample_,
                       .erasing = erasing_,
                       .wants_certificate = options_.wants_certificate,
                       .profile = options_.profile};
    Proof proof = prove(before_, after_, asked, solver);
    // A weight that was folded with a factor close to 1 may have passed for the unfolded one.
    const auto is_tensor = [&](const auto& entry) { return erased_.weights[entry.first].numbers.size() > 1; };
    if (!proof.theorem && !proof.moved && mismatch_.empty() &&
        std::erase_if(asked.erasing->back().sources, is_tensor) > 0 && !is_out_of_time()) {
      if (Proof by_folds = prove(before_, after_, asked, solver); by_folds.theorem || by_folds.moved)
        proof = std::move(by_folds);
    }
    // A run suggests no match for a layer whose folded weight is wrong, but names may.
    if (!proof.theorem && !proof.moved && !is_all_restored_ && !is_out_of_time()) {
      asked.work = kWorkToMatchByName;
      asked.erasing = erasing_;
      asked.sample.clear();
      if (Proof by_name = prove(before_, after_, asked, solver); by_name.theorem || by_name.moved)
        proof = std::move(by_name);
    }
    if (proof.theorem) {
      result_.verdict = verdict_of(*proof.theorem);
      result_.proof = proof.theorem->summary();
      result_.certificate = std::move(proof.certificate);
    } else if (proof.moved) {
      blame(*proof.moved);
    } else {
      std::tie(result_.blocker, result_.operators, result_.proved_operators) =
          std::tuple(proof.blocker(), proof.operators, proof.proved_operators);
    }
  }

  void blame(const WeightCheck& weight) {
    const std::string original =
        weight.original.empty() ? "what it stands for" : fmt::format("'{}'", weight.original);
    result_.failure = {FailureKind::Value,
                       fmt::format("the weight '{}' is more than one step from {}", weight.name, original),
                       std::nullopt, weight.worst};
    if (samples_.at(0) != nullptr) result_.failure->witness = samples_.at(0)->inputs;
    result_.changed_weight = fmt::format("{} of the {} elements of '{}' have moved; {}", weight.moved,
                                         weight.elements, weight.name, weight.worst);
    result_.location = location_of(weight, erased_, originals_);
    result_.advice =
        "check its scale, zero point and axis; if the method moves weights on purpose, as GPTQ does, use "
        "--assume moved-weights";
  }

  /// Once nothing is rounded, the graphs have to mean the same.
  void refute_structure() {
    if (!is_all_restored_ || reads_codes(erased_.graph)) return;
    VerifyOptions plain = options_;
    plain.contract.is_lossy = plain.wants_certificate = plain.counts_hazards = false;
    plain.prove = false;
    for (std::vector<Tensor>& given : plain.sampling.hints.given)
      given = inputs_for(plain_before_, before_, given);
    // During a reduction, the witness may be that of a larger graph.
    if (plain.sampling.first && !input_mismatch(before_, *plain.sampling.first).empty())
      plain.sampling.first.reset();
    if (plain.sampling.first)
      plain.sampling.first = inputs_for(plain_before_, before_, *plain.sampling.first);
    Verification found = verify_same_meaning(plain_before_, erased_.graph, plain);
    // A small difference may be that of a weight which was matched with the wrong original.
    const auto moved = std::ranges::find_if(erased_.checks, &WeightCheck::moved);
    if (!options_.prove && !found.failure && moved != erased_.checks.end() &&
        !options_.contract.assumptions.moved_weights)
      return blame(*moved);
    if (!found.failure || (found.failure->magnitude < kClearDifference && error_ < kClearDifference &&
                           mismatch_.empty() && !erased_.weights.empty()))
      return;
    result_.failure = std::move(found.failure);
    result_.failure->message += mismatch_.empty() ? ", even without any rounding" : ": " + mismatch_;
    if (result_.failure->witness)
      result_.failure->witness = inputs_for(before_, plain_before_, *result_.failure->witness);
    result_.location = std::move(found.location);
    // Its numbers are those of the erased graphs.
    if (result_.location) result_.location->old_value = result_.location->new_value = kNone;
  }

  void judge_errors() {
    if (samples_.at(0) == nullptr) {
      if (result_.verdict == Verdict::Tested) result_.verdict = Verdict::Unsupported;
      if (samples_.finder().failure())
        result_.warnings.push_back("nothing was measured: " + samples_.finder().failure()->message);
      return;
    }
    if (result_.errors.empty()) return;
    begin("measuring each layer");
    const OutputError& worst = *std::ranges::max_element(result_.errors, {}, &OutputError::relative);
    const bool is_too_large = worst.relative > options_.contract.max_error;
    if (options_.explain && !result_.failure)
      result_.accuracy =
          measure_layers(erased_, samples_from(worst.sample),
                         is_too_large ? std::optional(options_.contract.max_error) : std::nullopt);
    for (LayerError& layer : result_.accuracy.layers) layer.name = name_in(before_, layer.name);
    if (!is_too_large || result_.failure) return;
    result_.failure = excess_of(worst, samples_, options_.contract);
    const std::vector<LayerError>& layers = result_.accuracy.layers;
    const auto guilty = std::ranges::max_element(
        layers, {}, [](const LayerError& layer) { return std::pair(layer.is_kept, layer.added); });
    if (guilty != layers.end())
      result_.location = {guilty->result,
                          guilty->result,
                          {},
                          {},
                          {.detail = fmt::format("{} '{}' adds an error of {:.3g}", guilty->op, guilty->name,
                                                 guilty->added)}};
  }

  /// What the erased graph leaves out, such as the shape of a scale, may still stop AFTER.
  void explain_no_run(size_t sample) {
    const std::vector<Tensor>& inputs = samples_.at(sample)->inputs;
    const std::shared_ptr<const Absence> failure =
        passproof::run(after_, inputs_for(after_, before_, inputs), kComparableRun).failure;
    if (!failure)
      result_.warnings.emplace_back("nothing was measured: BEFORE gave no finite result; try --inputs");
    if (failure && failure->unsupported)
      result_.warnings.push_back("nothing was measured: " + failure->message);
    if (failure && failure->unsupported && result_.verdict == Verdict::Tested)
      result_.verdict = Verdict::Unsupported;
    if (!failure || failure->unsupported) return;
    result_.failure = {FailureKind::Value, "the result becomes undefined", inputs, failure->message};
    const auto has_no_scale = [](const kernel::Rounding& rounding) {
      return rounding.value != kNone && rounding.grid.scale.size() == 1 &&
             !(rounding.grid.scale.real(0) > 0 && is_finite(rounding.grid.scale));
    };
    const auto guilty = std::ranges::find_if(erased_.roundings, has_no_scale);
    if (guilty == erased_.roundings.end()) return;
    const std::string name = describe_value(erased_.graph, guilty->value);
    result_.location = {name,
                        name,
                        {},
                        {},
                        {.detail = fmt::format("'{}' is quantized with the scale {}", name,
                                               element_text(guilty->grid.scale, 0))}};
    result_.failure->message += ": " + result_.location->failure.detail;
    result_.advice = "leave that tensor unquantized; a mask's constant often stretches a range this far";
  }

  /// That one first, and then the others that were measured.
  std::vector<Sample> samples_from(size_t first) {
    std::vector<Sample> all;
    for (size_t i = 0;
         i < (samples_.are_given() ? std::max(kMostSamplesToKeepLayers, first + 1) : kMeasuredSamples) &&
         samples_.at(i) != nullptr;
         ++i)
      all.push_back({inputs_for(erased_.graph, before_, samples_.at(i)->inputs), samples_.at(i)->result});
    std::swap(all[0], all[first]);
    return all;
  }

  const Graph& before_;
  const Graph& after_;
  const Graph plain_before_;
  kernel::Erased erased_;
  const VerifyOptions& options_;
  const std::vector<Original> originals_ = kernel::originals_in(plain_before_);
  Samples samples_{before_, options_.sampling};
  std::vector<Tensor> sample_;
  std::array<kernel::Erasing, 2> erasing_;
  const std::string mismatch_ = search::misread_codes(erased_.graph);
  bool is_all_restored_ = false;
  double error_ = 0;  ///< Of `erased_`.
  Verification result_{.verdict = Verdict::Tested};
};

}  // namespace

Verification verify_conversion(const Graph& before, const Graph& after, VerifyOptions options) {
  const auto refuted = [](Failure failure) {
    return Verification{.verdict = Verdict::Refuted, .failure = std::move(failure)};
  };
  Form form = check_validity(before, infer(before), after);
  if (form.failure) return refuted(*std::move(form.failure));
  if (!has_roundings(before) && !has_roundings(after))
    return verify_without_roundings(before, after, options);
  Graph plain_before;
  kernel::Erased plain_after;
  std::array<kernel::Erasing, 2> erasing{
      {{.grids = search::guess_grids(before)}, {.grids = search::guess_grids(after)}}};
  try {
    plain_before = kernel::erased(before, erasing[0]).graph;
    plain_after = kernel::erased(after, erasing[1], kernel::originals_in(plain_before));
  } catch (const Error& error) {
    return {.blocker = fmt::format("the roundings cannot be erased: {}", error.what())};
  }
  Leniency& leniency = form.leniency;
  std::optional<Failure> failure = compare_interfaces(plain_before, plain_after.graph, &leniency);
  if (!failure)
    failure =
        compare_output_dtypes(plain_before, infer(plain_before), plain_after.graph, infer(plain_after.graph));
  if (failure) return refuted(*std::move(failure));

  InputHints& hints = options.sampling.hints;
  auto ranges = calibrated_ranges(plain_after);
  std::erase_if(ranges, [&](const auto& entry) { return hints.assumptions.ranges.contains(entry.first); });
  const bool is_calibrated = hints.given.empty() && !ranges.empty();
  hints.ranges.merge(ranges);
  hints.finite_outputs = true;
  Verification result = ConversionVerifier(before, after, std::move(plain_before), std::move(plain_after),
                                           std::move(erasing), options)
                            .run(leniency.narrowing);
  if (!result.errors.empty() && is_calibrated) result.measured_on += ", inside the calibrated ranges";
  std::ranges::move(leniency.warnings, std::back_inserter(result.warnings));
  return result;
}

}  // namespace passproof
