// What is behind a public Graph. Edits only append nodes and move edges, so the numbers in a Node or a Value
// never go stale; order and dead nodes are sorted out when the graph is read as a whole.
#pragma once

#include <functional>

#include "api/conversions.h"
#include "core/eval/typed_graph.h"

namespace passproof::v1::detail {

class GraphState : public std::enable_shared_from_this<GraphState> {
 public:
  explicit GraphState(TypedGraph typed) : typed_(std::move(typed)) {}

  static Graph wrap(TypedGraph typed);
  /// Throws InvalidGraph.
  static Graph wrap(own::Graph graph);
  static const GraphState& of(const Graph& graph) { return *graph.state_; }
  /// Throws if it is no value.
  static const GraphState& of(const Value& value);

  /// With the dead nodes, and in the order in which the nodes were added.
  const own::Graph& raw() const { return typed_.graph; }
  const Fact& fact(ValueId id) const { return typed_.facts[id]; }
  /// Sorted, and if it was edited, without dead nodes.
  own::Graph finished() const;

  /// The nodes that an output depends on, producers first.
  const std::vector<NodeId>& live() const;
  std::vector<NodeId> readers(ValueId id) const;

  Node node(NodeId id) const;
  Value value(ValueId id) const;
  std::vector<Value> values(const std::vector<ValueId>& ids) const;
  /// kNone for no value. Throws if it is another graph's.
  ValueId id_of(const Value& value) const;

  NodeId add(own::Node node, int result_count);
  ValueId add_constant(own::Tensor payload);
  void replace(ValueId old, ValueId by);
  /// Throws InvalidGraph, and changes nothing, unless the node is valid once it is edited.
  void edit(const Node& node, const std::function<void(own::Node&)>& change);
  Graph body_of(NodeId id, size_t index) const;
  /// For a body, whose inputs stay even if nothing reads them.
  void keep_inputs() { is_body_ = true; }

  static GraphState& of(Graph& graph) { return *graph.state_; }
  /// Throws if it is another graph's.
  NodeId id_of(const Node& node) const;
  /// For the Rewriter, which only appends.
  TypedGraph& typed() {
    live_.reset();
    return typed_;
  }

 private:
  TypedGraph typed_;
  bool is_edited_ = false;
  bool is_body_ = false;
  mutable std::optional<std::vector<NodeId>> live_;
};

}  // namespace passproof::v1::detail
