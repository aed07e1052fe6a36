// Which tensors of a PyTorch program are views of which, and which may share memory in unknown ways.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "dialects/aten/ops/strides.h"

namespace passproof::aten {

/// Numbers for layouts that are not known: equal operators on equal layouts give equal ones, in either graph.
class LayoutNumbers {
 public:
  int of(const std::string& description);
  int of(const Node& node);

 private:
  std::map<std::string, int> numbers_;
  std::vector<Node> operations_;
};

class Memory {
 public:
  Memory(const Graph& graph, const Facts& arguments, LayoutNumbers& numbers);

  const Graph& graph() const { return graph_; }
  const Facts& facts() const { return facts_; }
  const Layout& layout(ValueId value) const { return layouts_[value]; }
  /// The tensor that it is certainly a view of, or kNone.
  ValueId parent(ValueId value) const { return parents_[value]; }
  ValueId root(ValueId value) const;
  /// The same for all tensors that may share memory.
  ValueId family(ValueId value) const;
  int layout_number(ValueId value) const { return numbers_[value]; }
  /// By layout number.
  const std::map<int, std::string>& doubts() const { return doubts_; }

  /// The same, for the calls of operators that passproof does not know.
  const std::map<int, std::string>& unknown_readers() const { return unknown_readers_; }
  std::vector<std::string> inputs_in_family(ValueId value) const;

  /// The node overwrites elements that it has yet to read, in an order that its kernel chooses.
  bool reads_what_it_overwrites(const Node& node) const;
  /// They hold the same elements in the same places.
  bool coincide(ValueId a, ValueId b) const;

 private:
  void add(NodeId id, int result, LayoutNumbers& numbers);
  /// Whether the results of a node with bodies are contiguous. Strides are followed into those only where all
  /// that they get and carry is.
  bool follow_bodies(NodeId id, LayoutNumbers& numbers);
  /// The same for one operator on operands of the same layouts.
  std::string call_of(const Node& node, LayoutNumbers& numbers) const;

  const Graph& graph_;
  Facts facts_;
  std::vector<Layout> layouts_;
  std::vector<int> numbers_;
  std::vector<ValueId> parents_;
  std::vector<ValueId> families_;
  std::map<int, std::string> doubts_;
  std::map<int, std::string> unknown_readers_;
};

}  // namespace passproof::aten
