#include "core/eval/wiring.h"

#include <algorithm>

#include "core/ir/edit.h"

namespace passproof {

std::vector<ValueId> spliced(const Graph& graph, const std::vector<ValueId>& arguments, Graph& into) {
  Copies copies{graph};
  for (size_t i = 0; i < graph.inputs.size(); ++i) copies.values[graph.inputs[i].value] = arguments.at(i);
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    if (!graph.nodes[id].is_parameter()) copies.copy(id, into);
  }
  std::vector<ValueId> outputs;
  outputs.reserve(graph.outputs.size());
  for (const Output& output : graph.outputs) outputs.push_back(copies.values[output.value]);
  return outputs;
}

Graph wired(const Wiring& wiring, const Graph& graph) {
  Graph whole = wiring.feed;
  std::vector<ValueId> values;
  for (const Output& output : std::exchange(whole.outputs, wiring.collect.outputs))
    values.push_back(output.value);
  values = spliced(wiring.collect, spliced(graph, values, whole), whole);
  for (size_t i = 0; i < values.size(); ++i) whole.outputs[i].value = values[i];
  std::tie(whole.name, whole.opset, whole.assumed, whole.flaws, whole.dialect) =
      std::tie(graph.name, graph.opset, graph.assumed, graph.flaws, graph.dialect);
  return whole;
}

std::optional<std::vector<Tensor>> passed_through(const Graph& part, const std::vector<Tensor>& tensors) {
  if (tensors.size() < part.inputs.size()) return std::nullopt;
  Facts arguments(part.inputs.size());
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (tensors[i]) arguments[i] = Fact::of(tensors[i]);
  }
  Evaluation evaluation = start_run({});
  const Facts facts = evaluate(part, arguments, evaluation);
  std::vector<Tensor> results;
  for (const Output& output : part.outputs) {
    if (facts[output.value].undefined) return std::nullopt;
    results.push_back(facts[output.value].value);
  }
  return results;
}

}  // namespace passproof
