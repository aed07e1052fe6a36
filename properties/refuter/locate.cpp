#include "properties/refuter/locate.h"

#include <algorithm>
#include <set>

#include "core/ir/edit.h"
#include "core/ir/queries.h"
#include "properties/refuter/closeness.h"
#include "properties/refuter/compare.h"
#include "properties/refuter/interface.h"

namespace passproof {
namespace {

/// Integer tensors up to this size are shapes or axes, and become constants.
constexpr int64_t kLargestShapeList = 8;
constexpr int kMostExtraNodes = 6;
constexpr int kMostPairsTried = 96;
constexpr int kMostPartners = 8;
/// A repair has worked if this many of the values that follow it are right again.
constexpr int kConvincingRepair = 8;
constexpr int kLongestRepair = 32;

/// One graph's values on the witness.
struct Trace {
  const Graph& graph;
  Facts values;
  std::vector<bool> is_constant = std::vector<bool>(values.size());
  /// Of the earliest value in a class that both graphs have: the one in BEFORE. Else kNone.
  std::vector<ValueId> shared = std::vector(values.size(), kNone);

  Trace(const Graph& traced, const std::vector<Tensor>& inputs)
      : graph(traced), values(run_on(traced, inputs)) {
    for (const Node& node : graph.nodes) {
      const bool fixed = !node.is_parameter() && !has_identity(node) &&
                         std::ranges::all_of(node.operands, [&](ValueId operand) {
                           return operand == kNone || is_constant[operand];
                         });
      for (const ValueId result : node.results) is_constant[result] = fixed && values[result].value;
    }
  }

  static Facts run_on(const Graph& graph, const std::vector<Tensor>& inputs) {
    Evaluation evaluation = start_run(kComparableRun);
    return evaluate(graph, facts_of(inputs), evaluation);
  }

  bool is_listed(ValueId value) const {
    const Tensor& tensor = values[value].value;
    const bool is_shape =
        is_integer(tensor.dtype()) && tensor.rank() <= 1 && tensor.size() <= kLargestShapeList;
    return graph.producer(value).is_constant() ||
           (shared[value] != kNone && tensor && graph.producer(value).is_operator() &&
            (is_constant[value] || is_shape));
  }

  /// The value, and those behind it that the other graph lacks.
  std::set<ValueId> cone(ValueId root) const {
    std::set<ValueId> found;
    for (std::vector<ValueId> pending{root}; !pending.empty();) {
      const ValueId value = pending.back();
      pending.pop_back();
      if (value == kNone ||
          (value != root && (graph.producer(value).is_constant() || shared[value] != kNone)) ||
          !found.insert(value).second)
        continue;
      std::ranges::copy(graph.producer(value).operands, std::back_inserter(pending));
    }
    return found;
  }

  /// What the region reads from outside, by the shared value of BEFORE.
  std::map<ValueId, ValueId> frontier(const std::set<ValueId>& region) const {
    std::map<ValueId, ValueId> found;
    for (const ValueId value : region) {
      if (graph.producer(value).is_parameter()) found[shared[value]] = value;
      for (const ValueId operand : graph.producer(value).operands) {
        if (operand != kNone && !region.contains(operand) && !is_listed(operand))
          found[shared[operand]] = operand;
      }
    }
    return found;
  }
};

void find_shared(Trace& before, Trace& after, const Matches& matches) {
  std::array<std::map<int, ValueId>, 2> earliest;
  for (const int side : {0, 1}) {
    for (ValueId value = 0; value < std::ssize(matches.classes[side]); ++value)
      earliest[side].emplace(matches.classes[side][value], value);
  }
  for (const auto& [number, value] : earliest[0]) {
    if (number != kNone && earliest[1].contains(number))
      before.shared[value] = after.shared[earliest[1][number]] = value;
  }
  for (const Input& input : before.graph.inputs) before.shared[input.value] = input.value;
  const std::vector<size_t> positions = input_positions(before.graph, after.graph);
  for (size_t i = 0; i < positions.size(); ++i)
    after.shared[after.graph.inputs[i].value] = before.graph.inputs[positions[i]].value;
}

/// Whether AFTER goes on like BEFORE once `new_value` holds the contents of `old_value`.
bool repairs(const Trace& before, ValueId old_value, const Trace& after, ValueId new_value, size_t output) {
  Facts values = after.values;
  values[new_value] = before.values[old_value];
  std::set<ValueId> changed{new_value};
  int right = 0;
  for (NodeId id = after.graph.values[new_value].producer + 1; id < after.graph.node_count(); ++id) {
    const Node& node = after.graph.nodes[id];
    if (std::ranges::none_of(node.operands, [&](ValueId operand) { return changed.contains(operand); }))
      continue;
    if (right >= kConvincingRepair || changed.size() > kLongestRepair) return right >= kConvincingRepair;
    Evaluation evaluation = start_run(kComparableRun);
    const Facts results = apply(after.graph, id, values, evaluation);
    for (size_t i = 0; i < results.size(); ++i) {
      const Tensor& repaired = (values[node.results[i]] = results[i]).value;
      if (repaired == after.values[node.results[i]].value) continue;
      changed.insert(node.results[i]);
      right += repaired &&
               std::any_of(before.values.begin() + old_value + 1, before.values.end(),
                           [&](const Fact& old) { return old.value && are_close(old.value, repaired, 1); });
    }
  }
  const Tensor& result = values[after.graph.outputs[output].value].value;
  return result && are_close(before.values[before.graph.outputs[output].value].value, result, 1);
}

/// Where one side reads a shared value and the other what that comes from, the step between them belongs
/// inside.
void even_out(const std::array<const Trace*, 2>& traces, std::array<std::set<ValueId>, 2>& regions) {
  std::array<std::set<ValueId>, 2> grown = regions;
  for (int extra = 0; extra <= kMostExtraNodes; ++extra) {
    const std::array frontiers{traces[0]->frontier(grown[0]), traces[1]->frontier(grown[1])};
    std::tuple<ValueId, int, ValueId> latest{kNone, 0, kNone};
    for (const int side : {0, 1}) {
      for (const auto& [shared, own] : frontiers[side]) {
        if (!frontiers[1 - side].contains(shared) && traces[side]->graph.producer(own).is_operator())
          latest = std::max(latest, {shared, side, own});
      }
    }
    const auto [shared, side, own] = latest;
    if (shared == kNone) {
      regions = std::move(grown);
      return;
    }
    grown[side].merge(traces[side]->cone(own));
  }
}

Graph cut_out(const Trace& trace, const std::set<ValueId>& region, ValueId result, const Trace& before,
              const std::set<ValueId>& inputs, const std::string& output_name) {
  Graph part{.name = "region", .opset = trace.graph.opset};
  std::map<ValueId, ValueId> input_for;
  for (const ValueId input : inputs)
    input_for[input] = part.add_input(describe_value(before.graph, input), before.values[input].type);
  Copies copies{trace.graph};
  const auto place = [&](ValueId value) {
    if (value == kNone || copies.values[value] != kNone) return value == kNone ? kNone : copies.values[value];
    return copies.values[value] = trace.is_listed(value) ? part.add_constant(trace.values[value].value,
                                                                             trace.graph.values[value].name)
                                                         : input_for.at(trace.shared[value]);
  };
  for (const ValueId value : region) {
    const Node& node = trace.graph.producer(value);
    if (copies.values[value] != kNone || !node.is_operator()) continue;
    std::ranges::for_each(node.operands, place);
    Node& copy = copies.copy(trace.graph.values[value].producer, part);
    copy.control.clear();
    for (const ValueId own : copy.results) part.values[own].declared.reset();
  }
  part.outputs.push_back({place(result), output_name});
  return part;
}

std::optional<Location> examine(const Trace& before, ValueId old_value, const Trace& after, ValueId new_value,
                                const Contract& contract) {
  std::array regions{before.cone(old_value), after.cone(new_value)};
  even_out({&before, &after}, regions);
  std::set<ValueId> inputs;
  for (const auto& frontier : {before.frontier(regions[0]), after.frontier(regions[1])}) {
    for (const auto& entry : frontier) inputs.insert(entry.first);
  }
  if (inputs.contains(kNone)) return std::nullopt;
  Location location{describe_value(before.graph, old_value), describe_value(after.graph, new_value)};
  location.before = cut_out(before, regions[0], old_value, before, inputs, location.old_name);
  location.after = cut_out(after, regions[1], new_value, before, inputs, location.old_name);
  Sample sample;
  for (const ValueId input : inputs) sample.inputs.push_back(before.values[input].value);
  sample.result = run(location.before, sample.inputs, kComparableRun);
  std::optional<Failure> failure =
      sample.result.failure ? std::nullopt
                            : compare_on(location.before, location.after, sample, contract).failure;
  if (!failure) return std::nullopt;
  location.failure = *std::move(failure);
  location.old_value = old_value;
  location.new_value = new_value;
  return location;
}

std::optional<Location> locate_behind(const Trace& before, const Trace& after, size_t output,
                                      const Contract& contract) {
  const ValueId old_output = before.graph.outputs[output].value;
  const ValueId new_output = after.graph.outputs[output].value;
  const std::set<ValueId> candidates = before.cone(old_output);
  int tried = 0;
  for (const ValueId value : after.cone(new_output)) {
    if (value == new_output || after.is_constant[value]) continue;
    int partners = 0;
    for (const ValueId partner : candidates) {
      const Tensor& right = before.values[partner].value;
      if (!right || before.values[partner].type != after.values[value].type ||
          right == after.values[value].value)
        continue;
      if (++partners > kMostPartners || ++tried > kMostPairsTried) break;
      if (!repairs(before, partner, after, value, output)) continue;
      if (std::optional<Location> location = examine(before, partner, after, value, contract))
        return location;
    }
  }
  return examine(before, old_output, after, new_output, contract);
}

}  // namespace

void show_element_behind(const Failure& failure, Location& location) {
  if (!location.failure.witness || location.failure.output.empty()) return;
  const std::vector<Tensor> expected =
      run(location.before, *location.failure.witness, kComparableRun).tensors();
  const std::vector<Tensor> actual = run(location.after, *location.failure.witness, kComparableRun).tensors();
  if (expected.empty() || actual.empty() || !expected[0] || expected[0].shape() != actual[0].shape() ||
      !std::ranges::equal(failure.index, expected[0].shape(), std::less()))
    return;
  int64_t at = 0;
  for (size_t axis = 0; axis < failure.index.size(); ++axis)
    at = at * expected[0].shape()[axis] + failure.index[axis];
  if (std::abs(expected[0].real(at) - actual[0].real(at)) > kClearDifference * std::abs(expected[0].real(at)))
    location.failure.detail =
        difference_text(location.old_name, location.failure.index = failure.index, expected[0], actual[0]);
}

std::optional<Location> locate(const Graph& before, const Graph& after, const std::vector<Tensor>& witness,
                               const Contract& contract, const Matches& matches) {
  Trace old_trace(before, witness);
  Trace new_trace(after, arguments_for(before, after, witness));
  find_shared(old_trace, new_trace, matches);
  for (const ValueId value : matches.unproved) {
    const ValueId partner = new_trace.shared[value];
    if (partner == kNone || old_trace.values[partner].value == new_trace.values[value].value) continue;
    if (std::optional<Location> location = examine(old_trace, partner, new_trace, value, contract))
      return location;
  }
  // The search may have stopped inside an operator that it had opened.
  for (ValueId value = 0; value < after.value_count(); ++value) {
    const ValueId partner = new_trace.shared[value];
    if (partner == kNone || !old_trace.values[partner].value ||
        are_close(old_trace.values[partner].value, new_trace.values[value].value, 1))
      continue;
    if (std::optional<Location> location = examine(old_trace, partner, new_trace, value, contract))
      return location;
    break;
  }
  // An output that differs only by rounding comes last.
  for (const double leniency : {1, 0}) {
    for (size_t i = 0; i < before.outputs.size(); ++i) {
      const Tensor& expected = old_trace.values[before.outputs[i].value].value;
      const Tensor& actual = new_trace.values[after.outputs[i].value].value;
      if (!expected || are_close(expected, actual, leniency)) continue;
      if (std::optional<Location> location = locate_behind(old_trace, new_trace, i, contract))
        return location;
    }
  }
  return std::nullopt;
}

}  // namespace passproof
