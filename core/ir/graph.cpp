#include "core/ir/graph.h"

#include "core/ir/op_def.h"
#include "core/support/error.h"

namespace passproof {

const Tensor& Node::payload() const {
  const auto* tensor = attribute<Tensor>("value");
  if (tensor == nullptr) throw InvalidGraph("a constant has no value");
  return *tensor;
}

Node make_node(std::string_view op, std::vector<ValueId> operands, Attributes attributes, int opset) {
  const size_t colons = op.rfind("::");
  const std::string_view domain = colons == std::string_view::npos ? "" : op.substr(0, colons);
  op.remove_prefix(colons == std::string_view::npos ? 0 : colons + 2);
  return {.op = std::string(op),
          .domain = std::string(domain),
          .opset = opset,
          .def = find_op(domain, op, opset),
          .operands = std::move(operands),
          .attributes = std::move(attributes)};
}

std::string qualified_name(std::string_view domain, std::string_view op) {
  return domain.empty() ? std::string(op) : fmt::format("{}::{}", domain, op);
}

NodeId Graph::add(Node node, int result_count) {
  const NodeId id = node_count();
  node.results.resize(result_count);
  for (int index = 0; index < result_count; ++index) {
    node.results[index] = value_count();
    values.push_back({id, index});
  }
  nodes.push_back(std::move(node));
  return id;
}

ValueId Graph::add_value(Node node, std::string value_name) {
  add(std::move(node));
  values.back().name = std::move(value_name);
  return value_count() - 1;
}

ValueId Graph::add_input(std::string input_name, Type type) {
  const ValueId value = add_value(make_node("Input", {}, {}, opset), std::move(input_name));
  values[value].declared = std::move(type);
  inputs.push_back({value});
  return value;
}

ValueId Graph::add_constant(Tensor payload, std::string value_name) {
  Node node = make_node("Constant", {}, {}, opset);
  node.attributes.emplace("value", std::move(payload));
  return add_value(std::move(node), std::move(value_name));
}

NodeId Graph::add_copy(const Graph& source, NodeId id) {
  const int result_count = static_cast<int>(source.nodes[id].results.size());
  const NodeId copy = add(source.nodes[id], result_count);
  for (int index = 0; index < result_count; ++index) {
    Value& result = values[nodes[copy].results[index]];
    result = source.values[source.nodes[id].results[index]];
    result.producer = copy;
  }
  return copy;
}

std::string describe(const Graph& graph, NodeId id) {
  const Node& node = graph.nodes[id];
  const std::string op = node.domain.empty() ? node.op : node.domain + "::" + node.op;
  if (!node.name.empty()) return fmt::format("{} '{}'", op, node.name);
  if (node.results.empty()) return fmt::format("{} (node {})", op, id);
  return fmt::format("{} '{}'", op, describe_value(graph, node.results.front()));
}

std::string describe_value(const Graph& graph, ValueId value) {
  const std::string& name = graph.values[value].name;
  return name.empty() ? fmt::format("%{}", value) : name;
}

}  // namespace passproof
