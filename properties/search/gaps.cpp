#include "properties/search/gaps.h"

#include <algorithm>

#include "core/ir/queries.h"

namespace passproof::search {

std::set<NodeId> unmatched_cone(const kernel::Miter& miter, ValueId value) {
  std::set<NodeId> cone;
  for (std::vector<ValueId> pending{value}; !pending.empty();) {
    const ValueId next = pending.back();
    pending.pop_back();
    if (next == kNone || miter.is_literal(next) || miter.is_old(miter.producer(next)) ||
        !cone.insert(miter.producer(next)).second)
      continue;
    std::ranges::copy(miter.graph().producer(next).operands, std::back_inserter(pending));
  }
  return cone;
}

void explain(const std::vector<Gap>& gaps, const std::map<ValueId, Miss>& misses,
             const kernel::Kernel& kernel, Proof& proof) {
  std::set<NodeId> unproved;
  for (const Gap& gap : gaps) unproved.insert(gap.nodes.begin(), gap.nodes.end());
  const kernel::Frame& after = kernel.frame(kernel::kAfter);
  for (NodeId id = 0; id < after.graph.node_count(); ++id) {
    if (!after.graph.nodes[id].is_operator()) continue;
    ++proof.operators;
    proof.proved_operators += unproved.contains(after.nodes[id]) ? 0 : 1;
  }
  const Gap& first = gaps.front();
  proof.outputs.reason = first.obstacle;
  if (first.nodes.empty()) return;
  const auto name = [&](NodeId id) { return describe(kernel.miter().graph(), id); };
  // All that follows the first miss only has more to prove.
  for (const auto& [value, miss] : first.nodes.size() > 1 ? misses : std::map<ValueId, Miss>()) {
    const NodeId source = kernel.miter().producer(value);
    if (!first.nodes.contains(source) || source == *first.nodes.rbegin()) continue;
    proof.outputs.reason = fmt::format("no proof for {} in AFTER, which looks {} '{}' of BEFORE: {}",
                                       name(source), miss.is_view ? "like a view of" : "equal to",
                                       describe_value(kernel.miter().graph(), miss.old_value), miss.obstacle);
    return;
  }
  const std::string region = first.nodes.size() == 1
                                 ? name(*first.nodes.begin())
                                 : fmt::format("the {} operators from {} to {}", first.nodes.size(),
                                               name(*first.nodes.begin()), name(*first.nodes.rbegin()));
  proof.outputs.reason = fmt::format("no proof for {} in AFTER: {}", region, first.obstacle);
}

}  // namespace passproof::search
