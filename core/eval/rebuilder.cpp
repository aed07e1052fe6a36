#include "core/eval/rebuilder.h"

#include "core/eval/registry.h"
#include "core/ir/edit.h"

namespace passproof {

std::vector<ValueId> Rebuilder::add_inputs(const Graph& source, const Facts& arguments) {
  std::vector<ValueId> inputs;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Input& input = source.inputs[i];
    inputs.push_back(typed_.add_input(source.values[input.value].name, arguments[i]));
    typed_.graph.values[inputs[i]].declared = source.values[input.value].declared;
    (typed_.graph.inputs[i] = input).value = inputs[i];
    inputs_[inputs[i]] = {.may_be_infinite = !is_finite(input.fallback)};
  }
  return inputs;
}

NodeId Rebuilder::add_copy(Node node, const std::vector<ValueId>& values) {
  const int count = node.data_result_count();
  node.results.clear();
  for (ValueId& operand : node.operands) operand = operand == kNone ? kNone : values[operand];
  return typed_.add(std::move(node), count);
}

ValueId Rebuilder::make(std::string_view op, std::vector<ValueId> operands, Attributes attributes) {
  return node(typed_.add(make_node(op, std::move(operands), std::move(attributes), kNewestOpset))).results[0];
}

std::pair<Graph, std::vector<ValueId>> Rebuilder::finish(const Graph& source,
                                                         const std::vector<ValueId>& values) {
  Graph& result = typed_.graph;
  result.opset = source.opset;
  result.calling = source.calling;
  result.outputs = source.outputs;
  std::vector<bool> removed(result.nodes.size());
  for (const NodeId id : replaced_) removed[id] = true;
  for (Output& output : result.outputs) removed[producer(output.value = values[output.value])] = false;
  for (NodeId id = result.node_count() - 1; id >= 0; --id) {
    for (const ValueId operand : node(id).operands) {
      if (operand != kNone && !removed[id]) removed[producer(operand)] = false;
    }
  }
  // Nodes keep their order, and so do values.
  std::vector<ValueId> numbers(result.values.size());
  for (ValueId value = 0, next = 0; value < result.value_count(); ++value)
    numbers[value] = removed[producer(value)] ? kNone : next++;
  return {compact(std::move(result), removed), std::move(numbers)};
}

}  // namespace passproof
