#include "generators/reduce/steps.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/eval/infer.h"
#include "core/ir/edit.h"
#include "core/ir/queries.h"
#include "generators/reduce/global_edits.h"

namespace passproof {
namespace {

Tensor filled(DType dtype, const Shape& shape, double value) {
  Tensor tensor(dtype, shape);
  for (int64_t i = 0; i < tensor.size(); ++i) tensor.set(i, value);
  return tensor;
}

std::vector<bool> only(const Graph& graph, NodeId id) {
  std::vector<bool> marked(graph.nodes.size());
  marked[id] = true;
  return marked;
}

std::string unused_name(const Graph& graph, std::string name) {
  const auto is_taken = [&](const Input& input) { return graph.values[input.value].name == name; };
  while (name.empty() || std::ranges::any_of(graph.inputs, is_taken)) name += 'x';
  return name;
}

ValueId stand_in(Graph& graph, const TypedBody& scope, ValueId value) {
  const Fact& fact = scope.facts[value];
  const std::string& name = scope.graph.values[value].name;
  if (fact.value && !is_float(fact.type.dtype)) return graph.add_constant(fact.value, name);
  if (scope.is_root) return graph.add_input(unused_name(graph, name), fact.type.declarable());
  return graph.add_constant(filled(fact.type.dtype, fact.type.static_shape().value_or(Shape{}), 1), name);
}

std::optional<Graph> cut(const TypedBody& scope, NodeId id, int way) {
  return way == 0 ? std::optional(cut_nodes(scope, only(scope.graph, id))) : std::nullopt;
}

/// Unlike a cut, this keeps a float that is known a constant.
std::optional<Graph> fold(const TypedBody& scope, NodeId id, int way) {
  const Node& node = scope.graph.nodes[id];
  if (way > 0 || !node.is_operator() || node.results.size() != 1 || !scope.facts[node.results[0]].value)
    return std::nullopt;
  Graph graph = scope.graph;
  std::vector<ValueId> replacement(graph.values.size(), kNone);
  replacement[node.results[0]] =
      graph.add_constant(scope.facts[node.results[0]].value, scope.graph.values[node.results[0]].name);
  return rebuilt(std::move(graph), replacement, only(scope.graph, id));
}

/// Readers get an operand instead.
std::optional<Graph> bypass(const TypedBody& scope, NodeId id, int way) {
  const Node& node = scope.graph.nodes[id];
  if (way >= std::ssize(node.operands) || node.operands[way] == kNone) return std::nullopt;
  std::vector<ValueId> replacement(scope.graph.values.size(), kNone);
  for (const ValueId result : node.results) replacement[result] = node.operands[way];
  Graph graph = scope.graph;
  // Its successors inherit its predecessors, so an ordering through it survives.
  for (Node& later : graph.nodes) {
    if (std::ranges::count(later.control, id) > 0)
      later.control.insert(later.control.end(), node.control.begin(), node.control.end());
  }
  return rebuilt(std::move(graph), replacement, only(scope.graph, id));
}

/// Readers of a source, or of an operator, get one of the first few sources instead.
std::optional<Graph> merge_into_source(const TypedBody& scope, NodeId id, int way) {
  const std::vector<Node>& nodes = scope.graph.nodes;
  if (way >= std::min(id, 3) || nodes[way].is_operator() || nodes[id].results.empty()) return std::nullopt;
  std::vector<ValueId> replacement(scope.graph.values.size(), kNone);
  for (const ValueId result : nodes[id].results) replacement[result] = nodes[way].results[0];
  return rebuilt(scope.graph, replacement, only(scope.graph, id));
}

std::optional<Graph> return_alone(const TypedBody& scope, NodeId id, int way) {
  const std::vector<ValueId>& results = scope.graph.nodes[id].results;
  if (!scope.is_root || way >= std::ssize(results)) return std::nullopt;
  Graph graph = scope.graph;
  graph.outputs.clear();
  graph.add_output(results[way]);
  return graph;
}

/// The outputs of a body that come before those which are its owner's results.
int leading_outputs(const Node& owner) { return owner.is(prim::Loop) ? 1 : 0; }

/// A Loop becomes one iteration, in which the count of trips stands for the counter.
std::optional<Graph> inline_body(const TypedBody& scope, NodeId id, int way) {
  const Node& owner = scope.graph.nodes[id];
  if (!has_editable_bodies(owner) || way >= std::ssize(owner.bodies)) return std::nullopt;
  const Graph& body = *owner.bodies[way].graph;
  Graph graph = scope.graph;
  Copies copies{body};
  for (NodeId inner = 0; inner < body.node_count(); ++inner) {
    const Node& node = body.nodes[inner];
    if (node.is_parameter()) copies.values[node.results[0]] = outer_operand(owner, body, inner);
    if (!node.is_parameter()) copies.copy(inner, graph);
  }
  std::vector<ValueId> replacement(scope.graph.values.size(), kNone);
  for (size_t i = leading_outputs(owner); i < body.outputs.size(); ++i)
    replacement[owner.results[i - leading_outputs(owner)]] = copies.values[body.outputs[i].value];
  return rebuilt(std::move(graph), replacement, only(scope.graph, id));
}

/// A copy of the graph in which `change` has edited the node.
template <class Change>
std::optional<Graph> with_node(const TypedBody& scope, NodeId id, bool applicable, Change change) {
  if (!applicable) return std::nullopt;
  Graph graph = scope.graph;
  change(graph.nodes[id]);
  return graph;
}

/// From the last, since the names in a multi-batch branch hold its number.
std::optional<Graph> drop_branch(const TypedBody& scope, NodeId id, int way) {
  const Node& node = scope.graph.nodes[id];
  const int count = static_cast<int>(node.bodies.size());
  return with_node(scope, id, node.is(prim::Case) && way < count,
                   [&](Node& owner) { owner.bodies.erase(owner.bodies.end() - 1 - way); });
}

std::optional<Graph> drop_operand(const TypedBody& scope, NodeId id, int way) {
  return with_node(scope, id, way < std::ssize(scope.graph.nodes[id].operands), [&](Node& node) {
    const int from_end = static_cast<int>(node.operands.size()) - way;
    node.operands.erase(node.operands.begin() + way);
    if (from_end <= node.capture_count) {
      --node.capture_count;
      edit_bodies(node, [&](Graph& body) {
        body = compact(body, only(body, body.values[body.inputs.end()[-from_end].value].producer));
      });
    }

    if (!node.is(prim::Case)) return;
    edit_bodies(node, [&](Graph& branch) {
      for (NodeId data = 0; data < branch.node_count(); ++data) {
        const int slot = branch.nodes[data].is(prim::Data) ? parent_slot(branch, data) : kNone;
        // A Data of the dropped slot gets an index that no valid graph has.
        const int moved = slot == way ? 0 : slot - 1;
        if (slot >= way) branch.nodes[data].attributes = {{"parent_index", moved}, {"index", moved - 1}};
      }
    });
  });
}

/// Its readers get the first result instead.
std::optional<Graph> drop_result(const TypedBody& scope, NodeId id, int way) {
  const Node& old_node = scope.graph.nodes[id];
  if (way >= std::ssize(old_node.results) || (old_node.results.size() == 1 && old_node.bodies.empty()))
    return std::nullopt;
  Graph graph = scope.graph;
  Node node = old_node;
  if (way >= node.data_result_count()) {
    --node.scratch_count;
  } else {
    edit_bodies(node, [position = way + leading_outputs(node)](Graph& body) {
      if (position < std::ssize(body.outputs)) body.outputs.erase(body.outputs.begin() + position);
    });
  }
  const NodeId copy = graph.add(std::move(node), static_cast<int>(old_node.results.size()) - 1);
  std::vector<ValueId> replacement(scope.graph.values.size(), kNone);
  for (int i = 0; i < std::ssize(old_node.results) && old_node.results.size() > 1; ++i) {
    const ValueId result = replacement[old_node.results[i]] = graph.nodes[copy].results[i == way  ? 0
                                                                                        : i < way ? i
                                                                                                  : i - 1];
    if (i != way) graph.values[result].name = graph.values[old_node.results[i]].name;
  }
  for (Node& later : graph.nodes) std::ranges::replace(later.control, id, copy);
  return rebuilt(std::move(graph), replacement, only(scope.graph, id));
}

std::optional<Graph> drop_control_edge(const TypedBody& scope, NodeId id, int way) {
  return with_node(scope, id, way < std::ssize(scope.graph.nodes[id].control),
                   [&](Node& node) { node.control.erase(node.control.begin() + way); });
}

std::optional<Graph> drop_attribute(const TypedBody& scope, NodeId id, int way) {
  const Node& old_node = scope.graph.nodes[id];
  return with_node(scope, id, old_node.is_operator() && way < std::ssize(old_node.attributes),
                   [&](Node& node) { node.attributes.erase(std::next(node.attributes.begin(), way)); });
}

std::optional<Graph> drop_name(const TypedBody& scope, NodeId id, int way) {
  return with_node(scope, id, way == 0 && !scope.graph.nodes[id].name.empty(),
                   [](Node& node) { node.name.clear(); });
}

std::optional<Graph> simplify_constant(const TypedBody& scope, NodeId id, int way) {
  const Node& old_node = scope.graph.nodes[id];
  if (!old_node.is_constant() || way >= 4 + old_node.payload().rank() || old_node.payload().size() == 0)
    return std::nullopt;
  const Tensor& payload = old_node.payload();
  Shape shape = payload.shape();
  if (way >= 4) shape[way - 4] = 1;
  Tensor simpler = way < 2 ? filled(payload.dtype(), shape, way)
                           : cropped(payload, way == 2 ? Shape(shape.size(), 1) : shape);
  if (way == 2) simpler = simpler.reshaped({});
  for (int64_t i = 0; way == 3 && is_float(simpler.dtype()) && i < simpler.size(); ++i)
    simpler.set(i, std::round(payload.real(i)));
  return with_node(scope, id, true, [&](Node& node) { node.attributes["value"] = simpler; });
}

std::optional<Graph> simplify_input(const TypedBody& scope, NodeId id, int way) {
  if (!scope.is_root || !scope.graph.nodes[id].is(prim::Input)) return std::nullopt;
  const ValueId value = scope.graph.nodes[id].results[0];
  Type type = scope.graph.values[value].declared.value_or(Type{});
  const int rank = type.dims ? static_cast<int>(type.dims->size()) : 0;
  if (way > 3 * rank) return std::nullopt;
  Graph graph = scope.graph;
  Input& input = graph.inputs[parent_slot(graph, id)];
  if (way == 3 * rank || !type.dims) {
    input = {value};
  } else if (way < rank) {
    type.dims->erase(type.dims->begin() + way);
  } else {
    (*type.dims)[way % rank] = way / rank;
  }
  graph.values[value].declared = type;
  return graph;
}

}  // namespace

const std::vector<NodeEdit>& node_removals() {
  static const std::vector<NodeEdit> edits{cut, fold, bypass, inline_body};
  return edits;
}

const std::vector<NodeEdit>& node_edits() {
  static const std::vector<NodeEdit> edits{cut,
                                           fold,
                                           bypass,
                                           merge_into_source,
                                           inline_body,
                                           return_alone,
                                           drop_branch,
                                           drop_result,
                                           drop_operand,
                                           drop_control_edge,
                                           drop_attribute,
                                           drop_name,
                                           simplify_constant,
                                           simplify_input};
  return edits;
}

Graph cut_nodes(const TypedBody& scope, std::vector<bool> removed) {
  const Graph& old_graph = scope.graph;
  Graph graph = old_graph;
  const auto is_gone = [&](ValueId value) { return removed[old_graph.values[value].producer]; };
  std::set<ValueId> needed;
  std::set<ValueId> loose;
  for (NodeId id = 0; id < old_graph.node_count(); ++id) {
    for (const ValueId operand : old_graph.nodes[id].operands) {
      if (operand != kNone && is_gone(operand) != removed[id]) (removed[id] ? loose : needed).insert(operand);
    }
  }
  if (scope.is_root)
    std::erase_if(graph.outputs, [&](const Output& output) { return is_gone(output.value); });
  for (const Output& output : graph.outputs) {
    if (is_gone(output.value)) needed.insert(output.value);
    loose.erase(output.value);
  }
  for (const ValueId value : loose) {
    if (scope.is_root && old_graph.producer(value).is_operator()) graph.add_output(value);
  }
  std::vector<ValueId> replacement(old_graph.values.size(), kNone);
  for (const ValueId value : needed) replacement[value] = stand_in(graph, scope, value);
  return rebuilt(std::move(graph), replacement, std::move(removed));
}

}  // namespace passproof
