// A conversion to fewer bits: its structure is proved, its weights are checked, and its error is measured.
#include <algorithm>

#include "core/eval/infer.h"
#include "core/eval/roundings.h"
#include "core/ir/queries.h"
#include "core/support/clock.h"
#include "properties/refuter/interface.h"
#include "properties/search/grids.h"
#include "properties/search/originals.h"
#include "properties/verify/stages.h"

namespace passproof {
namespace {

/// With the right originals, the graphs without their roundings agree far better than this.
constexpr double kErrorOfAMatch = 1e-3;
constexpr int64_t kWorkToMatchByName = 30'000'000;
constexpr size_t kMostSamplesToKeepLayers = 8;
/// Each rounding is as good as random, so the converter's error is only about that of a simulation.
constexpr double kShareOfTheLimit = 0.75;
constexpr int kMostListsTried = 4;

/// The range of each input that goes straight into a quantizer.
ElementRanges calibrated_ranges(const kernel::Erased& erased) {
  ElementRanges ranges;
  for (const kernel::Rounding& rounding : erased.roundings) {
    if (rounding.value == kNone || !rounding.range()) continue;
    const Node* node = &erased.graph.producer(rounding.value);
    while (node->def != nullptr && node->def->has(kMoves | kKeepsOrder))
      node = &erased.graph.producer(node->operands[0]);
    if (node->is(prim::Input)) ranges.emplace(erased.graph.values[node->results[0]].name, *rounding.range());
  }
  return ranges;
}

/// An erased graph still rounds, or may.
bool reads_codes(const Graph& graph) {
  const auto is_codes = [&](ValueId operand) {
    return operand != kNone && graph.values[operand].index == 0 &&
           graph.producer(operand).is(prim::DynamicQuantizeLinear);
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

/// A rounding that tips a choice, such as which boxes are kept, changes whatever is picked by it.
std::string choice_that_changes(const Graph& before, const Graph& after, const std::vector<Tensor>& inputs) {
  const auto values_of = [&](const Graph& graph) {
    Evaluation evaluation = start_run(kComparableRun);
    return evaluate(graph, facts_of(inputs_for(graph, before, inputs)), evaluation);
  };
  const std::array values{values_of(before), values_of(after)};
  for (const Node& node : before.nodes) {
    if (node.operands.empty() || node.operands[0] == kNone ||
        !is_float(values[0][node.operands[0]].type.dtype))
      continue;
    for (const ValueId result : node.results) {
      const Tensor& chosen = values[0][result].value;
      if (!chosen || chosen.dtype() != DType::I64 || before.values[result].name.empty()) continue;
      const auto same = std::ranges::find(after.values, before.values[result].name, &Value::name);
      if (same == after.values.end() || values[1][same - after.values.begin()].value == chosen) continue;
      return fmt::format("{} chooses otherwise on this input",
                         describe(before, before.values[result].producer));
    }
  }
  return "";
}

Failure excess_of(const OutputError& worst, Samples& samples, const Contract& contract) {
  return {FailureKind::Value,
          fmt::format("the error of output '{}' is {:.3g}, and {:g} is allowed", worst.name, worst.relative,
                      contract.max_error),
          samples.at(worst.sample)->inputs};
}

/// The worst relative error of an erased AFTER on the first sample.
double error_of(Pair& pair, const Graph& erased) {
  Conversion& conversion = pair.conversion;
  if (pair.samples().at(0) == nullptr) return 0;
  const RunResult expected = has_roundings(pair.before())
                                 ? run(conversion.plain_before, conversion.sample, kComparableRun)
                                 : pair.samples().at(0)->result;
  const RunResult actual =
      run(erased, arguments_for(conversion.plain_before, erased, conversion.sample), kComparableRun);
  double worst = actual.failure ? HUGE_VAL : 0;
  for (size_t i = 0; !actual.failure && !expected.failure && i < actual.outputs.size(); ++i)
    worst = std::max(worst, relative_error(expected.outputs[i].value, actual.outputs[i].value));
  return worst;
}

void blame(Pair& pair, const WeightCheck& weight) {
  Conversion& conversion = pair.conversion;
  Verification& result = pair.result;
  const std::string original =
      weight.original.empty() ? "what it stands for" : fmt::format("'{}'", weight.original);
  result.failure = {FailureKind::Value,
                    fmt::format("the weight '{}' is more than one step from {}", weight.name, original),
                    std::nullopt, weight.worst};
  if (pair.samples().at(0) != nullptr) result.failure->witness = pair.samples().at(0)->inputs;
  result.changed_weight = fmt::format("{} of the {} elements of '{}' have moved; {}", weight.moved,
                                      weight.elements, weight.name, weight.worst);
  result.location = location_of(weight, conversion.erased, conversion.originals);
  result.advice =
      "check its scale, zero point and axis; if the method moves weights on purpose, as GPTQ does, use "
      "--assume moved-weights";
}

/// What the erased graph leaves out, such as the shape of a scale, may still stop AFTER.
void explain_no_run(Pair& pair, size_t sample) {
  Conversion& conversion = pair.conversion;
  Verification& result = pair.result;
  const std::vector<Tensor>& inputs = pair.samples().at(sample)->inputs;
  const std::shared_ptr<const Absence> failure =
      run(pair.after(), inputs_for(pair.after(), pair.before(), inputs), kComparableRun).failure;
  if (!failure)
    result.warnings.emplace_back("nothing was measured: BEFORE gave no finite result; try --inputs");
  if (failure && failure->unsupported) {
    result.blocker = failure->message;
    if (result.verdict == Verdict::Tested) result.verdict = Verdict::Unsupported;
  }
  if (!failure || failure->unsupported) return;
  result.failure = {FailureKind::Value, "the result becomes undefined", inputs, failure->message};
  const auto has_no_scale = [](const kernel::Rounding& rounding) {
    return rounding.value != kNone && rounding.grid.scale.size() == 1 &&
           !(rounding.grid.scale.real(0) > 0 && is_finite(rounding.grid.scale));
  };
  const auto guilty = std::ranges::find_if(conversion.erased.roundings, has_no_scale);
  if (guilty == conversion.erased.roundings.end()) return;
  const std::string name = describe_value(conversion.erased.graph, guilty->value);
  result.location = {name,
                     name,
                     {},
                     {},
                     {.detail = fmt::format("'{}' is quantized with the scale {}", name,
                                            element_text(guilty->grid.scale, 0))}};
  result.failure->message += ": " + result.location->failure.detail;
  result.advice = "leave that tensor unquantized; a mask's constant often stretches a range this far";
}

/// That one first, and then the others that were measured.
std::vector<Sample> samples_from(Pair& pair, size_t first) {
  Conversion& conversion = pair.conversion;
  std::vector<Sample> all;
  for (size_t i = 0;
       i < (pair.samples().are_given() ? std::max(kMostSamplesToKeepLayers, first + 1) : kMeasuredSamples) &&
       pair.samples().at(i) != nullptr;
       ++i)
    all.push_back({inputs_for(conversion.erased.graph, pair.before(), pair.samples().at(i)->inputs),
                   pair.samples().at(i)->result});
  std::swap(all[0], all[first]);
  return all;
}

/// If the converter is at hand, a list of layers to keep stands only once that has met the limit with it.
Accuracy layers_of(Pair& pair, const OutputError& worst, bool is_too_large) {
  const std::vector<Sample> samples = samples_from(pair, worst.sample);
  double aim = pair.options.contract.max_error;
  for (int tries = 1;; ++tries) {
    aim *= kShareOfTheLimit;
    Accuracy accuracy = measure_layers(pair.conversion.erased, samples,
                                       is_too_large ? std::optional(aim) : std::nullopt, worst.relative);
    for (LayerError& layer : accuracy.layers) {
      const std::string converted = std::exchange(layer.name, name_in(pair.before(), layer.name));
      // A dynamic quantizer first takes the product out of a layer that has a bias, and renames it.
      if (std::string product = layer.name + "_" + layer.op; converted.starts_with(product))
        layer.other_name = std::move(product);
    }
    if (!accuracy.error_if_kept || !pair.options.error_if_kept) return accuracy;
    aim = std::min(aim, *accuracy.error_if_kept);
    accuracy.error_if_kept = pair.options.error_if_kept(accuracy.kept_names());
    accuracy.is_confirmed = std::isfinite(*accuracy.error_if_kept);
    if (!accuracy.is_confirmed) accuracy.error_if_kept.reset();
    if (accuracy.is_confirmed || tries == kMostListsTried || is_out_of_time()) return accuracy;
  }
}

}  // namespace

namespace stages {

void erase_roundings(Pair& pair) {
  Conversion& conversion = pair.conversion;
  Verification& result = pair.result;
  conversion.erasing = {
      {{.grids = search::guess_grids(pair.before())}, {.grids = search::guess_grids(pair.after())}}};
  try {
    conversion.plain_before = kernel::erased(pair.before(), conversion.erasing[0]).graph;
    conversion.originals = kernel::originals_in(conversion.plain_before);
    conversion.erased = kernel::erased(pair.after(), conversion.erasing[1], conversion.originals);
  } catch (const Error& error) {
    result.blocker = fmt::format("the roundings cannot be erased: {}", error.what());
    pair.is_closed = true;
    return;
  }
  const Graph& before = conversion.plain_before;
  const Graph& after = conversion.erased.graph;
  Leniency leniency{std::move(result.warnings)};
  result.failure = compare_interfaces(before, after, &leniency);
  if (!result.failure) result.failure = compare_output_dtypes(before, infer(before), after, infer(after));
  result.warnings = std::move(leniency.warnings);
  result.verdict = Verdict::Tested;
  pair.narrowing = std::move(leniency.narrowing);
  conversion.misread_codes = search::misread_codes(after);

  InputHints& hints = pair.options.sampling.hints;
  ElementRanges ranges = calibrated_ranges(conversion.erased);
  std::erase_if(ranges, [&](const auto& entry) { return hints.assumptions.ranges.contains(entry.first); });
  conversion.is_calibrated = hints.given.empty() && !ranges.empty();
  hints.ranges.merge(ranges);
  hints.finite_outputs = true;
}

void measure_conversion(Pair& pair) {
  pair.announce("measuring");
  const Measurement ours = measure_errors(pair.before(), pair.after(), pair.samples());
  if (pair.samples().at(0) != nullptr) {
    pair.conversion.sample = inputs_for(pair.conversion.plain_before, pair.before(), pair.first_inputs());
    if (ours.errors.empty() || ours.first_failure) explain_no_run(pair, ours.first_failure.value_or(0));
  }
  take_measurement(ours, pair.samples(), pair.options, pair.result);
  if (pair.result.errors.empty() && !pair.result.blocker.empty())
    pair.result.warnings.push_back("nothing was measured: " + pair.result.blocker);
  if (!pair.result.errors.empty() && pair.conversion.is_calibrated)
    pair.result.measured_on += ", inside the calibrated ranges";
}

// A weight that fits nothing is a wrong one, or else was folded before it was rounded. A run tells which.
void restore_weights(Pair& pair) {
  Conversion& conversion = pair.conversion;
  pair.announce("matching weights with their originals");
  conversion.is_matched = true;
  search::Guesses guesses = search::guess_originals(conversion.erased, conversion.originals);
  const auto erase_with = [&](const std::map<int, kernel::Erasing::Source>& sources) {
    kernel::Erasing& erasing = conversion.erasing.back();
    erasing.sources = sources;
    erasing.clips.clear();
    conversion.erased = kernel::erased(pair.after(), erasing, conversion.originals);
    if (pair.samples().at(0) != nullptr)
      erasing.clips = search::guess_swallowed(conversion.plain_before, conversion.erased, conversion.sample);
    if (!erasing.clips.empty())
      conversion.erased = kernel::erased(pair.after(), erasing, conversion.originals);
    conversion.error = error_of(pair, conversion.erased.graph);
  };
  const bool has_misfits = !guesses.misfits.empty();
  guesses.misfits.insert(guesses.fitting.begin(), guesses.fitting.end());
  erase_with(guesses.misfits);
  conversion.is_all_restored = guesses.is_complete && (!has_misfits || conversion.error < kErrorOfAMatch);
  if (has_misfits && conversion.error >= kErrorOfAMatch) erase_with(guesses.fitting);
}

void prove_structure(Pair& pair) {
  Conversion& conversion = pair.conversion;
  Verification& result = pair.result;
  if (conversion.error >= kClearDifference && conversion.is_all_restored) return;
  pair.announce("proving");
  ProofOptions asked = pair.proof_options(conversion.sample);
  asked.erasing = conversion.erasing;
  Proof proof = pair.prove(asked);
  // A weight that was folded with a factor close to 1 may have passed for the unfolded one.
  const auto is_tensor = [&](const auto& entry) {
    return conversion.erased.weights[entry.first].numbers.size() > 1;
  };
  if (!proof.theorem && !proof.moved && conversion.misread_codes.empty() &&
      std::erase_if(asked.erasing->back().sources, is_tensor) > 0 && !is_out_of_time()) {
    if (Proof by_folds = pair.prove(asked); by_folds.theorem || by_folds.moved) proof = std::move(by_folds);
  }
  // A run suggests no match for a layer whose folded weight is wrong, but names may.
  if (!proof.theorem && !proof.moved && !conversion.is_all_restored && !is_out_of_time()) {
    asked.work = kWorkToMatchByName;
    asked.erasing = conversion.erasing;
    asked.sample.clear();
    if (Proof by_name = pair.prove(asked); by_name.theorem || by_name.moved) proof = std::move(by_name);
  }
  if (proof.theorem) {
    pair.accept(std::move(proof));
  } else if (proof.moved) {
    blame(pair, *proof.moved);
  } else {
    std::tie(result.blocker, result.operators, result.proved_operators) =
        std::tuple(proof.blocker(), proof.operators, proof.proved_operators);
  }
}

// Once nothing is rounded, the graphs have to mean the same.
void refute_structure(Pair& pair) {
  Conversion& conversion = pair.conversion;
  Verification& result = pair.result;
  if (!conversion.is_all_restored || reads_codes(conversion.erased.graph)) return;
  VerifyOptions plain = pair.options;
  plain.contract.is_lossy = plain.wants_certificate = plain.counts_hazards = false;
  plain.prove = plain.varies_ranks = false;
  for (std::vector<Tensor>& given : plain.sampling.hints.given)
    given = inputs_for(conversion.plain_before, pair.before(), given);
  // During a reduction, the witness may be that of a larger graph.
  if (plain.sampling.first && !input_mismatch(pair.before(), *plain.sampling.first).empty())
    plain.sampling.first.reset();
  if (plain.sampling.first)
    plain.sampling.first = inputs_for(conversion.plain_before, pair.before(), *plain.sampling.first);
  Verification found = run_stages(conversion.plain_before, conversion.erased.graph, plain);
  // A small difference may be that of a weight which was matched with the wrong original.
  const auto moved = std::ranges::find_if(conversion.erased.checks, &WeightCheck::moved);
  if (!pair.options.prove && !found.failure && moved != conversion.erased.checks.end() &&
      !pair.options.contract.assumptions.moved_weights)
    return blame(pair, *moved);
  if (!found.failure || (found.failure->magnitude < kClearDifference && conversion.error < kClearDifference &&
                         conversion.misread_codes.empty() && !conversion.erased.weights.empty()))
    return;
  result.failure = std::move(found.failure);
  result.failure->message +=
      conversion.misread_codes.empty() ? ", even without any rounding" : ": " + conversion.misread_codes;
  if (result.failure->witness)
    result.failure->witness = inputs_for(pair.before(), conversion.plain_before, *result.failure->witness);
  result.location = std::move(found.location);
  // Its numbers are those of the erased graphs.
  if (result.location) result.location->old_value = result.location->new_value = kNone;
}

void judge_errors(Pair& pair) {
  Verification& result = pair.result;
  if (pair.samples().at(0) == nullptr) {
    if (result.verdict == Verdict::Tested) result.verdict = Verdict::Unsupported;
    if (pair.samples().finder().failure())
      result.warnings.push_back("nothing was measured: " + pair.samples().finder().failure()->message);
    return;
  }
  if (result.errors.empty()) return;
  pair.announce("measuring each layer");
  const OutputError& worst = *std::ranges::max_element(result.errors, {}, &OutputError::relative);
  const bool is_too_large = worst.relative > pair.options.contract.max_error;
  if ((pair.options.explain || (is_too_large && pair.options.error_if_kept)) && !result.failure)
    result.accuracy = layers_of(pair, worst, is_too_large);
  if (!is_too_large || result.failure) return;
  result.failure = excess_of(worst, pair.samples(), pair.options.contract);
  if (pair.options.explain)
    result.failure->detail =
        choice_that_changes(pair.before(), pair.after(), pair.samples().at(worst.sample)->inputs);
  const std::vector<LayerError>& layers = result.accuracy.layers;
  const auto guilty = std::ranges::max_element(
      layers, {}, [](const LayerError& layer) { return std::pair(layer.is_kept, layer.added); });
  if (guilty != layers.end())
    result.location = {
        guilty->result,
        guilty->result,
        {},
        {},
        {.detail = fmt::format("{} '{}' adds an error of {:.3g}", guilty->op, guilty->name, guilty->added)}};
}

// Without any rounding the pair is judged as any other, and a proof over the reals does not bound the error.
void limit_error(Pair& pair) {
  Verification& result = pair.result;
  const Contract& contract = pair.options.contract;
  const bool keeps_every_bit = result.verdict == Verdict::Proved && result.proof.level == Floats::Exact;
  if (!contract.is_lossy || result.failure || keeps_every_bit || !contract.must_measure) return;
  Samples samples(*pair.written[0], pair.options.sampling);
  take_measurement(measure_errors(*pair.written[0], *pair.written[1], samples), samples, pair.options,
                   result);
  const auto worst = std::ranges::max_element(result.errors, {}, &OutputError::relative);
  if (worst != result.errors.end() && worst->relative > contract.max_error)
    result = {.failure = excess_of(*worst, samples, contract),
              .errors = result.errors,
              .measured_on = result.measured_on};
}

}  // namespace stages
}  // namespace passproof
