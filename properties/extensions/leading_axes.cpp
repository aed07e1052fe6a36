// A value is *led* if its shape begins with the leading dimensions of an input of open rank.
#include "properties/extensions/extensions.h"

#include <algorithm>
#include <set>

#include "core/eval/interface.h"
#include "core/eval/op_call.h"
#include "core/eval/signature.h"
#include "core/eval/validate.h"
#include "core/ir/queries.h"
#include "core/ir/ranks.h"
#include "core/support/rejected.h"

namespace passproof::kernel {
namespace {

class LedValues {
 public:
  /// `graph` is `open` with one leading dimension.
  LedValues(const Graph& open, const Graph& graph) : graph_(graph) {
    std::set<std::string> leads;
    for (const Input& input : open.inputs) {
      is_led_[input.value] = is_open(open, input);
      if (is_led_[input.value]) leads.insert(facts_[input.value].type.dims.value().front().key());
    }
    has_one_lead_ = leads.size() == 1;
    for (NodeId id = 0; id < graph.node_count(); ++id) {
      const Node& node = graph.nodes[id];
      if (std::ranges::none_of(node.operands, [&](ValueId operand) { return is_led(operand); })) continue;
      demand(treats_them_alike(node), "{} depends on the leading dimensions, or on their number",
             describe(graph, id));
      for (const ValueId result : node.results) is_led_[result] = true;
    }
  }

  bool is_led(ValueId value) const { return value != kNone && is_led_[value]; }

 private:
  int64_t rank(ValueId value) const { return std::ssize(*facts_[value].type.dims); }

  bool treats_them_alike(const Node& node) const {
    const auto is_ranked = [&](ValueId value) {
      return value == kNone || (facts_[value].type.dims && !facts_[value].type.is_sequence);
    };
    if (node.def == nullptr || has_identity(node) || !std::ranges::all_of(node.operands, is_ranked) ||
        !std::ranges::all_of(node.results, is_ranked))
      return false;
    const ValueId first =
        *std::ranges::find_if(node.operands, [&](ValueId operand) { return is_led(operand); });
    const int64_t own_axes = rank(first) - 1;
    if (node.def->has(kMultipliesMatrices))
      return has_one_lead_ && multiplies_own_axes(node.operands[0], node.operands[1], own_axes);
    if (!node.def->has(kElementwise) && !(node.def->has(kTrailing) && names_own_axes(node, own_axes)))
      return false;
    for (size_t slot = 0; slot < node.operands.size(); ++slot) {
      const ValueId operand = node.operands[slot];
      if (operand == kNone) continue;
      const Signature& signature = *node.def->parsed;
      const bool is_data = node.def->has(kElementwise) || slot == 0 || signature.operand(slot).repeated;
      const bool is_setting = !is_data && is_integer(facts_[operand].type.dtype) &&
                              signature.operand(slot).variable != signature.operand(0).variable;
      // An operand with more axes would be broadcast against the leading ones.
      if (is_led(operand) ? !is_data || rank(operand) != rank(first)
                          : !is_setting && rank(operand) > own_axes)
        return false;
    }
    return true;
  }

  bool multiplies_own_axes(ValueId left, ValueId right, int64_t own_axes) const {
    if (is_led(left) && is_led(right)) return own_axes >= 2 && rank(left) == rank(right);
    if (is_led(right)) return own_axes >= 2 && rank(left) <= own_axes;
    return own_axes >= 1 && rank(right) <= std::max<int64_t>(own_axes, 2);
  }

  /// Each axis is counted from the end, and is none of the leading ones. To name none mostly means all.
  bool names_own_axes(const Node& node, int64_t own_axes) const {
    const Signature& signature = *node.def->parsed;
    const auto is_about_axes = [](const Parameter& spec) {
      return spec.name == "axis" || spec.name == "axes";
    };
    if (std::ranges::none_of(signature.parameters, is_about_axes) &&
        std::ranges::none_of(signature.operands, &Slot::holds_axes))
      return true;
    Ints axes = node.attribute<Ints>("axes") != nullptr ? *node.attribute<Ints>("axes") : Ints();
    Evaluation unused;
    if (signature.parameter("axis", node.opset) != nullptr)
      axes.push_back(OpCall(node, {}, unused).integer("axis"));
    for (size_t slot = 0; slot < node.operands.size(); ++slot) {
      if (!signature.operand(slot).holds_axes || node.operands[slot] == kNone) continue;
      if (!facts_[node.operands[slot]].value) return false;
      axes = facts_[node.operands[slot]].value.indices();
    }
    // The axes that are added are counted in the result.
    if (node.def->has(kKeepsOrder)) own_axes = std::max(own_axes, rank(node.results[0]) - 1);
    return has_one_lead_ && !axes.empty() &&
           std::ranges::all_of(axes, [&](int64_t axis) { return axis < 0 && axis >= -own_axes; });
  }

  const Graph& graph_;
  const Facts facts_ = validate(graph_);
  std::vector<bool> is_led_ = std::vector<bool>(facts_.size());
  /// With several, the ranks of two led values may differ, which only elementwise operators do not mind.
  bool has_one_lead_ = false;
};

}  // namespace

std::array<Graph, 2> with_one_leading_axis(const Graph& before, const Graph& after) {
  const auto one = [](const std::string&) { return 1; };
  std::array graphs{with_leading_dims(before, one), with_leading_dims(after, one)};
  Leniency leniency;
  const std::string change = interface_change(graphs[0], graphs[1], &leniency);
  demand(change.empty(), "{}", change);
  const auto kind = [](const Graph& graph, const Input& input) {
    return std::pair(is_open(graph, input),
                     graph.values[input.value].declared.value_or(Type{}).last_dims.has_value());
  };
  const std::vector<Input> old_inputs = arguments_for(before, after, before.inputs);
  for (size_t i = 0; i < old_inputs.size(); ++i)
    demand(kind(before, old_inputs[i]) == kind(after, after.inputs[i]),
           "input '{}' accepts other ranks in AFTER", after.values[after.inputs[i].value].name);
  const LedValues old_values(before, graphs[0]);
  const LedValues new_values(after, graphs[1]);
  for (size_t i = 0; i < before.outputs.size(); ++i)
    demand(old_values.is_led(before.outputs[i].value) == new_values.is_led(after.outputs[i].value),
           "output '{}' has the leading dimensions in one graph only", before.outputs[i].name);
  return graphs;
}

}  // namespace passproof::kernel
