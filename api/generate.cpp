#include "passproof/v1/generate.h"
#include "api/graph_state.h"
#include "core/ir/queries.h"
#include "generators/generate.h"
#include "generators/reduce/reduce.h"

namespace passproof::v1 {

Graph generate(uint64_t seed, const GraphOptions& options) {
  return publicly([&] {
    Choices choices{Random(seed)};
    return detail::GraphState::wrap(
        generate_graph(choices, {options.nodes, {options.ops.begin(), options.ops.end()}, options.opset}));
  });
}

std::vector<Graph> simpler(const Graph& graph) {
  std::vector<Graph> found;
  bool is_first = true;
  // The reducer asks about the graph itself, and then offers each step that it knows, since none is taken.
  const auto collect = [&](const own::Graph& candidate) {
    if (std::exchange(is_first, false)) return true;
    found.push_back(detail::GraphState::wrap(candidate));
    return false;
  };
  publicly([&] { reduce(detail::GraphState::of(graph).finished(), collect); });
  // Its last offer only renames the values.
  const auto is_renamed = [&](const Graph& other) {
    return same_graph(detail::GraphState::of(other).raw(), detail::GraphState::of(graph).finished(),
                      Names::Ignore);
  };
  if (!found.empty() && is_renamed(found.back())) found.pop_back();
  return found;
}

}  // namespace passproof::v1
