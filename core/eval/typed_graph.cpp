#include "core/eval/typed_graph.h"

#include "core/eval/signature.h"
#include "core/support/error.h"

namespace passproof {

NodeId TypedGraph::add(Node node, int result_count, Evaluation& evaluation) {
  const NodeId id = graph.add(std::move(node), result_count);
  try {
    if (graph.nodes[id].def != nullptr) check_form(graph.nodes[id]);
    for (Fact& fact : apply(graph, id, facts, evaluation)) facts.push_back(std::move(fact));
  } catch (const InvalidGraph&) {
    truncate(id);
    throw;
  }
  return id;
}

NodeId TypedGraph::add(Node node, int result_count) {
  Evaluation inference;
  return add(std::move(node), result_count, inference);
}

ValueId TypedGraph::add_input(std::string name, Fact fact) {
  const ValueId value = graph.add_input(std::move(name), fact.type.declarable());
  facts.push_back(std::move(fact));
  return value;
}

ValueId TypedGraph::add_constant(Tensor payload, std::string name) {
  facts.push_back(Fact::of(payload));
  return graph.add_constant(std::move(payload), std::move(name));
}

void TypedGraph::truncate(NodeId first) {
  while (!graph.values.empty() && graph.values.back().producer >= first) graph.values.pop_back();
  graph.nodes.resize(first);
  facts.resize(graph.values.size());
  std::erase_if(graph.inputs, [&](const Input& input) { return input.value >= graph.value_count(); });
}

}  // namespace passproof
