// An optimizer for tests, which needs no worker.
#pragma once

#include <functional>
#include <set>

#include "harness/passes/optimizer.h"

namespace passproof {

class FakeOptimizer : public Optimizer {
 public:
  using Body = std::function<Attempt(Graph, const Call&)>;

  explicit FakeOptimizer(Body body) : body_(std::move(body)) { name = "py:fake:run"; }

  Attempt optimize(std::string_view model, const Call& call) override {
    return body_(tools->take_back(model), call);
  }

 private:
  Body body_;
};

inline Attempt finished_with(const Graph& graph) {
  return {.model = tools_for(usual_dialect()).hand_over(graph)};
}

/// Always with the same complaint, unless its step "guilty" is off.
inline FakeOptimizer crashing_on(const std::set<std::string>& ops) {
  return FakeOptimizer([ops](const Graph& graph, const Call& call) {
    const bool trips =
        std::ranges::any_of(graph.nodes, [&](const Node& node) { return ops.contains(node.op); });
    if (!trips || std::ranges::count(call.off, "guilty") > 0) return finished_with(graph);
    return Attempt{.end = Attempt::End::Crashed, .action = "raises", .complaint = "KeyError: 'x'"};
  });
}

}  // namespace passproof
