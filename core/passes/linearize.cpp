#include "core/passes/linearize.h"

#include <algorithm>
#include <unordered_set>

#include "core/ir/uses.h"
#include "core/support/error.h"
#include "core/support/strings.h"

namespace passproof {
namespace {

class Linearizer {
 public:
  explicit Linearizer(const Graph& graph) : graph_(graph), uses_(graph), visited_(graph.nodes.size()) {}

  Schedule run() && {
    for (NodeId start = 0; start < graph_.node_count(); ++start) {
      if (graph_.nodes[start].is_operator() && !visited_[start]) search_from(start);
    }
    close();
    std::ranges::reverse(schedule_);
    return std::move(schedule_);
  }

 private:
  /// A constant is among them if it has this control predecessor: it passes the ordering on to its readers.
  std::vector<NodeId> successors(NodeId id) const {
    const std::span<const NodeId> controlled = uses_.control_successors(id);
    std::vector<NodeId> later(controlled.begin(), controlled.end());
    for (const ValueId result : graph_.nodes[id].results) {
      for (const Use& use : uses_.of(result)) later.push_back(use.reader);
    }
    std::ranges::sort(later);
    later.erase(std::unique(later.begin(), later.end()), later.end());
    return later;
  }

  void search_from(NodeId start) {
    struct Frame {
      NodeId id;
      std::vector<NodeId> successors;
      size_t next = 0;
    };
    std::vector<Frame> stack{{start, successors(start)}};
    visited_[start] = true;
    while (!stack.empty()) {
      Frame& frame = stack.back();
      if (frame.next == frame.successors.size()) {
        if (graph_.nodes[frame.id].is_operator()) place(frame.id, frame.successors);
        stack.pop_back();
      } else if (const NodeId later = frame.successors[frame.next++]; !visited_[later]) {
        visited_[later] = true;
        stack.push_back({later, successors(later)});
      }
    }
  }

  bool is_head(const Node& op) const {
    int computed_operands = 0;
    for (const ValueId operand : op.operands) {
      if (operand == kNone) continue;
      const Node& producer = graph_.producer(operand);
      if (uses_.of(operand).size() > 1 || (producer.is_constant() && !producer.control.empty())) return true;
      computed_operands += producer.is_operator() ? 1 : 0;
    }
    return computed_operands > 1 || !op.control.empty();
  }

  void place(NodeId id, const std::vector<NodeId>& later) {
    const Node& op = graph_.nodes[id];
    const bool feeds_open_sequence = !open_.empty() && later == std::vector{open_.back()};
    const bool yields_output =
        std::ranges::any_of(op.results, [&](ValueId result) { return uses_.is_returned(result); });
    if (!feeds_open_sequence || yields_output) close();
    open_.push_back(id);
    if (is_head(op)) close();
  }

  void close() {
    if (open_.empty()) return;
    Sequence sequence{{open_.rbegin(), open_.rend()}, {}, graph_.nodes[open_.front()].results};
    std::unordered_set<ValueId> known{kNone};
    for (const NodeId member : sequence.ops) {
      for (const ValueId operand : graph_.nodes[member].operands) {
        if (known.insert(operand).second) sequence.inputs.push_back(operand);
      }
      known.insert(graph_.nodes[member].results.begin(), graph_.nodes[member].results.end());
    }
    schedule_.push_back(std::move(sequence));
    open_.clear();
  }

  const Graph& graph_;
  Uses uses_;
  std::vector<bool> visited_;
  std::vector<NodeId> open_;  ///< Last operator first.
  Schedule schedule_;
};

}  // namespace

Schedule linearize(const Graph& graph) { return Linearizer(graph).run(); }

std::string listing(const Graph& graph, const Schedule& schedule) {
  const auto names = [&](const std::vector<ValueId>& values) {
    return join(values, ", ", [&](ValueId value) { return describe_value(graph, value); });
  };
  return join(schedule, "", [&](const Sequence& sequence) {
    return fmt::format("({}) -> {} -> ({})\n", names(sequence.inputs),
                       join(sequence.ops, ", ", [&](NodeId op) { return graph.nodes[op].op; }),
                       names(sequence.outputs));
  });
}

}  // namespace passproof
