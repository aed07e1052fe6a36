#include "core/passes/partition.h"

#include <algorithm>
#include <numeric>
#include <unordered_set>

#include "core/passes/call_builder.h"
#include "core/passes/contraction.h"
#include "core/support/error.h"

namespace passproof {
namespace {

// Banning members one by one takes cubic time, so a larger group with a detour is first cut into layers.
constexpr size_t kMostMembersToBanFrom = 128;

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
    for (NodeId start = 0; start < graph_.node_count(); ++start) group_from(start, nullptr, Step::Select);
    return std::move(calls_).finish();
  }

 private:
  /// Null stands for the whole graph.
  using Region = const std::vector<NodeId>*;

  enum class Step : uint8_t { Select, Regroup };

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

  void group_from(NodeId start, Region region, Step step, bool is_layer = false) {
    if (!is_free(start)) return;
    std::unordered_set<NodeId> banned;
    std::vector<NodeId> grown = grow(start, region, banned);
    if (grown.empty()) return;
    for (NodeId culprit = kNone; (culprit = contraction_.latest_end_of_detour(grown)) != kNone;) {
      if (!is_layer && grown.size() > kMostMembersToBanFrom) return group_by_layers(grown, step);
      banned.insert(culprit);
      grown = culprit == start ? std::vector{start} : grow(start, region, banned);
      if (grown.empty()) return;
    }
    const std::vector<NodeId> survivors = step == Step::Select ? filtered(grown) : grown;
    if (survivors == grown) {
      assign(survivors);
    } else {
      // What a filter leaves may be disconnected, or have a detour through what it removed.
      for (const NodeId survivor : survivors) group_from(survivor, &survivors, Step::Regroup);
    }
  }

  void group_by_layers(const std::vector<NodeId>& members, Step step) {
    for (const std::vector<NodeId>& layer : contraction_.layers_of(members)) {
      for (const NodeId start : layer) group_from(start, &layer, step, true);
    }
  }

  std::vector<NodeId> filtered(const std::vector<NodeId>& members) {
    std::vector<NodeId> survivors = selector_->filter(graph_, members);
    std::ranges::sort(survivors);
    if (!std::ranges::includes(members, survivors)) throw PassError("the selector's filter added a member");
    return survivors;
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
