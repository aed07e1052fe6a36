#include "core/passes/stages.h"

#include "core/support/error.h"

namespace passproof {

void Stage::run(ExecutionBuilder& builder) const {
  for (const Kernel& kernel : kernels_) builder.append(kernel);
}

Stage StageGenerator::visit(const Graph& graph, const Sequence& sequence) const {
  Stage stage;
  for (const NodeId op : sequence.ops) {
    const auto handler = handlers_.find(graph.nodes[op].op);
    if (handler == handlers_.end()) throw PassError("the backend has no handler for {}", describe(graph, op));
    handler->second(op, stage);
  }
  return stage;
}

std::vector<Stage> StageGenerator::visit(const Graph& graph, const Schedule& schedule) const {
  std::vector<Stage> stages;
  stages.reserve(schedule.size());
  for (const Sequence& sequence : schedule) stages.push_back(visit(graph, sequence));
  return stages;
}

}  // namespace passproof
