#include "core/passes/partition.h"

#include <algorithm>
#include <numeric>
#include <unordered_set>

#include "core/ir/error.h"
#include "core/passes/call_builder.h"
#include "core/passes/contraction.h"

namespace passproof {
namespace {

class Partitioner {
 public:
  Partitioner(const Graph& graph, const SelectorFactory& make_selector, Backend& backend)
      : graph_(graph),
        make_selector_(make_selector),
        backend_(backend),
        uses_(graph),
        contraction_(graph, uses_),
        calls_(graph, uses_),
        assigned_(graph.nodes.size()) {}

  Graph run() && {
    for (NodeId start = 0; start < graph_.node_count(); ++start) {
      if (!is_free(start)) continue;
      const std::vector<NodeId> grown = grow_without_detours(start, nullptr);
      if (grown.empty()) continue;
      const std::vector<NodeId> survivors = filtered(grown);
      if (survivors == grown) {
        assign(survivors);
      } else {
        regroup(survivors);
      }
    }
    return std::move(calls_).finish();
  }

 private:
  /// Null stands for the whole graph.
  using Region = const std::vector<NodeId>*;

  bool is_free(NodeId id) const { return !assigned_[id] && !graph_.nodes[id].is_parameter(); }

  /// Breadth-first, with a fresh selector. Sorted; empty if the selector refuses the start.
  std::vector<NodeId> grow(NodeId start, Region region, std::unordered_set<NodeId> excluded) {
    selector_ = make_selector_();
    if (!selector_->select_start(graph_, start)) return {};
    std::vector<NodeId> members{start};
    excluded.insert(start);
    const auto consider = [&](NodeId member, NodeId other,
                              bool (Selector::*select)(const Graph&, NodeId, NodeId)) {
      const bool inside = region == nullptr || std::ranges::binary_search(*region, other);
      if (!is_free(other) || !inside || excluded.contains(other) ||
          !(*selector_.*select)(graph_, member, other))
        return;
      excluded.insert(other);
      members.push_back(other);
    };
    for (size_t next = 0; next < members.size(); ++next) {
      const NodeId member = members[next];
      for (const ValueId operand : graph_.nodes[member].operands) {
        if (operand != kNone) consider(member, graph_.values[operand].producer, &Selector::select_producer);
      }
      for (const ValueId result : graph_.nodes[member].results) {
        for (const Use& use : uses_.of(result)) consider(member, use.reader, &Selector::select_consumer);
      }
    }
    std::ranges::sort(members);
    return members;
  }

  std::vector<NodeId> grow_without_detours(NodeId start, Region region) {
    std::unordered_set<NodeId> banned;
    while (true) {
      std::vector<NodeId> members = grow(start, region, banned);
      const NodeId culprit = members.empty() ? kNone : contraction_.latest_end_of_detour(members);
      if (culprit == kNone) return members;
      if (culprit == start) return {start};
      banned.insert(culprit);
    }
  }

  std::vector<NodeId> filtered(const std::vector<NodeId>& members) {
    std::vector<NodeId> survivors = selector_->filter(graph_, members);
    std::ranges::sort(survivors);
    if (!std::ranges::includes(members, survivors)) throw PassError("the selector's filter added a member");
    return survivors;
  }

  /// What a filter leaves may be disconnected, or have a detour through what it removed.
  void regroup(const std::vector<NodeId>& survivors) {
    for (const NodeId start : survivors) {
      if (!is_free(start)) continue;
      const std::vector<NodeId> members = grow_without_detours(start, &survivors);
      if (!members.empty()) assign(members);
    }
  }

  /// A group that the backend declines is not offered again, whole or in pieces.
  void assign(const std::vector<NodeId>& members) {
    for (const NodeId member : members) assigned_[member] = true;
    if (calls_.offer(members, backend_)) contraction_.contract(members);
  }

  const Graph& graph_;
  const SelectorFactory& make_selector_;
  Backend& backend_;
  Uses uses_;
  Contraction contraction_;
  CallBuilder calls_;
  std::vector<bool> assigned_;
  std::unique_ptr<Selector> selector_;
};

}  // namespace

std::optional<BuiltCall> Backend::build(Subgraph group) {
  BuiltCall built{make_node("Call", {}, {}, group.body.opset), std::vector<int>(group.outputs.size())};
  std::iota(built.result_of_output.begin(), built.result_of_output.end(), 0);
  built.call.bodies.push_back({"", std::make_shared<const Graph>(std::move(group.body))});
  return built;
}

Graph partition(const Graph& graph, const SelectorFactory& make_selector, Backend& backend) {
  return Partitioner(graph, make_selector, backend).run();
}

}  // namespace passproof
