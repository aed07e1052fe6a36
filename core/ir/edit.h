// Editing a graph: append nodes and rewire edges freely, then call `compact` to restore the order.
#pragma once

#include <vector>

#include "core/ir/graph.h"

namespace passproof {

/// Drops the nodes marked in `removed` and sorts the rest topologically, inputs first, disturbing their
/// order as little as possible. Throws InvalidGraph on a cycle, or if anything still refers to a removed
/// node.
Graph compact(Graph graph, const std::vector<bool>& removed = {});

/// The same, after a `redirect`. Control edges from removed nodes go with them.
Graph rebuilt(Graph graph, const std::vector<ValueId>& target, std::vector<bool> removed);

/// Without the nodes, inputs among them, that no output and no effect needs.
Graph without_dead_nodes(const Graph& graph);

/// Makes every operand and graph output that reads a value `v` read `target[v]`, unless that is kNone.
void redirect(Graph& graph, const std::vector<ValueId>& target);

/// Lets each constant of `graph` share its bytes with an equal one of `other`. Comparing them again then
/// costs nothing.
void share_constants(Graph& graph, const Graph& other);

/// Where the values and the nodes of one graph have gone in another: kNone if nowhere yet.
struct Copies {
  const Graph& source;
  std::vector<ValueId> values = std::vector(source.values.size(), kNone);
  std::vector<NodeId> nodes = std::vector(source.nodes.size(), kNone);

  /// Appends a node, whose results keep their names. It reads the copies of its operands, and follows those
  /// of its control predecessors that have been copied.
  Node& copy(NodeId id, Graph& into);
  /// Gives `into` the inputs and the outputs of the source.
  void copy_interface(Graph& into) const;
};

/// Bodies are shared, so each is changed as a copy.
template <class Change>
void edit_bodies(Node& node, Change change) {
  for (Body& body : node.bodies) {
    Graph copy = *body.graph;
    change(copy);
    body.graph = std::make_shared<const Graph>(std::move(copy));
  }
}

/// Numbers every node, at any depth, so that its copies can be recognized after a pass.
Graph with_origins(Graph graph);

/// Sorts the control predecessors of a node and removes repeats.
void tidy_control(Node& node);

}  // namespace passproof
