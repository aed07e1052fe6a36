#include "properties/kernel/flatten.h"

#include "core/ir/queries.h"
#include "core/ops/fact.h"
#include "core/ops/signature.h"

namespace passproof {
namespace {

void drop_defaults(Node& node) {
  if (node.def == nullptr) return;
  while (!node.operands.empty() && node.operands.back() == kNone && node.bodies.empty())
    node.operands.pop_back();
  drop_default_attributes(node);
}

class Flattener {
 public:
  Flat run(const Graph& graph) && {
    flat_.graph.opset = graph.opset;
    const size_t most = nodes_at_any_depth(graph);
    flat_.graph.nodes.reserve(most);
    flat_.graph.values.reserve(most);
    const Scope root = inline_graph(graph, nullptr, nullptr, kNone, kNone);
    flat_.graph.inputs = graph.inputs;
    flat_.graph.outputs = graph.outputs;
    for (Input& input : flat_.graph.inputs) input.value = root.values[input.value];
    for (Output& output : flat_.graph.outputs) output.value = root.values[output.value];
    flat_.flattened = root.values;
    return std::move(flat_);
  }

 private:
  /// Where the values and nodes of one graph went.
  struct Scope {
    std::vector<ValueId> values;
    std::vector<NodeId> nodes;
  };

  NodeId add(Node node, int result_count, Flat::Place place) {
    flat_.places.push_back(place);
    return flat_.graph.add(std::move(node), result_count);
  }

  NodeId add_junction(std::vector<NodeId> earlier, int guard) {
    Node node = make_node("NoOp");
    node.control = std::move(earlier);
    return add(std::move(node), 0, {guard});
  }

  /// Every node of the graph comes after `entry`, unless that is kNone.
  Scope inline_graph(const Graph& graph, const Node* owner, const Scope* outer, int guard, NodeId entry) {
    Scope scope{std::vector(graph.values.size(), kNone), std::vector(graph.nodes.size(), kNone)};
    std::vector<bool> has_successor(graph.nodes.size());
    for (const Node& node : graph.nodes) {
      for (const NodeId earlier : node.control) has_successor[earlier] = true;
    }
    for (NodeId id = 0; id < graph.node_count(); ++id) {
      const Node& node = graph.nodes[id];
      if (node.is_parameter() && owner != nullptr && outer != nullptr) {
        scope.values[node.results[0]] = outer->values[outer_operand(*owner, graph, id)];
        continue;
      }
      std::vector<NodeId> control;
      if (entry != kNone) control.push_back(entry);
      for (const NodeId earlier : node.control) {
        if (scope.nodes[earlier] != kNone) control.push_back(scope.nodes[earlier]);
      }
      if (is_transparent(node)) {
        const NodeId first = flat_.graph.node_count();
        inline_owner(node, scope, guard, control.empty() ? kNone : add_junction(std::move(control), guard));
        if (has_successor[id]) scope.nodes[id] = add_junction(nodes_from(first), guard);
        continue;
      }
      scope.nodes[id] = flat_.graph.add_copy(graph, id);
      flat_.places.push_back({guard});
      Node& copy = flat_.graph.nodes.back();
      drop_defaults(copy);
      copy.control = std::move(control);
      for (ValueId& operand : copy.operands) operand = operand == kNone ? kNone : scope.values[operand];
      for (size_t i = 0; i < copy.results.size(); ++i) scope.values[node.results[i]] = copy.results[i];
    }
    return scope;
  }

  std::vector<NodeId> nodes_from(NodeId first) const {
    std::vector<NodeId> nodes;
    for (NodeId id = first; id < flat_.graph.node_count(); ++id) nodes.push_back(id);
    return nodes;
  }

  void inline_owner(const Node& node, Scope& scope, int guard, NodeId entry) {
    const bool is_call = node.is("Call");
    const int count = node.data_result_count();
    std::vector<std::vector<ValueId>> alternatives(count);
    for (int branch = 0; branch < std::ssize(node.bodies); ++branch) {
      if (!is_call)
        flat_.guards.push_back(
            {guard, scope.values[node.operands[0]], branch, static_cast<int>(node.bodies.size())});
      const Graph& body = *node.bodies[branch].graph;
      const Scope inner = inline_graph(body, &node, &scope,
                                       is_call ? guard : static_cast<int>(flat_.guards.size()) - 1, entry);
      for (int i = 0; i < count; ++i) alternatives[i].push_back(inner.values[body.outputs[i].value]);
    }
    for (int i = 0; i < count; ++i) {
      ValueId& result = scope.values[node.results[i]];
      result = alternatives[i].front();
      if (is_call) continue;
      alternatives[i].insert(alternatives[i].begin(), scope.values[node.operands[0]]);
      Node select = make_node("Select", std::move(alternatives[i]));
      select.origin = node.origin;
      if (entry != kNone) select.control = {entry};
      add(std::move(select), 1, {guard, i, count});
      result = flat_.graph.value_count() - 1;
    }
    for (size_t i = count; i < node.results.size(); ++i) {
      add(make_node("Constant", {}, {{"value", scratch_fact().value}}), 1, {guard});
      scope.values[node.results[i]] = flat_.graph.value_count() - 1;
    }
    if (!is_call || node.origin != kNone) return;
    Boundary& boundary = flat_.new_calls.emplace_back();
    for (const ValueId operand : node.operands) boundary.operands.push_back(scope.values[operand]);
    for (const ValueId result : node.results) boundary.results.push_back(scope.values[result]);
  }

  Flat flat_;
};

}  // namespace

Flat flatten(const Graph& graph) { return Flattener().run(graph); }

}  // namespace passproof
