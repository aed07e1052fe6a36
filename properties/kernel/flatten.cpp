#include "properties/kernel/flatten.h"

#include <numeric>
#include "core/eval/fact.h"
#include "core/eval/signature.h"
#include "core/ir/edit.h"
#include "core/ir/queries.h"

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
    const Copies root = inline_graph(graph, nullptr, nullptr, kNone, kNone);
    root.copy_interface(flat_.graph);
    flat_.flattened = root.values;
    return std::move(flat_);
  }

 private:
  NodeId add(Node node, int result_count, Flat::Place place) {
    flat_.places.push_back(place);
    return flat_.graph.add(std::move(node), result_count);
  }

  NodeId add_junction(std::vector<NodeId> earlier, int guard) {
    Node node = make_node(prim::NoOp);
    node.control = std::move(earlier);
    return add(std::move(node), 0, {guard});
  }

  /// Every node of the graph comes after `entry`, unless that is kNone.
  Copies inline_graph(const Graph& graph, const Node* owner, const Copies* outer, int guard, NodeId entry) {
    Copies scope{graph};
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
        std::vector<NodeId> inlined(has_successor[id] ? flat_.graph.node_count() - first : 0);
        std::iota(inlined.begin(), inlined.end(), first);
        if (has_successor[id]) scope.nodes[id] = add_junction(std::move(inlined), guard);
        continue;
      }
      Node& copy = scope.copy(id, flat_.graph);
      flat_.places.push_back({guard});
      drop_defaults(copy);
      copy.control = std::move(control);
    }
    return scope;
  }

  void inline_owner(const Node& node, Copies& scope, int guard, NodeId entry) {
    const bool is_call = node.is(prim::Call);
    const int count = node.data_result_count();
    std::vector<std::vector<ValueId>> alternatives(count);
    for (int branch = 0; branch < std::ssize(node.bodies); ++branch) {
      if (!is_call)
        flat_.guards.push_back(
            {guard, scope.values[node.operands[0]], branch, static_cast<int>(node.bodies.size())});
      const Graph& body = *node.bodies[branch].graph;
      const Copies inner = inline_graph(body, &node, &scope,
                                        is_call ? guard : static_cast<int>(flat_.guards.size()) - 1, entry);
      for (int i = 0; i < count; ++i) alternatives[i].push_back(inner.values[body.outputs[i].value]);
    }
    for (int i = 0; i < count; ++i) {
      ValueId& result = scope.values[node.results[i]];
      result = alternatives[i].front();
      if (is_call) continue;
      alternatives[i].insert(alternatives[i].begin(), scope.values[node.operands[0]]);
      Node select = make_node(prim::Select, std::move(alternatives[i]));
      select.origin = node.origin;
      if (entry != kNone) select.control = {entry};
      add(std::move(select), 1, {guard, i, count});
      result = flat_.graph.value_count() - 1;
    }
    for (size_t i = count; i < node.results.size(); ++i) {
      add(make_node(prim::Constant, {}, {{"value", scratch_fact().value}}), 1, {guard});
      scope.values[node.results[i]] = flat_.graph.value_count() - 1;
    }
    if (!is_call || node.origin != kNone) return;
    for (std::vector<ValueId> values : {node.operands, node.results}) {
      for (ValueId& value : values) value = scope.values[value];
      flat_.crossings.push_back(std::move(values));
    }
  }

  Flat flat_;
};

}  // namespace

Flat flatten(const Graph& graph) { return Flattener().run(graph); }

}  // namespace passproof
