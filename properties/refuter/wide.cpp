#include "properties/refuter/wide.h"

#include <algorithm>
#include <cfenv>
#include <cmath>
#include <utility>

#include <array>
#include <span>
#include "core/eval/infer.h"
#include "core/eval/signature.h"
#include "core/ir/edit.h"
#include "core/ir/queries.h"
#include "core/support/error.h"

namespace passproof {
namespace {

Fact with_floats_as(DType dtype, Fact fact) {
  if (!fact.value || !is_float(fact.value.dtype()) || !is_float(dtype) || fact.value.dtype() == dtype)
    return fact;
  return Fact::of(fact.value.converted(dtype));
}

/// What some element is.
struct Specials {
  bool zero = false;
  bool infinity = false;
  bool nan = false;
};

Specials specials_in(std::span<const Fact> facts) {
  Specials found;
  std::array<double, 256> block;
  for (const Fact& fact : facts) {
    const int64_t count = is_float(fact.value.dtype()) ? fact.value.size() : 0;
    for (int64_t start = 0; start < count; start += std::ssize(block)) {
      const std::span values(block.data(), std::min(std::ssize(block), count - start));
      fact.value.load(start, 1, std::ssize(values), values.data());
      for (const double value : values) {
        found.zero |= value == 0;
        found.infinity |= std::isinf(value);
        found.nan |= std::isnan(value);
      }
    }
  }
  return found;
}

bool has_trait(const Node& node, Traits traits) { return node.def != nullptr && node.def->has(traits); }

/// To drop, test or measure a NaN is well defined.
bool may_drop_nan(const Node& node) {
  return has_trait(node, kMoves | kBodies | kChooses | kWatchesNan) ||
         (node.def != nullptr && !node.operands.empty() && !node.def->parsed->operand(0).value_relevant);
}

/// It tells a zero from the smallest number.
bool is_step(const Node& node, const Facts& results) {
  return has_trait(node, kStep) ||
         std::ranges::any_of(results, [](const Fact& fact) { return !is_float(fact.type.dtype); });
}

/// Lets the constants of a body, and of its bodies, meet operands that are doubles.
void widen_body(Graph& body) {
  for (Node& node : body.nodes) {
    if (node.is_constant() && is_float(node.payload().dtype()))
      node.attributes["value"] = node.payload().converted(DType::F64);
    edit_bodies(node, widen_body);
  }
  for (Value& value : body.values) {
    if (value.declared && is_float(value.declared->dtype)) value.declared->dtype = DType::F64;
  }
}

/// Nothing for a graph without bodies, which need not be copied.
std::optional<Graph> with_wide_bodies(const Graph& graph) {
  if (std::ranges::all_of(graph.nodes, [](const Node& node) { return node.bodies.empty(); }))
    return std::nullopt;
  Graph wide = graph;
  for (Node& node : wide.nodes) edit_bodies(node, widen_body);
  return wide;
}

/// What is known of a node and all before it.
struct History {
  bool left_range = false;
  bool is_fixed = false;
  bool underflowed = false;  ///< A result has a zero that may be none over the reals.
  bool is_doubtful = false;
  bool has_nan = false;  ///< In a result of the node itself.
};

class WideRunner {
 public:
  WideRunner(const Graph& graph, const std::vector<Tensor>& inputs, const RunOptions& options,
             uint64_t error_seed)
      : graph_(graph),
        wide_graph_(with_wide_bodies(graph)),
        arguments_(facts_of(inputs)),
        types_(infer(graph)),
        facts_(graph.values.size()),
        histories_(graph.nodes.size()),
        evaluation_(start_run(options)) {
    evaluation_.filler.reset();
    if (error_seed != 0) errors_.emplace(error_seed);
  }

  WideRun run() && {
    for (NodeId id = 0; id < graph_.node_count(); ++id) step(id);
    for (const Output& output : graph_.outputs) {
      wide_.result.outputs.push_back(facts_[output.value]);
      const History& history = histories_[graph_.values[output.value].producer];
      wide_.is_doubtful.push_back(history.is_doubtful || history.left_range);
      wide_.left_range.push_back(history.left_range);
      if (!wide_.result.failure) wide_.result.failure = facts_[output.value].undefined;
    }
    wide_.values = std::move(facts_);
    return std::move(wide_);
  }

 private:
  void step(NodeId id) {
    const Node& node = graph_.nodes[id];
    std::feclearexcept(FE_ALL_EXCEPT);
    Facts results = node.is_parameter() ? Facts{arguments_[parent_slot(graph_, id)]} : results_of(id);
    histories_[id] = history_of(node, results);
    const bool fails =
        std::exchange(evaluation_.first_failure, nullptr) || (!results.empty() && results[0].undefined);
    wide_.fails = wide_.fails || (fails && !histories_[id].left_range);
    const bool approximates = histories_[id].is_fixed && has_trait(node, kApproximated);
    wide_.approximates = wide_.approximates || approximates;
    for (size_t index = 0; index < results.size(); ++index) {
      const ValueId result = node.results[index];
      facts_[result] = with_floats_as(DType::F64, std::move(results[index]));
      if (approximates && errors_ && facts_[result].value) add_errors(result);
    }
  }

  History history_of(const Node& node, const Facts& results) const {
    const int flags = std::fetestexcept(FE_OVERFLOW | FE_UNDERFLOW);
    const auto [has_zero, has_infinity, has_nan] = specials_in(results);
    // A quotient also vanishes when its divisor overflows, as in a Sigmoid.
    History history{(flags & FE_OVERFLOW) != 0 && has_infinity, !node.is_parameter(), flags != 0 && has_zero};
    history.has_nan = has_nan;
    const bool swallows = !may_drop_nan(node) && !has_nan;
    const bool decides = swallows && is_step(node, results);
    // IEEE 754 says what a comparison with NaN gives.
    const bool compares = !results.empty() && results[0].type.dtype == DType::Bool;
    for (const ValueId operand : node.operands) {
      if (operand == kNone) continue;
      const History& earlier = histories_[graph_.values[operand].producer];
      history.left_range =
          history.left_range || earlier.left_range || ((decides || has_infinity) && earlier.underflowed);
      history.underflowed = history.underflowed || (earlier.underflowed && has_zero);
      history.is_fixed = history.is_fixed && (earlier.is_fixed || only_measures(node));
      history.is_doubtful =
          history.is_doubtful || earlier.is_doubtful ||
          (swallows && !compares && earlier.has_nan && specials_in({&facts_[operand], 1}).nan);
    }
    return history;
  }

  void add_errors(ValueId value) {
    const Tensor exact = facts_[value].value;
    const DType own = types_[value].type.dtype;
    Tensor& rough = facts_[value].value = Tensor(DType::F64, exact.shape());
    const double error = 2 * unit_roundoff(is_float(own) ? own : DType::F32);
    for (int64_t at = 0; at < exact.size(); ++at)
      rough.set(at, exact.real(at) + (errors_->unit() < 0.5 ? -error : error));
  }

  Facts results_of(NodeId id) {
    const Node& node = graph_.nodes[id];
    if (has_trait(node, kReadsType)) return results_in_own_types(id);
    try {
      return apply(wide_graph_ ? *wide_graph_ : graph_, id, facts_, evaluation_);
    } catch (const InvalidGraph&) {
      // The operator takes no doubles, or its body casts to another float.
      return results_in_own_types(id);
    }
  }

  Facts results_in_own_types(NodeId id) {
    std::vector<std::pair<ValueId, Fact>> wide;
    for (const ValueId operand : graph_.nodes[id].operands) {
      if (operand == kNone) continue;
      wide.emplace_back(operand, facts_[operand]);
      facts_[operand] = with_floats_as(types_[operand].type.dtype, facts_[operand]);
    }
    Facts results = apply(graph_, id, facts_, evaluation_);
    for (; !wide.empty(); wide.pop_back()) facts_[wide.back().first] = wide.back().second;
    return results;
  }

  const Graph& graph_;
  const std::optional<Graph> wide_graph_;
  const Facts arguments_;
  const Facts types_;
  Facts facts_;
  std::vector<History> histories_;
  Evaluation evaluation_;
  std::optional<Random> errors_;
  WideRun wide_;
};

}  // namespace

WideRun run_wide(const Graph& graph, const std::vector<Tensor>& inputs, RunOptions options) {
  const uint64_t error_seed = std::exchange(options.jitter_seed, 0);
  return WideRunner(graph, inputs, options, error_seed).run();
}

}  // namespace passproof
