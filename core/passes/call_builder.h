#pragma once

#include <unordered_map>
#include <vector>

#include "core/eval/infer.h"
#include "core/ir/uses.h"
#include "core/passes/partition.h"

namespace passproof {

/// The second half of partitioning: turns groups into calls, and rewires the graph around them.
class CallBuilder {
 public:
  CallBuilder(const Graph& graph, const Uses& uses);

  /// Offers a group, sorted, to the backend. False if that declines.
  bool offer(const std::vector<NodeId>& members, Backend& backend);

  Graph finish() &&;

 private:
  class EntryList;

  Graph copy_members(const std::vector<NodeId>& members, EntryList& inputs,
                     std::unordered_map<ValueId, ValueId>& inner) const;
  /// The members' results, once for each use outside the group, in order of use.
  std::vector<ValueId> escaping_uses(const std::vector<NodeId>& members) const;

  const Graph& graph_;
  const Uses& uses_;
  const Facts facts_;
  const std::vector<Entry> entries_;
  std::unordered_multimap<ValueId, int> output_positions_;

  Graph result_;
  std::vector<NodeId> call_of_;
  std::vector<ValueId> result_of_;
};

}  // namespace passproof
