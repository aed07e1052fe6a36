#pragma once

#include <span>
#include <vector>

#include "core/ir/graph.h"

namespace passproof {

struct Use {
  NodeId reader;
  int slot;
};

/// The edges of a graph, seen from their sources. Lists are in node order.
class Uses {
 public:
  explicit Uses(const Graph& graph);

  /// The operand slots that read a value. Graph outputs are not among them.
  std::span<const Use> of(ValueId value) const {
    return std::span(uses_).subspan(first_use_[value], first_use_[value + 1] - first_use_[value]);
  }
  bool is_returned(ValueId value) const { return returned_[value]; }
  bool is_read(ValueId value) const { return is_returned(value) || !of(value).empty(); }
  std::span<const NodeId> control_successors(NodeId id) const {
    return std::span(successors_)
        .subspan(first_successor_[id], first_successor_[id + 1] - first_successor_[id]);
  }

 private:
  std::vector<int> first_use_;
  std::vector<Use> uses_;
  std::vector<int> first_successor_;
  std::vector<NodeId> successors_;
  std::vector<bool> returned_;
};

}  // namespace passproof
