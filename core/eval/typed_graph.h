#pragma once

#include "core/eval/evaluate.h"
#include "core/eval/infer.h"
#include "core/ir/graph.h"

namespace passproof {

/// A growing graph whose facts are kept up to date.
struct TypedGraph {
  Graph graph;
  Facts facts;

  /// Appends a node that is no parameter. If it is invalid, throws and appends nothing.
  NodeId add(Node node, int result_count, Evaluation& evaluation);
  NodeId add(Node node, int result_count = 1);
  ValueId add_input(std::string name, Fact fact);
  ValueId add_constant(Tensor payload, std::string name = "");

  /// Forgets every node from `first` on.
  void truncate(NodeId first);
};

}  // namespace passproof
