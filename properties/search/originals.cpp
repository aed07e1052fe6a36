#include "properties/search/originals.h"

#include <algorithm>
#include <cmath>

#include "core/eval/interface.h"
#include "core/eval/op_call.h"
#include "generators/inputs/inputs.h"
#include "properties/refuter/closeness.h"

namespace passproof::search {
namespace {

using kernel::Erasing;

constexpr int64_t kElementsCompared = 509;
constexpr double kLeastLikeness = 0.5;
// The weights before an activation may still be rounded.
constexpr double kLeniencyOfAnActivation = 1500;

struct Match {
  Erasing::Source source;
  bool fits = false;
  size_t shared_name = 0;  ///< Tools name a weight after its original.
  double steps = 0;
  double likeness = 0;  ///< The correlation, which a wrong scale or zero point leaves alone.
};

Match compare(const Weight& weight, const Original& original, Erasing::Source source) {
  Match match{source, true, weight.name.starts_with(original.name) ? original.name.size() : 0};
  const int64_t count = std::min(weight.numbers.size(), kElementsCompared);
  std::array<double, 5> sums{};
  int64_t beyond = 0;
  for (int64_t i = 0; i < count; ++i) {
    const int64_t at = i * weight.numbers.size() / count;
    const Shape& shape = original.numbers.shape();
    const double a =
        original.numbers.real(source.is_transposed ? at % shape[0] * shape[1] + at / shape[0] : at);
    const double b = weight.numbers.real(at);
    const double steps =
        a == b || (std::isnan(a) && std::isnan(b)) ? 0 : std::fmin(std::abs(a - b) / weight.step(at), 1e6);
    match.fits = match.fits && (steps <= 1 || weight.is_cut_off(at, a));
    beyond += steps > 1 ? 1 : 0;
    match.steps += steps;
    sums = {sums[0] + a, sums[1] + b, sums[2] + a * a, sums[3] + b * b, sums[4] + a * b};
  }
  if (weight.scales && 2 * beyond > count) match.fits = false;
  const auto size = static_cast<double>(count);
  const double likeness =
      (size * sums[4] - sums[0] * sums[1]) /
      std::sqrt((size * sums[2] - sums[0] * sums[0]) * (size * sums[3] - sums[1] * sums[1]));
  match.likeness = std::isfinite(likeness) ? std::abs(likeness) : 0;
  return match;
}

std::optional<Match> best_match(const Weight& weight, const std::vector<Original>& originals) {
  const auto merit = [](const Match& match) {
    return std::tuple(match.fits, match.shared_name, match.fits ? -match.steps : match.likeness);
  };
  std::optional<Match> best;
  for (int position = 0; position < std::ssize(originals); ++position) {
    const Tensor& numbers = originals[position].numbers;
    for (const bool is_transposed : {false, true}) {
      if (numbers.size() != weight.numbers.size() || (is_transposed && numbers.rank() != 2)) continue;
      const Match match = compare(weight, originals[position], {position, is_transposed});
      if (!best || merit(match) > merit(*best)) best = match;
    }
  }
  return best && (best->fits || best->shared_name > 0 || best->likeness > kLeastLikeness) ? best
                                                                                          : std::nullopt;
}

struct Activation {
  std::string name;  ///< Of its result, which a quantizer may give to the value before it.
  Tensor operand;
  Tensor result;
  std::pair<double, double> bounds;
};

std::vector<Activation> activations_of(const Graph& graph, const std::vector<Tensor>& sample) {
  Evaluation run = start_run(kComparableRun);
  const Facts facts = evaluate(graph, facts_of(sample), run);
  std::vector<Activation> found;
  for (const Node& node : graph.nodes) {
    if ((!node.is(prim::Relu) && !node.is(prim::Clip)) || !facts[node.results[0]].value) continue;
    const auto bound = [&](size_t slot, const char* name, double otherwise) {
      if (const auto* given = node.attribute<float>(name)) return static_cast<double>(*given);
      return slot < node.operands.size() && node.operands[slot] != kNone
                 ? facts[node.operands[slot]].value.real(0)
                 : otherwise;
    };
    found.push_back({graph.values[node.results[0]].name,
                     facts[node.operands[0]].value,
                     facts[node.results[0]].value,
                     {bound(1, "min", node.is(prim::Relu) ? 0 : -HUGE_VAL), bound(2, "max", HUGE_VAL)}});
  }
  return found;
}

}  // namespace

Guesses guess_originals(const kernel::Erased& after, const std::vector<Original>& originals) {
  Guesses guesses;
  for (const kernel::Rounding& rounding : after.roundings) {
    if (rounding.weight == kNone || rounding.value == kNone) continue;
    const std::optional<Match> match = best_match(after.weights[rounding.weight], originals);
    if (match) (match->fits ? guesses.fitting : guesses.misfits)[rounding.weight] = match->source;
    guesses.is_complete = guesses.is_complete && match;
  }

  return guesses;
}

std::map<int, std::pair<double, double>> guess_swallowed(const Graph& before, const kernel::Erased& after,
                                                         const std::vector<Tensor>& sample) {
  const auto is_activation = [](const Node& node) { return node.is(prim::Relu) || node.is(prim::Clip); };
  if (std::ranges::count_if(before.nodes, is_activation) <=
      std::ranges::count_if(after.graph.nodes, is_activation))
    return {};
  const std::vector<Activation> activations = activations_of(before, sample);
  std::map<ValueId, int> rounding_of;
  for (int number = 0; number < std::ssize(after.roundings); ++number) {
    if (after.roundings[number].range()) rounding_of[after.roundings[number].value] = number;
  }
  std::map<int, std::pair<double, double>> clips;
  const Graph& graph = after.graph;
  Facts facts = facts_of(arguments_for(before, graph, sample));
  facts.resize(graph.values.size());
  Evaluation run = start_run(kComparableRun);
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    const Node& node = graph.nodes[id];
    if (node.is_parameter() || node.results.empty()) continue;
    std::ranges::move(apply(graph, id, facts, run), facts.begin() + node.results[0]);
    Tensor& value = facts[node.results[0]].value;
    if (!rounding_of.contains(node.results[0]) || !value) continue;
    const int number = rounding_of.at(node.results[0]);
    const kernel::Rounding& rounding = after.roundings[number];
    const std::optional<std::pair<double, double>> range = rounding.range();
    if (!range || is_activation(graph.producer(node.operands[0]))) continue;
    const double half_step = rounding.grid.scale.real(0) / 2;
    const auto swallowed = std::ranges::find_if(activations, [&](const Activation& activation) {
      return activation.bounds.first < range->first + half_step &&
             activation.bounds.second > range->second - half_step &&
             activation.operand.shape() == value.shape() &&
             (activation.name == graph.values[node.operands[0]].name ||
              are_close(activation.operand, value, kLeniencyOfAnActivation));
    });
    if (swallowed == activations.end()) continue;
    clips[number] = swallowed->bounds;
    value = swallowed->result;
  }
  return clips;
}

}  // namespace passproof::search
