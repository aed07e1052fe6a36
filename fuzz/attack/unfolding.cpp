#include "fuzz/attack/unfolding.h"

#include <algorithm>

#include "core/eval/parts.h"
#include "core/eval/signature.h"
#include "core/ir/edit.h"
#include "core/ir/queries.h"

namespace passproof::soundness {
namespace {

/// Appends a node of `source`, or its parts if it is a composite, or its results if they are constant.
std::vector<ValueId> append_unfolded(TypedGraph& into, const Graph& source, NodeId id,
                                     const std::vector<ValueId>& operands);

std::vector<ValueId> append_all(TypedGraph& into, const Graph& source,
                                const std::vector<ValueId>& arguments) {
  std::vector<ValueId> placed(source.values.size(), kNone);
  for (size_t i = 0; i < arguments.size(); ++i) placed[source.inputs[i].value] = arguments[i];
  for (NodeId id = 0; id < source.node_count(); ++id) {
    const Node& node = source.nodes[id];
    if (node.is_parameter()) continue;
    std::vector<ValueId> operands = node.operands;
    for (ValueId& operand : operands) operand = operand == kNone ? kNone : placed[operand];
    const std::vector<ValueId> results = append_unfolded(into, source, id, operands);
    for (size_t i = 0; i < results.size(); ++i) placed[node.results[i]] = results[i];
  }
  std::vector<ValueId> outputs;
  outputs.reserve(source.outputs.size());
  for (const Output& output : source.outputs) outputs.push_back(placed[output.value]);
  return outputs;
}

std::optional<Graph> parts_of(const TypedGraph& typed, NodeId id) try {
  const Node& node = typed.graph.nodes[id];
  if (node.def == nullptr || node.def->parts == nullptr) return std::nullopt;
  std::vector<const Fact*> operands(node.operands.size());
  std::ranges::transform(node.operands, operands.begin(),
                         [&](ValueId operand) { return operand == kNone ? nullptr : &typed.facts[operand]; });
  Evaluation inference;
  OpCall op(node, std::move(operands), inference);
  assign_result_types(op);
  if (node.def->shape != nullptr) node.def->shape(op);
  Parts parts(op);
  node.def->parts(parts);
  return std::move(parts.expansion().graph);
} catch (const std::exception&) {
  return std::nullopt;
}

std::vector<ValueId> append_unfolded(TypedGraph& into, const Graph& source, NodeId id,
                                     const std::vector<ValueId>& operands) {
  Node copy = source.nodes[id];
  copy.operands = operands;
  const auto count = static_cast<int>(std::exchange(copy.results, {}).size());
  const NodeId added = into.add(std::move(copy), count);
  std::vector<ValueId> results = into.graph.nodes[added].results;
  if (!source.nodes[id].is_constant() &&
      std::ranges::all_of(results, [&](ValueId result) { return bool(into.facts[result].value); })) {
    for (ValueId& result : results) result = into.add_constant(Tensor(into.facts[result].value));
  } else if (const std::optional<Graph> parts = parts_of(into, added)) {
    into.truncate(added);
    std::vector<ValueId> arguments = operands;
    std::erase(arguments, kNone);
    results = append_all(into, *parts, arguments);
  }
  return results;
}

}  // namespace

Graph decomposed(const Graph& graph) {
  TypedGraph result{{.opset = graph.opset}};
  const Facts facts = input_facts(graph);
  std::vector<ValueId> arguments;
  for (size_t i = 0; i < facts.size(); ++i) {
    const Value& input = graph.values[graph.inputs[i].value];
    arguments.push_back(result.add_input(input.name, facts[i]));
    result.graph.values[arguments.back()].declared = input.declared;
    result.graph.inputs.back().fallback = graph.inputs[i].fallback;
  }
  const std::vector<ValueId> outputs = append_all(result, graph, arguments);
  for (size_t i = 0; i < outputs.size(); ++i)
    result.graph.outputs.push_back({outputs[i], graph.outputs[i].name});
  std::vector<bool> unread = live_nodes(result.graph);
  for (NodeId id = 0; id < result.graph.node_count(); ++id)
    unread[id] = !unread[id] && !result.graph.nodes[id].is_parameter();
  return compact(std::move(result.graph), unread);
}

}  // namespace passproof::soundness
