// Takes the masks out of the scores of a Softmax.
//
// A value that a mask reaches is split in two: where it is masked, and the rest, in which each masking
// constant is 0. The rest is computed by the same operators on the same shapes, so it fails exactly where the
// value does.
#pragma once

#include <map>
#include <set>

#include "properties/kernel/terms/scope.h"

namespace passproof::kernel {

class MaskSplitter : public Scope {
 protected:
  explicit MaskSplitter(bool assumes_masks) { assumes_masks_ = assumes_masks; }

  /// Call it for each node as it is added. Returns what takes the place of its first result, or kNone.
  ValueId without_masks(NodeId id);
  /// Adds an operator with one result.
  ValueId make(std::string_view op, std::vector<ValueId> operands, Attributes attributes = {});

  /// Nodes that can go if nothing reads them, since others fail wherever they do.
  std::set<NodeId> replaced_;

 private:
  struct Split {
    ValueId rest;
    ValueId masked = kNone;  ///< It broadcasts to the rest. kNone if nothing is masked.
  };

  bool is_mask(double number) const;
  int distance_to_mask(ValueId value) const { return distances_.contains(value) ? distances_.at(value) : 0; }
  bool holds_mask(const Tensor& tensor) const;
  std::vector<int> carrying_slots(const Node& node) const;
  bool scales_a_mask(const Node& node) const;
  Split split(ValueId value);
  Split split_anew(ValueId value);
  std::pair<Tensor, Tensor> split_tensor(const Tensor& tensor) const;
  ValueId in_full(const Split& part);
  ValueId either(ValueId a, ValueId b);
  bool runs_over_rows(NodeId softmax) const;
  ValueId masked_softmax(NodeId id);
  ValueId guarded_softmax(NodeId id);
  bool is_filled_with(ValueId value, double number, std::set<NodeId>& passed) const;
  ValueId scores_in_test_for_empty_rows(ValueId test, std::set<NodeId>& passed) const;
  ValueId safe_softmax(NodeId id);

  std::map<ValueId, int> distances_;  ///< Counted in operators, from 1 for the constant itself.
  std::map<ValueId, Split> splits_;
  std::map<ValueId, ValueId> scores_;  ///< By the value that stands for a Softmax over the last axis.
};

}  // namespace passproof::kernel
