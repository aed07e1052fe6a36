// Takes the masks out of the scores of a Softmax.
//
// A value that a mask reaches is split in two: where it is masked, and the rest, in which each masking
// constant is 0. The rest is computed by the same operators on the same shapes, so it fails exactly where the
// value does.
#pragma once

#include <map>
#include <set>

#include "core/eval/assumptions.h"
#include "core/eval/rebuilder.h"

namespace passproof::kernel {

class MaskSplitter : public Rebuilder {
 protected:
  explicit MaskSplitter(bool assumes_masks) { assumes_masks_ = assumes_masks; }

  /// Call it for each node as it is added. Returns what takes the place of its first result, or kNone.
  ValueId without_masks(NodeId id);

  std::vector<ValueId> unguarded_;

 private:
  struct Split {
    ValueId rest;
    ValueId masked = kNone;  ///< It broadcasts to the rest. kNone if nothing is masked.
  };

  bool is_mask(double number) const { return number <= (assumes_masks_ ? kMaskLevel : -HUGE_VAL); }
  /// The largest of its elements that are masks; 0 if there is none.
  double weakest_mask(const Tensor& tensor) const;
  void follow_masks(const Node& added);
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

  struct Reach {
    int distance = 0;          ///< Counted in operators.
    double level = -HUGE_VAL;  ///< What the weakest mask has become.
  };
  std::map<ValueId, Reach> reached_;
  std::map<ValueId, Split> splits_;
  std::map<ValueId, ValueId> scores_;  ///< By the value that stands for a Softmax over the last axis.
};

}  // namespace passproof::kernel
