#include "properties/verify/departure.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "core/eval/run.h"
#include "core/ir/edit.h"
#include "properties/refuter/closeness.h"

namespace passproof {
namespace {

/// Rounding errors add up from one operator to the next.
constexpr double kLeniencyAlongAGraph = 16;

/// The values of the operators before `end`.
std::vector<ValueId> results_before(const Graph& graph, NodeId end) {
  std::vector<ValueId> values;
  for (NodeId id = 0; id < end; ++id) {
    if (!graph.nodes[id].is_operator()) continue;
    std::ranges::copy_if(graph.nodes[id].results, std::back_inserter(values),
                         [&](ValueId value) { return !graph.values[value].omitted; });
  }
  return values;
}

RuntimeRun run_until(Runtime& runtime, const Graph& graph, NodeId end, const std::vector<Tensor>& inputs) {
  Graph part = graph;
  part.outputs.clear();
  for (const ValueId value : results_before(graph, end))
    part.outputs.push_back({value, fmt::format("result {}", value)});
  if (part.outputs.empty()) return {.end = RuntimeRun::End::Ran};
  std::vector<bool> removed(graph.nodes.size());
  for (NodeId id = end; id < graph.node_count(); ++id) removed[id] = graph.nodes[id].is_operator();
  return runtime.run(compact(std::move(part), removed), {}, {inputs}, HUGE_VAL).front();
}

}  // namespace

std::string first_departure(Runtime& runtime, const Graph& graph, const std::vector<Tensor>& inputs) {
  if (!input_mismatch(graph, inputs).empty()) return "";
  NodeId end = graph.node_count();
  RuntimeRun theirs = run_until(runtime, graph, end, inputs);
  if (theirs.end == RuntimeRun::End::Failed) {
    end = *std::ranges::partition_point(std::views::iota(0, end), [&](NodeId last) {
      return run_until(runtime, graph, last + 1, inputs).ran();
    });
    theirs = run_until(runtime, graph, end, inputs);
  }
  if (!theirs.ran()) return "";
  Evaluation evaluation = start_run({.draws = Draws::Shared});
  const Facts ours = evaluate(graph, facts_of(inputs), evaluation);
  const std::vector<ValueId> values = results_before(graph, end);
  std::string first_not_run;
  for (size_t i = 0; i < std::min(values.size(), theirs.outputs.size()); ++i) {
    const Fact& fact = ours[values[i]];
    const Tensor& got = theirs.outputs[i];
    const auto node = [&] { return describe(graph, graph.values[values[i]].producer); };
    if (got && fact.value && !are_close(fact.value, got, kLeniencyAlongAGraph))
      return fmt::format("{} gives {}, and our interpreter {}", node(), to_string(got, 8),
                         to_string(fact.value, 8));
    if (got && fact.undefined && first_not_run.empty())
      first_not_run =
          fmt::format("{} runs there, and not in our interpreter: {}", node(), fact.undefined->message);
  }
  return end < graph.node_count() ? describe(graph, end) + " fails there" : first_not_run;
}

}  // namespace passproof
