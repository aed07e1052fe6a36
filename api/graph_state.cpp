#include "api/graph_state.h"

#include <algorithm>

#include "core/eval/infer.h"
#include "core/eval/signature.h"
#include "core/eval/validate.h"
#include "core/ir/edit.h"
#include "core/ir/queries.h"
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

own::Graph GraphState::finished() const {
  if (!is_edited_) return raw();
  const own::Graph sorted = compact(raw());
  std::vector<bool> dead = live_nodes(sorted);
  for (NodeId id = 0; id < sorted.node_count(); ++id)
    dead[id] = !dead[id] && !(is_body_ && sorted.nodes[id].is_parameter());
  return rebuilt(sorted, {}, std::move(dead));
}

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

NodeId GraphState::id_of(const Node& node) const {
  if (node.graph_.get() != this)
    throw InputError("this {} is a node of another graph; a copy has nodes of its own", node.op());
  return node.id_;
}

void GraphState::edit(const Node& node, const std::function<void(own::Node&)>& change) {
  const NodeId id = id_of(node);
  own::Node& edited = typed_.graph.nodes[id];
  const own::Node original = edited;
  try {
    change(edited);
    if (edited.def != nullptr) check_form(edited);
    Evaluation inference;
    std::ranges::move(apply(raw(), id, typed_.facts, inference),
                      typed_.facts.begin() + (edited.results.empty() ? 0 : edited.results[0]));
  } catch (const own::Error&) {
    edited = original;
    throw;
  }
}

Graph GraphState::body_of(NodeId id, size_t index) const {
  const own::Node& owner = raw().nodes[id];
  const own::Graph& body = *owner.bodies[index].graph;
  // The states of a Loop may change their shapes, so only what is declared of them holds on every turn.
  Facts arguments = input_facts(body);
  for (int from_end = 1; from_end <= owner.capture_count; ++from_end)
    arguments.end()[-from_end] = fact(owner.operands.end()[-from_end]);
  Graph wrapped = wrap(TypedGraph{
      body, is_transparent(owner) ? infer_body(owner, body, typed_.facts) : infer(body, arguments)});
  wrapped.state_->keep_inputs();
  return wrapped;
}

}  // namespace passproof::v1::detail
