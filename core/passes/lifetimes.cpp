#include "core/passes/lifetimes.h"

namespace passproof {
namespace {

class Planner {
 public:
  Planner(const Graph& graph, const std::vector<TensorBuilder*>& builders)
      : graph_(graph), builders_(builders), holds_(graph.values.size()), live_(graph.values.size()) {
    for (const Node& node : graph.nodes) {
      for (const ValueId operand : node.operands) {
        if (operand != kNone) ++holds_[operand];
      }
      // No operator ever lets go of these.
      if (node.is_constant()) ++holds_[node.results[0]];
    }
    for (const Output& output : graph.outputs) ++holds_[output.value];
  }

  void run(const Schedule& schedule) && {
    for (const Node& node : graph_.nodes) {
      if (node.is_constant()) claim(node.results[0]);
    }
    for (const Node& node : graph_.nodes) {
      if (node.is_parameter()) claim(node.results[0]);
    }
    for (const Sequence& sequence : schedule) {
      for (const NodeId op : sequence.ops) plan(graph_.nodes[op]);
    }
    ++step_;
    for (ValueId tensor = 0; tensor < graph_.value_count(); ++tensor) {
      if (live_[tensor]) release(tensor);
    }
  }

 private:
  void plan(const Node& op) {
    ++step_;
    for (const ValueId result : op.results) claim(result);
    for (const ValueId operand : op.operands) {
      if (operand != kNone && --holds_[operand] == 0) release(operand);
    }
    for (const ValueId result : op.results) {
      if (holds_[result] == 0) release(result);
    }
  }

  void claim(ValueId tensor) { notify(&TensorBuilder::claim, tensor, true); }
  void release(ValueId tensor) { notify(&TensorBuilder::release, tensor, false); }

  void notify(void (TensorBuilder::*event)(ValueId, int), ValueId tensor, bool now_live) {
    live_[tensor] = now_live;
    for (TensorBuilder* builder : builders_) {
      if (builder->holds(tensor)) (builder->*event)(tensor, step_);
    }
  }

  const Graph& graph_;
  const std::vector<TensorBuilder*>& builders_;
  std::vector<int> holds_;
  std::vector<bool> live_;
  int step_ = -1;
};

}  // namespace

void plan_lifetimes(const Graph& graph, const Schedule& schedule,
                    const std::vector<TensorBuilder*>& builders) {
  Planner(graph, builders).run(schedule);
}

}  // namespace passproof
