#include "api/graph_state.h"

#include <algorithm>

#include "core/ir/edit.h"
#include "core/ir/queries.h"
#include "core/ops/validate.h"
#include "core/support/limits.h"
#include "generators/reduce/steps.h"

namespace passproof::v1::detail {
namespace {

/// The producer of `value`, and every node whose results that needs.
std::vector<bool> ancestors_of(const own::Graph& graph, ValueId value) {
  std::vector<bool> found(graph.nodes.size());
  for (std::vector<ValueId> open{value}; !open.empty();) {
    const ValueId next = open.back();
    open.pop_back();
    if (next == kNone || found[graph.values[next].producer]) continue;
    found[graph.values[next].producer] = true;
    std::ranges::copy(graph.producer(next).operands, std::back_inserter(open));
  }
  return found;
}

}  // namespace

Graph GraphState::wrap(TypedGraph typed) { return Graph(std::make_shared<GraphState>(std::move(typed))); }

Graph GraphState::wrap(own::Graph graph) {
  Facts facts = validate(graph);
  return wrap(TypedGraph{std::move(graph), std::move(facts)});
}

const GraphState& GraphState::of(const Value& value) {
  if (!value) throw Error("this Value is none: the operand or result is omitted");
  return *value.graph_;
}

own::Graph GraphState::finished() const { return is_edited_ ? without_dead_nodes(compact(raw())) : raw(); }

const std::vector<NodeId>& GraphState::live() const {
  if (live_) return *live_;
  own::Graph sorted = raw();
  for (NodeId id = 0; id < sorted.node_count(); ++id) sorted.nodes[id].origin = id;
  sorted = compact(std::move(sorted));
  const std::vector<bool> is_live = live_nodes(sorted);
  live_.emplace();
  for (NodeId id = 0; id < sorted.node_count(); ++id) {
    if (is_live[id]) live_->push_back(sorted.nodes[id].origin);
  }
  return *live_;
}

std::vector<NodeId> GraphState::readers(ValueId id) const {
  std::vector<NodeId> found;
  for (const NodeId reader : live())
    found.insert(found.end(), std::ranges::count(raw().nodes[reader].operands, id), reader);
  return found;
}

Node GraphState::node(NodeId id) const {
  Node node;
  node.graph_ = shared_from_this();
  node.id_ = id;
  return node;
}

Value GraphState::value(ValueId id) const {
  Value value;
  if (id == kNone || raw().values[id].omitted) return value;
  value.graph_ = shared_from_this();
  value.id_ = id;
  return value;
}

std::vector<Value> GraphState::values(const std::vector<ValueId>& ids) const {
  std::vector<Value> found(ids.size());
  std::ranges::transform(ids, found.begin(), [&](ValueId id) { return value(id); });
  return found;
}

ValueId GraphState::id_of(const Value& value) const {
  if (value && value.graph_.get() != this)
    throw InputError("'{}' is a value of another graph; a copy has values of its own", value.name());
  return value ? value.id_ : kNone;
}

NodeId GraphState::add(own::Node node, int result_count) {
  limits().nodes.enforce(raw().node_count() + 1);
  const NodeId id = typed_.add(std::move(node), result_count);
  is_edited_ = true;
  live_.reset();
  return id;
}

ValueId GraphState::add_constant(own::Tensor payload) {
  is_edited_ = true;
  return typed_.add_constant(std::move(payload));
}

void GraphState::replace(ValueId old, ValueId by) {
  own::Graph& graph = typed_.graph;
  const std::vector<bool> feeds_replacement = ancestors_of(graph, by);
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    if (!feeds_replacement[id]) std::ranges::replace(graph.nodes[id].operands, old, by);
  }
  for (Output& output : graph.outputs) {
    if (output.value == old) output.value = by;
  }
  if (graph.values[by].name.empty()) graph.values[by].name = graph.values[old].name;
  is_edited_ = true;
  live_.reset();
}

}  // namespace passproof::v1::detail
