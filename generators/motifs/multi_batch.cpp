#include "generators/motifs/multi_batch.h"

#include <algorithm>

#include "core/passes/const_migration.h"
#include "core/support/error.h"

namespace passproof {
namespace {

constexpr int kBranchCount = 3;

Graph as_branch(Graph graph, int number) {
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    Node& node = graph.nodes[id];
    // The position makes each name unique, which a model's own names need not be.
    if (node.is_operator()) node.name = fmt::format("{}_{}{}{}", node.op, id, kBatchMarker, number);
  }
  for (int position = 0; position < std::ssize(graph.inputs); ++position) {
    Node& node = graph.nodes[graph.values[graph.inputs[position].value].producer];
    std::vector<ValueId> results = std::move(node.results);
    node = make_node("Data", {}, {{"parent_index", position + 1}, {"index", position}}, graph.opset);
    node.results = std::move(results);
  }
  graph.inputs.clear();
  return graph;
}

}  // namespace

Graph multi_batch_form(Graph graph) {
  const auto batched = std::ranges::find_if(graph.inputs, [&](const Input& input) {
    const Type type = graph.values[input.value].declared.value_or(Type{});
    return !type.is_sequence && type.dims && !type.dims->empty() && !type.dims->front().is_constant();
  });
  const auto is_multi_batch = [](const Node& node) {
    return node.is(prim::Case) && node.attributes.contains("multi_batch");
  };
  if (batched == graph.inputs.end() || std::ranges::any_of(graph.nodes, is_multi_batch)) return graph;

  Graph root{.name = graph.name, .opset = graph.opset};
  Node choice = make_node("Case", {kNone}, {{"multi_batch", 1}}, graph.opset);
  for (const Input& input : graph.inputs) {
    const Value& value = graph.values[input.value];
    const ValueId copy = root.add_input(value.name, value.declared.value_or(Type{}));
    root.inputs.back() = input;
    root.inputs.back().value = copy;
    choice.operands.push_back(copy);
  }
  const auto add = [&](std::string_view op, std::vector<ValueId> operands) {
    return root.add_value(make_node(op, std::move(operands), {}, graph.opset));
  };
  const auto number = [&](double value) { return root.add_constant(Tensor::scalar(DType::I64, value)); };
  const ValueId shape = add("Shape", {root.inputs[batched - graph.inputs.begin()].value});
  const ValueId batch = add("Gather", {shape, number(0)});
  choice.operands[0] = add("Sub", {batch, number(1)});
  for (int branch = 0; branch < kBranchCount; ++branch) {
    choice.bodies.push_back(
        {fmt::format("batch_{}", branch + 1), std::make_shared<const Graph>(as_branch(graph, branch))});
  }
  const NodeId id = root.add(std::move(choice), static_cast<int>(graph.outputs.size()));
  root.outputs = graph.outputs;
  for (size_t i = 0; i < root.outputs.size(); ++i) {
    root.outputs[i].value = root.nodes[id].results[i];
    root.values[root.outputs[i].value].name = root.outputs[i].name;
  }
  return root;
}

}  // namespace passproof
