#include "core/ir/edit.h"

#include <algorithm>
#include <unordered_set>

#include "core/ir/queries.h"
#include "core/support/error.h"

namespace passproof {
namespace {

/// Producers first, then control predecessors; kNone for an omitted operand.
NodeId predecessor(const Graph& graph, const Node& node, size_t position) {
  if (position >= node.operands.size()) return node.control[position - node.operands.size()];
  const ValueId operand = node.operands[position];
  return operand == kNone ? kNone : graph.values[operand].producer;
}

std::vector<NodeId> stable_order(const Graph& graph, const std::vector<bool>& removed) {
  enum class State : uint8_t { New, Open, Done };
  std::vector<State> state(graph.nodes.size(), State::New);
  std::vector<NodeId> order;
  order.reserve(graph.nodes.size());
  std::vector<std::pair<NodeId, size_t>> stack;
  for (const Input& input : graph.inputs) {
    const NodeId id = graph.values[input.value].producer;
    if (removed[id] || state[id] == State::Done || !graph.nodes[id].control.empty()) continue;
    state[id] = State::Done;
    order.push_back(id);
  }
  for (NodeId start = 0; start < graph.node_count(); ++start) {
    if (removed[start] || state[start] != State::New) continue;
    stack.emplace_back(start, 0);
    while (!stack.empty()) {
      const auto [id, position] = stack.back();
      const Node& node = graph.nodes[id];
      state[id] = State::Open;
      if (position == node.operands.size() + node.control.size()) {
        state[id] = State::Done;
        order.push_back(id);
        stack.pop_back();
        continue;
      }
      ++stack.back().second;
      const NodeId earlier = predecessor(graph, node, position);
      if (earlier == kNone || state[earlier] == State::Done) continue;
      if (removed[earlier]) {
        throw InvalidGraph("{} depends on {}, which was deleted", describe(graph, id),
                           describe(graph, earlier));
      }
      if (state[earlier] == State::Open)
        throw InvalidGraph("a cycle runs through {}", describe(graph, earlier));
      stack.emplace_back(earlier, 0);
    }
  }
  return order;
}

}  // namespace

Graph compact(Graph graph, const std::vector<bool>& removed) {
  std::vector<bool> gone = removed;
  gone.resize(graph.nodes.size());
  const std::vector<NodeId> order = stable_order(graph, gone);
  for (const Output& output : graph.outputs) {
    if (gone[graph.values[output.value].producer]) {
      throw InvalidGraph("the producer of output '{}' was deleted", describe_value(graph, output.value));
    }
  }

  Graph result{.name = std::move(graph.name),
               .opset = graph.opset,
               .assumed = std::move(graph.assumed),
               .flaws = std::move(graph.flaws),
               .dialect = graph.dialect,
               .calling = std::move(graph.calling),
               .sources = std::move(graph.sources),
               .definitions = std::move(graph.definitions)};
  result.nodes.reserve(order.size());
  result.values.reserve(graph.values.size());
  std::vector<NodeId> new_node(graph.nodes.size(), kNone);
  std::vector<ValueId> new_value(graph.values.size(), kNone);
  for (const NodeId id : order) {
    new_node[id] = result.node_count();
    Node& node = result.nodes.emplace_back(std::move(graph.nodes[id]));
    for (ValueId& operand : node.operands) {
      if (operand != kNone) operand = new_value[operand];
    }
    for (NodeId& earlier : node.control) earlier = new_node[earlier];
    tidy_control(node);
    for (ValueId& value : node.results) {
      new_value[value] = result.value_count();
      result.values.emplace_back(std::move(graph.values[value])).producer = new_node[id];
      value = new_value[value];
    }
  }
  for (Input& input : graph.inputs) {
    input.value = new_value[input.value];
    if (input.value != kNone) result.inputs.push_back(std::move(input));
  }
  result.outputs = std::move(graph.outputs);
  for (Output& output : result.outputs) output.value = new_value[output.value];
  return result;
}

void redirect(Graph& graph, const std::vector<ValueId>& target) {
  const auto follow = [&](ValueId& value) {
    if (value != kNone && value < std::ssize(target) && target[value] != kNone) value = target[value];
  };
  for (Node& node : graph.nodes) std::ranges::for_each(node.operands, follow);
  for (Output& output : graph.outputs) follow(output.value);
}

Graph rebuilt(Graph graph, const std::vector<ValueId>& target, std::vector<bool> removed) {
  removed.resize(graph.nodes.size());
  redirect(graph, target);
  for (Node& node : graph.nodes)
    std::erase_if(node.control, [&](NodeId earlier) { return removed[earlier]; });
  return compact(std::move(graph), removed);
}

Graph without_dead_nodes(const Graph& graph) {
  std::vector<bool> dead = live_nodes(graph);
  dead.flip();
  return rebuilt(graph, {}, std::move(dead));
}

void share_constants(Graph& graph, const Graph& other) {
  std::unordered_set<Tensor, TensorHash> known;
  for (const Node& node : other.nodes) {
    if (node.is_constant()) known.insert(node.payload());
  }
  for (Node& node : graph.nodes) {
    const auto equal = node.is_constant() ? known.find(node.payload()) : known.end();
    if (equal != known.end()) node.attributes["value"] = *equal;
  }
}

void tidy_control(Node& node) {
  std::ranges::sort(node.control);
  node.control.erase(std::unique(node.control.begin(), node.control.end()), node.control.end());
}

namespace {

void number_nodes(Graph& graph, int& next) {
  for (Node& node : graph.nodes) {
    node.origin = next++;
    edit_bodies(node, [&](Graph& body) { number_nodes(body, next); });
  }
}

}  // namespace

Graph with_origins(Graph graph) {
  int next = 0;
  number_nodes(graph, next);
  return graph;
}

Node& Copies::copy(NodeId id, Graph& into) {
  Node& node = into.nodes[nodes[id] = into.add_copy(source, id)];
  for (ValueId& operand : node.operands) operand = operand == kNone ? kNone : values[operand];
  for (NodeId& earlier : node.control) earlier = nodes[earlier];
  std::erase(node.control, kNone);
  for (size_t i = 0; i < node.results.size(); ++i) values[source.nodes[id].results[i]] = node.results[i];
  return node;
}

void Copies::copy_interface(Graph& into) const {
  for (const Input& input : source.inputs) into.inputs.emplace_back(input).value = values[input.value];
  for (const Output& output : source.outputs) into.outputs.emplace_back(output).value = values[output.value];
}

}  // namespace passproof
