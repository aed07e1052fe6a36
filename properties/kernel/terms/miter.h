// One graph that holds the nodes of both BEFORE and AFTER, in which equal operations on equal operands are
// one node. That is the rule of congruence: two values are proved equal by becoming one value of this graph.
#pragma once

#include <set>
#include <unordered_map>

#include "properties/kernel/terms/scope.h"
#include "properties/kernel/terms/weight.h"

namespace passproof::kernel {

class Miter : public Scope {
 public:
  ValueId add_input(std::string name, Fact fact, bool may_be_infinite);
  ValueId literal(const Tensor& tensor, const std::string& name = "");
  /// The value that is nothing but these elements, which are numbers or expressions over sizes.
  ValueId known(const Fact& fact, const std::string& name);
  /// Adds a node of `source` on these operands, unless it is there. Nodes with different tokens stay apart.
  /// An operator on constants is computed. Throws InvalidGraph.
  NodeId intern(const Graph& source, NodeId original, std::vector<ValueId> operands, int token);

  /// Equal for nodes that compute the same function of their operands. One may have more results than
  /// another.
  int operation(NodeId id) const { return operations_of_[id]; }
  bool is_literal(ValueId value) const { return graph().producer(value).is_constant(); }

  /// BEFORE has this node.
  bool is_old(NodeId id) const { return old_[id]; }
  void mark_old(NodeId id) { old_[id] = true; }
  /// Wherever it is defined, each of its elements has a value over the reals.
  bool is_total(ValueId value) const { return total_.contains(value); }
  void mark_total(ValueId value) { total_.insert(value); }

  /// Of some of the inputs: the bounds that their elements are assumed to keep.
  std::map<ValueId, std::pair<double, double>> ranges;
  /// The literals of AFTER that were stored in fewer bits, and whose originals are not known.
  std::vector<Weight> weights;

 private:
  struct KeyHash {
    size_t operator()(const std::vector<int>& key) const;
  };

  int number_operation(const Node& node, int result_count);
  void compute(NodeId id);
  void note_node(int operation, bool is_old);

  std::vector<int> operations_of_;
  std::vector<bool> old_;
  std::set<ValueId> total_;
  std::unordered_multimap<size_t, std::pair<Node, int>> operations_;
  std::unordered_multimap<std::vector<int>, NodeId, KeyHash> nodes_;
  std::unordered_map<Tensor, ValueId, TensorHash> literals_;
  std::map<std::string, ValueId> expressions_;
};

}  // namespace passproof::kernel
