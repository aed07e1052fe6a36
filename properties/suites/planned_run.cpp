#include "properties/suites/planned_run.h"

#include <algorithm>
#include <set>
#include <utility>

#include "core/passes/lifetimes.h"
#include "core/passes/stages.h"

namespace passproof {
namespace {

class Recorder : public TensorBuilder, public ExecutionBuilder {
 public:
  void claim(ValueId tensor, int step) override { events.push_back({Moment::Kind::Claim, tensor, step}); }
  void release(ValueId tensor, int step) override { events.push_back({Moment::Kind::Release, tensor, step}); }
  void append(const Kernel& kernel) override { kernel.run(); }

  Timeline events;
};

class Pool {
 public:
  explicit Pool(size_t tensor_count) : cells_(1, poison()), cell_of_(tensor_count, 0) {}

  /// A released tensor still points at its old cell, as a dangling pointer would.
  Fact& operator[](ValueId tensor) { return cells_[cell_of_[tensor]]; }

  void claim(ValueId tensor) {
    if (free_.empty()) {
      free_.push_back(cells_.size());
      cells_.push_back(poison());
    }
    cell_of_[tensor] = free_.back();
    free_.pop_back();
  }

  void release(ValueId tensor) {
    (*this)[tensor] = poison();
    free_.push_back(cell_of_[tensor]);
  }

 private:
  static Fact poison() {
    static const auto absence =
        std::make_shared<const Absence>(Absence{"a tensor is read from released or unwritten storage"});
    return {.undefined = absence};
  }

  std::vector<Fact> cells_;
  std::vector<size_t> cell_of_;
  std::vector<size_t> free_;
};

}  // namespace

std::vector<NodeId> kernel_order(const Graph& graph, const Schedule& schedule) {
  std::vector<NodeId> order;
  StageGenerator generator;
  std::set<std::string_view> kinds;
  for (const Node& node : graph.nodes) {
    if (!node.is_operator() || !kinds.insert(node.op).second) continue;
    generator.handle(node.op, [&order](NodeId op, Stage& stage) {
      stage.append({op, [&order, op] { order.push_back(op); }});
    });
  }
  Recorder recorder;
  for (const Stage& stage : generator.visit(graph, schedule)) stage.run(recorder);
  return order;
}

Timeline timeline_of(const Graph& graph, const Schedule& schedule) {
  Recorder recorder;
  plan_lifetimes(graph, schedule, {&recorder});
  const std::vector<NodeId> ops = kernel_order(graph, schedule);
  Timeline timeline;
  auto event = recorder.events.begin();
  for (int step = 0; step <= std::ssize(ops); ++step) {
    auto due = event;
    for (auto next = event; next != recorder.events.end() && next->step <= step; ++next) {
      if (next->step < step || next->kind == Moment::Kind::Claim) due = next + 1;
    }
    timeline.insert(timeline.end(), std::exchange(event, due), due);
    timeline.push_back(step < std::ssize(ops) ? Moment{Moment::Kind::Kernel, ops[step], step}
                                              : Moment{Moment::Kind::End, kNone, step});
  }
  timeline.insert(timeline.end(), event, recorder.events.end());
  return timeline;
}

RunResult run_in_pool(const Graph& graph, const Timeline& timeline, const std::vector<Tensor>& inputs,
                      const RunOptions& options) {
  Pool pool(graph.values.size());
  Facts operands(graph.values.size());
  Facts sources(graph.values.size());
  for (size_t i = 0; i < inputs.size(); ++i) sources[graph.inputs[i].value] = Fact::of(inputs[i]);
  Evaluation evaluation = start_run(options);
  RunResult result;
  for (const Moment& moment : timeline) {
    if (moment.kind == Moment::Kind::Claim) {
      pool.claim(moment.subject);
      const Node& producer = graph.producer(moment.subject);
      if (!producer.is_operator())
        pool[moment.subject] =
            producer.is_constant() ? Fact::of(producer.payload()) : sources[moment.subject];
    } else if (moment.kind == Moment::Kind::Release) {
      pool.release(moment.subject);
    } else if (moment.kind == Moment::Kind::Kernel) {
      const Node& op = graph.nodes[moment.subject];
      for (const ValueId operand : op.operands) {
        if (operand != kNone) operands[operand] = pool[operand];
      }
      Facts results = apply(graph, moment.subject, operands, evaluation);
      for (size_t i = 0; i < results.size(); ++i) pool[op.results[i]] = std::move(results[i]);
      for (const ValueId operand : op.operands) {
        if (operand != kNone) operands[operand] = {};
      }
    } else {
      for (const Output& output : graph.outputs) result.outputs.push_back(pool[output.value]);
    }
  }
  result.effects = std::move(evaluation.effects);
  result.failure = evaluation.failed_effect;
  for (const Fact& output : result.outputs) {
    if (!result.failure) result.failure = output.undefined;
  }
  return result;
}

}  // namespace passproof
