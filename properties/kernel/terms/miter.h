// One graph that holds the nodes of both BEFORE and AFTER, in which equal operations on equal operands are
// one node. That is the rule of congruence: two values are proved equal by becoming one value of this graph.
#pragma once

#include <set>
#include <unordered_map>

#include "core/eval/scope.h"
#include "properties/extensions/weight.h"

namespace passproof::kernel {

/// What an element may be in place of a real number. A pole is the infinity of a division by 0, and its like.
enum class Lack : uint8_t { Never, Nan, NanOrPole };

class Miter : public Scope {
 public:
  ValueId add_input(std::string name, Fact fact, Nature nature);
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
  /// Wherever it is defined. Where an infinite constant may reach, an infinity counts as a value.
  Lack lack(ValueId value) const;
  void set_lack(ValueId value, Lack shown);
  /// Under erasure, nothing is known of the scale that it computes but that it is positive.
  bool has_arbitrary_scale(const Node& node) const {
    return is_erased && node.is(prim::DynamicQuantizeLinear);
  }

  bool is_erased = false;
  /// Of some values: the bounds that their elements are assumed to keep.
  std::map<ValueId, std::pair<long double, long double>> ranges;
  /// The literals of AFTER that were stored in fewer bits, and whose originals are not known.
  std::vector<Weight> weights;

 private:
  int number_operation(const Node& node, int result_count);
  void compute(NodeId id);
  void note_node(int operation, bool is_old);

  std::vector<int> operations_of_;
  std::vector<bool> old_;
  std::map<ValueId, Lack> shown_lacks_;
  mutable std::vector<Lack> lacks_;
  std::unordered_multimap<size_t, std::pair<Node, int>> operations_;
  std::unordered_multimap<std::u32string, NodeId> nodes_;
  std::unordered_map<Tensor, ValueId, TensorHash> literals_;
  std::map<std::string, ValueId> expressions_;
};

}  // namespace passproof::kernel
