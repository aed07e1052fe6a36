#include "core/ir/queries.h"

#include <algorithm>

#include "core/ir/op_def.h"

namespace passproof {
namespace {

bool any_node(const Node& node, Traits traits) {
  if (node.def == nullptr || node.def->has(traits)) return true;
  if ((traits & kState) != 0 && node.def->draws != nullptr && node.def->draws(node)) return true;
  return std::ranges::any_of(node.bodies, [&](const Body& body) {
    return std::ranges::any_of(body.graph->nodes, [&](const Node& inner) { return any_node(inner, traits); });
  });
}

int opset_of_meaning(const Node& node) {
  return node.def == nullptr ? node.opset : std::min(node.opset, node.def->changed);
}

bool same_operation(const Node& a, const Node& b, Names names) {
  return a.op == b.op && a.domain == b.domain && a.def == b.def && (a.is_borrowed == b.is_borrowed) &&
         (opset_of_meaning(a) == opset_of_meaning(b) || !a.is_operator()) &&
         a.data_result_count() == b.data_result_count() && a.capture_count == b.capture_count &&
         identical(a.attributes, b.attributes) &&
         std::ranges::equal(a.bodies, b.bodies, [&](const Body& x, const Body& y) {
           return x.name == y.name && (x.graph == y.graph || same_graph(*x.graph, *y.graph, names));
         });
}

}  // namespace

bool has_effects(const Node& node) { return any_node(node, kEffect); }

bool has_identity(const Node& node) { return any_node(node, kEffect | kState); }

std::vector<bool> live_nodes(const Graph& graph) {
  std::vector<bool> live(graph.nodes.size());
  for (const Output& output : graph.outputs) live[graph.values[output.value].producer] = true;
  for (NodeId id = graph.node_count() - 1; id >= 0; --id) {
    if (!live[id] && !has_effects(graph.nodes[id])) continue;
    live[id] = true;
    for (const ValueId operand : graph.nodes[id].operands) {
      if (operand != kNone) live[graph.values[operand].producer] = true;
    }
  }
  return live;
}

std::vector<NodeId> predecessors(const Graph& graph, NodeId id) {
  std::vector<NodeId> found;
  for (const ValueId operand : graph.nodes[id].operands) {
    if (operand != kNone) found.push_back(graph.values[operand].producer);
  }
  found.insert(found.end(), graph.nodes[id].control.begin(), graph.nodes[id].control.end());
  return found;
}

int parent_slot(const Graph& body, NodeId parameter) {
  const Node& node = body.nodes[parameter];
  if (node.is(prim::Data)) {
    const auto* slot = node.attribute<int64_t>("parent_index");
    return slot != nullptr && *slot >= 0 && *slot <= INT32_MAX ? static_cast<int>(*slot) : kNone;
  }
  // Inputs almost always open their graph, in order.
  const ValueId value = node.results[0];
  if (parameter < std::ssize(body.inputs) && body.inputs[parameter].value == value) return parameter;
  return static_cast<int>(std::ranges::find(body.inputs, value, &Input::value) - body.inputs.begin());
}

bool is_transparent(const Node& node) {
  return node.is(prim::Call) || node.is(prim::Case) || node.is(prim::If);
}

ValueId outer_operand(const Node& owner, const Graph& body, NodeId parameter) {
  return owner.operands[parent_slot(body, parameter) + (owner.is(prim::If) ? 1 : 0)];
}

int64_t stored_bytes(const Graph& graph) {
  int64_t bytes = 0;
  for (const Input& input : graph.inputs) bytes += std::ssize(input.fallback.bytes());
  for (const Node& node : graph.nodes) {
    if (node.is_constant()) bytes += std::ssize(node.payload().bytes());
    for (const Body& body : node.bodies) bytes += stored_bytes(*body.graph);
  }
  return bytes;
}

int operator_count(const Graph& graph) {
  int count = 0;
  for (const Node& node : graph.nodes) {
    count += node.is_operator() ? 1 : 0;
    for (const Body& body : node.bodies) count += operator_count(*body.graph);
  }
  return count;
}

bool same_operation(const Node& a, const Node& b) { return same_operation(a, b, Names::Ignore); }

size_t hash_operation(const Node& node) {
  return std::hash<std::string>()(node.op) * 31 + hash_attributes(node.attributes);
}

bool same_graph(const Graph& a, const Graph& b, Names names) {
  const auto same_name = [&](const auto& x, const auto& y) {
    return names == Names::Ignore || x.name == y.name;
  };
  const auto same_node = [&](const Node& x, const Node& y) {
    return same_name(x, y) && (names == Names::Ignore || x.opset == y.opset || !x.is_operator()) &&
           x.operands == y.operands && x.results == y.results && x.control == y.control &&
           same_operation(x, y, names);
  };
  const auto same_value = [&](const Value& x, const Value& y) {
    return same_name(x, y) && x.omitted == y.omitted;
  };
  const auto same_input = [](const Input& x, const Input& y) {
    return x.value == y.value && x.fallback == y.fallback;
  };
  const auto same_output = [&](const Output& x, const Output& y) {
    return x.value == y.value && same_name(x, y);
  };
  return std::ranges::equal(a.nodes, b.nodes, same_node) &&
         std::ranges::equal(a.values, b.values, same_value) &&
         std::ranges::equal(a.inputs, b.inputs, same_input) &&
         std::ranges::equal(a.outputs, b.outputs, same_output);
}

size_t nodes_at_any_depth(const Graph& graph) {
  size_t count = graph.nodes.size();
  for (const Node& node : graph.nodes) {
    for (const Body& body : node.bodies) count += nodes_at_any_depth(*body.graph);
  }
  return count;
}

}  // namespace passproof
