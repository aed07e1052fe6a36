#pragma once

#include <set>

#include "core/eval/scope.h"

namespace passproof {

/// Copies a graph node by node, with the facts at hand, while a subclass puts other nodes in place of some.
class Rebuilder : public Scope {
 protected:
  /// One for each input of `source`, with these facts.
  std::vector<ValueId> add_inputs(const Graph& source, const Facts& arguments);
  /// A node of another graph, on the operands that `values` has for its own.
  NodeId add_copy(Node node, const std::vector<ValueId>& values);
  /// An operator of the newest opset, with one result.
  ValueId make(std::string_view op, std::vector<ValueId> operands, Attributes attributes = {});
  ValueId constant(Tensor contents) { return typed_.add_constant(std::move(contents)); }
  void name(ValueId value, std::string text) { typed_.graph.values[value].name = std::move(text); }
  /// The graph, with the outputs that `values` has for those of `source`, and for each value its number
  /// there, or kNone.
  std::pair<Graph, std::vector<ValueId>> finish(const Graph& source, const std::vector<ValueId>& values);

  /// Nodes that go if nothing reads them: they cannot fail, or others fail wherever they do.
  std::set<NodeId> replaced_;
};

}  // namespace passproof
