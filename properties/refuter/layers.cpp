#include "properties/refuter/layers.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <set>

#include "core/eval/constants.h"
#include "core/ir/uses.h"
#include "core/support/clock.h"
#include "core/support/strings.h"
#include "properties/refuter/errors.h"

namespace passproof {
namespace {

using kernel::Rounding;

// Some seconds.
constexpr int64_t kWorkToRankLayers = 600'000'000;
constexpr int64_t kFewestRanked = 8;

class Simulator {
 public:
  explicit Simulator(const kernel::Erased& erased) : erased_(erased) {
    for (const Rounding& rounding : erased.roundings) {
      if (rounding.value != kNone) roundings_[rounding.value].push_back(&rounding);
    }
    find_layers();
    find_askers();
  }

  std::vector<LayerError> layers;

  void measure(const Sample& sample) {
    const Facts exact = run(sample, [](ValueId, Tensor&) {});
    run(sample, [&](ValueId value, Tensor& tensor) {
      round(value, tensor, true);
      if (ends_layer_[value])
        layers[layer_of_[value]].total =
            std::max(layers[layer_of_[value]].total, relative_error(exact[value].value, tensor));
    });
    run(sample, [&](ValueId value, Tensor& tensor) {
      round(value, tensor, false);
      if (!ends_layer_[value]) return;
      layers[layer_of_[value]].added =
          std::max(layers[layer_of_[value]].added, relative_error(exact[value].value, tensor));
      tensor = exact[value].value;
    });
  }

  /// The layers that a converter must leave alone, for these to round nothing.
  std::set<int> with_neighbours(std::span<const int> chosen) const {
    std::set<int> all(chosen.begin(), chosen.end());
    for (ValueId value = 0; value < graph_.value_count(); ++value) {
      if (std::ranges::count(chosen, layer_of_[value]) > 0)
        all.insert(askers_[value].begin(), askers_[value].end());
    }
    return all;
  }

  double error_of_one(const Sample& sample, int layer) {
    return error({&sample, 1}, [&](ValueId value) { return layer_of_[value] == layer; });
  }

  /// A search for few layers favours those whose errors happen to cancel, which a converter's will not. So
  /// this is the worse of two runs, in one of which activations are rounded the other way.
  double error_without(std::span<const Sample> samples, const std::set<int>& kept) {
    const auto rounds = [&](ValueId value) { return !std::ranges::includes(kept, askers_[value]); };
    return std::max(error(samples, rounds), error(samples, rounds, true));
  }

 private:
  /// The worst relative error of an output, if only some values are rounded.
  double error(std::span<const Sample> samples, const std::function<bool(ValueId)>& rounds,
               bool mirrors = false) {
    double worst = 0;
    for (const Sample& sample : samples) {
      const Facts facts = run(sample, [&](ValueId value, Tensor& tensor) {
        if (roundings_[value].empty() || (layer_of_[value] != kNone && !rounds(value))) return;
        const Tensor exact = tensor;
        round(value, tensor, false);
        if (!mirrors || roundings_[value][0]->weight != kNone) return;
        tensor = tensor.clone();
        for (int64_t at = 0; at < tensor.size(); ++at) {
          if (std::isfinite(tensor.real(at)) &&
              std::abs(tensor.real(at) - exact.real(at)) < std::abs(exact.real(at)) / 2)
            tensor.set(at, 2 * exact.real(at) - tensor.real(at));
        }
      });
      for (size_t i = 0; i < graph_.outputs.size(); ++i) {
        const Fact& output = facts[graph_.outputs[i].value];
        worst =
            std::max(worst, output.undefined ? HUGE_VAL
                                             : relative_error(sample.result.outputs[i].value, output.value));
      }
    }
    return worst;
  }

  /// A converter rounds a tensor if the layer that writes it is converted, or any that reads it.
  void find_askers() {
    const Uses uses(graph_);
    std::set<int> converted;
    for (ValueId value = 0; value < graph_.value_count(); ++value) {
      if (!roundings_[value].empty()) converted.insert(layer_of_[value]);
    }
    const auto is_shared = [](const Rounding* rounding) {
      return rounding->weight == kNone && !rounding->is_dynamic;
    };
    for (ValueId value = 0; value < graph_.value_count(); ++value) {
      askers_[value] = {layer_of_[value]};
      if (std::ranges::none_of(roundings_[value], is_shared)) continue;
      for (std::vector<ValueId> pending{value}; !pending.empty();) {
        const ValueId next = pending.back();
        pending.pop_back();
        for (const auto& use : uses.of(next)) {
          const Node& reader = graph_.nodes[use.reader];
          if (reader.results.empty()) continue;
          const ValueId result = reader.results[0];
          if (reader.is(prim::Identity) || reader.is(prim::QuantizeExactly) ||
              reader.is(prim::DequantizeExactly) ||
              (layer_of_[result] == layer_of_[value] && graph_.values[result].name.empty())) {
            pending.push_back(result);
          } else if (layer_of_[result] != kNone && converted.contains(layer_of_[result])) {
            askers_[value].insert(layer_of_[result]);
          }
        }
      }
    }
  }

  void find_layers() {
    const Uses uses(graph_);
    std::vector<bool> is_fixed(graph_.values.size());
    // Casts and quantizers have become Identities. They go with the layer before them, if it has no other
    // reader.
    for (const Node& node : graph_.nodes) {
      const bool fixed = !node.is_parameter() && std::ranges::all_of(node.operands, [&](ValueId operand) {
        return operand == kNone || is_fixed[operand];
      });
      for (const ValueId result : node.results) is_fixed[result] = fixed;
      // Codes are on another scale than what they stand for, so no layer ends with a change of scale.
      if (fixed || !node.is_operator() || node.results.empty() || node.is(prim::QuantizeExactly) ||
          node.is(prim::DequantizeExactly))
        continue;
      const ValueId result = node.results[0];
      const ValueId source = node.operands[0];
      const bool is_inserted = node.is(prim::Identity) || graph_.values[result].name.empty();
      const bool is_dynamic = std::ranges::any_of(
          roundings_[result], [](const Rounding* rounding) { return rounding->is_dynamic; });
      if (is_inserted && source != kNone && ends_layer_[source] && uses.of(source).size() == 1 &&
          !is_dynamic) {
        layer_of_[result] = layer_of_[source];
        ends_layer_[source] = false;
        ends_layer_[result] = true;
      } else if (!node.is(prim::Identity)) {
        for (const ValueId own : node.results)
          std::tie(layer_of_[own], ends_layer_[own]) = std::pair(static_cast<int>(layers.size()), 1);
        layers.push_back({node.name.empty() ? describe_value(graph_, result) : node.name, node.op,
                          describe_value(graph_, result)});
      }
    }
    // All else goes with the first layer that reads it.
    for (ValueId value = graph_.value_count() - 1; value >= 0; --value) {
      if (layer_of_[value] != kNone || uses.of(value).empty()) continue;
      const Node& reader = graph_.nodes[uses.of(value).front().reader];
      if (!reader.results.empty()) layer_of_[value] = layer_of_[reader.results[0]];
    }
  }

  Facts run(const Sample& sample, const std::function<void(ValueId, Tensor&)>& disturb) const {
    Facts facts = facts_of(sample.inputs);
    facts.resize(graph_.values.size());
    Evaluation evaluation = start_run(kComparableRun);
    for (NodeId id = 0; id < graph_.node_count(); ++id) {
      const Node& node = graph_.nodes[id];
      if (!node.is_parameter() && !node.results.empty())
        std::ranges::move(apply(graph_, id, facts, evaluation), facts.begin() + node.results[0]);
      for (const ValueId result : node.results) {
        if (facts[result].value.dtype() == DType::F32) disturb(result, facts[result].value);
      }
    }
    return facts;
  }

  Tensor rounded(const Rounding& rounding, const Tensor& tensor) const {
    if (rounding.weight != kNone && erased_.weights[rounding.weight].numbers.shape() == tensor.shape())
      return erased_.weights[rounding.weight].numbers;
    if (rounding.is_dynamic)
      return computed(prim::DequantizeLinear, computed(prim::DynamicQuantizeLinear, {tensor}, {}, 3))[0];
    const auto& [scale, given_zero, layout] = rounding.grid;
    if (!scale)
      return is_float(rounding.type) ? tensor.converted(rounding.type).converted(DType::F32) : tensor;
    const Tensor zero =
        given_zero ? given_zero.converted(rounding.type) : Tensor(rounding.type, scale.shape());
    return computed(prim::DequantizeLinear,
                    {computed(prim::QuantizeLinear, {tensor, scale, zero}, layout)[0], scale, zero},
                    layout)[0];
  }

  void round(ValueId value, Tensor& tensor, bool counts) {
    for (const Rounding* rounding : roundings_[value]) {
      // A runtime makes up a code for what is no number.
      if (rounding->weight == kNone && is_integer(rounding->type) && !is_finite(tensor)) continue;
      Tensor result = rounded(*rounding, tensor);
      if (counts && layer_of_[value] != kNone && rounding->weight == kNone)
        count_losses(*rounding, tensor, result, layers[layer_of_[value]]);
      tensor = std::move(result);
    }
  }

  static void count_losses(const Rounding& rounding, const Tensor& exact, const Tensor& result,
                           LayerError& layer) {
    const double step = rounding.range() ? rounding.grid.scale.real(0) : HUGE_VAL;
    for (int64_t at = 0; at < exact.size(); ++at) {
      const double number = exact.real(at);
      layer.saturated +=
          std::isfinite(number) && (std::isinf(result.real(at)) || std::abs(result.real(at) - number) > step)
              ? 1
              : 0;
      layer.underflowed += is_float(rounding.type) && number != 0 && result.real(at) == 0 ? 1 : 0;
    }
  }

  const kernel::Erased& erased_;
  const Graph& graph_ = erased_.graph;
  std::vector<std::vector<const Rounding*>> roundings_{graph_.values.size()};
  std::vector<int> layer_of_ = std::vector(graph_.values.size(), kNone);
  std::vector<std::set<int>> askers_{graph_.values.size()};  ///< The layers for which a value is rounded.
  std::vector<char> ends_layer_ = std::vector<char>(graph_.values.size());
};

/// The layers that round, the most harmful first. A large error in a layer need not reach an output, so the
/// worst are each run alone.
std::vector<int> ranked(Simulator& simulator, const Sample& sample, int64_t runs) {
  std::vector<int> order(simulator.layers.size());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](int layer) { return simulator.layers[layer].added == 0; });
  std::ranges::stable_sort(order, std::greater(), [&](int layer) { return simulator.layers[layer].added; });
  const auto worst = std::span(order).first(std::min(std::ssize(order), runs));
  std::map<int, double> harm;
  for (const int layer : worst) harm[layer] = is_out_of_time() ? 0 : simulator.error_of_one(sample, layer);
  std::ranges::stable_sort(worst, std::greater(), [&](int layer) { return harm[layer]; });
  return order;
}

std::optional<double> keep_few(Simulator& simulator, const std::vector<Sample>& samples, double target,
                               double measured) {
  // A runtime's kernels may lose more than the roundings explain.
  const double excess =
      std::max(1.0, std::isfinite(measured) ? measured / simulator.error_without(samples, {}) : 1);
  const int64_t runs =
      std::max(kFewestRanked, kWorkToRankLayers / std::max<int64_t>(4 * samples.front().result.work, 1));
  std::vector<int> kept = ranked(simulator, samples.front(), runs);
  const auto error_with = [&](std::span<const int> layers) {
    return excess * simulator.error_without(samples, simulator.with_neighbours(layers));
  };
  double error = error_with(kept);
  if (!(error <= target)) return std::nullopt;
  for (size_t too_few = 0; too_few + 1 < kept.size() && !is_out_of_time();) {
    const size_t middle = (too_few + kept.size()) / 2;
    const double fewer = error_with(std::span(kept).first(middle));
    if (fewer > target) too_few = middle;
    if (fewer <= target)
      std::tie(error, kept) =
          std::pair(fewer, std::vector(kept.begin(), kept.begin() + static_cast<int64_t>(middle)));
  }
  // Some of those may only have come before one that matters.
  for (int64_t position = std::min(std::ssize(kept), runs / std::ssize(samples)) - 1;
       position >= 0 && kept.size() > 1 && !is_out_of_time(); --position) {
    std::vector<int> others = kept;
    others.erase(others.begin() + position);
    if (const double fewer = error_with(others); fewer <= target)
      std::tie(error, kept) = std::pair(fewer, others);
  }
  for (const int layer : simulator.with_neighbours(kept)) simulator.layers[layer].is_kept = true;
  return kept.empty() ? std::nullopt : std::optional(error);
}

}  // namespace

std::vector<std::string> Accuracy::kept_names() const {
  std::vector<std::string> names;
  for (const LayerError& layer : layers) {
    if (layer.is_kept) names.push_back(layer.name);
    if (layer.is_kept && !layer.other_name.empty()) names.push_back(layer.other_name);
  }
  return names;
}

std::string to_string(const Accuracy& accuracy) {
  const std::vector<std::string> names = accuracy.kept_names();
  if (!accuracy.error_if_kept) return "";
  return fmt::format("with {} of the {} layers in higher precision, {} gave an error of {:.2g}:\n{}",
                     std::ranges::count_if(accuracy.layers, &LayerError::is_kept), accuracy.layers.size(),
                     accuracy.is_confirmed ? "the converter" : "a simulation", *accuracy.error_if_kept,
                     join(names, "\n"));
}

Accuracy measure_layers(const kernel::Erased& after, const std::vector<Sample>& samples,
                        std::optional<double> target, double measured) {
  Simulator simulator(after);
  simulator.measure(samples.front());
  Accuracy accuracy{.error_if_kept = target ? keep_few(simulator, samples, *target, measured) : std::nullopt};
  std::ranges::copy_if(simulator.layers, std::back_inserter(accuracy.layers), [](const LayerError& layer) {
    return layer.added > 0 || layer.saturated > 0 || layer.is_kept;
  });
  return accuracy;
}

}  // namespace passproof
