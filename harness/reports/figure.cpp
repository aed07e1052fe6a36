#include "harness/reports/figure.h"

#include <unordered_map>

#include "core/eval/infer.h"
#include "core/ir/queries.h"
#include "generators/inputs/inputs.h"
#include "properties/refuter/closeness.h"
#include "properties/refuter/interface.h"

namespace passproof::reports {
namespace {

Figure run_on(const Graph& graph, const std::vector<Tensor>& inputs) {
  Evaluation evaluation = start_run(kComparableRun);
  return {.graph = graph, .facts = evaluate(graph, facts_of(inputs), evaluation), .is_run = true};
}

/// Those that differ by little are left out, unless no other differs.
std::set<size_t> differing_outputs(const Figure& before, const Figure& after) {
  std::set<size_t> far;
  std::set<size_t> near;
  for (size_t i = 0; i < before.graph.outputs.size(); ++i) {
    const Tensor& expected = before.facts[before.graph.outputs[i].value].value;
    const Tensor& actual = after.facts[after.graph.outputs[i].value].value;
    if (expected && expected != actual) (actual && are_close(expected, actual, 1) ? near : far).insert(i);
  }
  return far.empty() ? near : far;
}

}  // namespace

bool shows_in_values(const Graph& before, const Graph& after, const Failure& failure) {
  Leniency leniency;
  return failure.witness && failure.kind <= FailureKind::Dtype &&
         !compare_interfaces(before, after, &leniency) && accepts(before, after, *failure.witness);
}

std::vector<std::string> distinct_names(const Graph& graph) {
  std::vector<std::string> names;
  std::unordered_map<std::string, int> namesakes;
  for (ValueId value = 0; value < graph.value_count(); ++value) {
    std::string& name = names.emplace_back(describe_value(graph, value));
    if (const int number = ++namesakes[name]; number > 1) name += "%" + std::to_string(number);
  }
  return names;
}

Figure figure_of_body(const Figure& outer, NodeId owner, size_t number) {
  const Node& node = outer.graph.nodes[owner];
  Figure figure{*node.bodies[number].graph, outer.changes.bodies[owner][number]};
  if (is_transparent(node) && !outer.facts.empty())
    figure.facts = infer_body(node, figure.graph, outer.facts);
  return figure;
}

Figure figure_of(const Graph& graph) { return {.graph = graph, .facts = infer(graph)}; }

std::array<Figure, 2> figures_of(const Graph& before, const Graph& after,
                                 const std::optional<Failure>& failure,
                                 const std::optional<Location>& location) {
  const bool runs = failure && shows_in_values(before, after, *failure);
  Figure was = runs ? run_on(before, *failure->witness) : figure_of(before);
  Figure is = runs ? run_on(after, arguments_for(before, after, *failure->witness)) : figure_of(after);
  is.is_after = true;
  if (location) {
    was.fault = location->old_value;
    is.fault = location->new_value;
  } else if (runs) {
    was.differing_outputs = is.differing_outputs = differing_outputs(was, is);
  }
  auto [old_changes, new_changes] = changes_between(before, after, was.fault, is.fault);
  was.changes = std::move(old_changes);
  is.changes = std::move(new_changes);
  return {std::move(was), std::move(is)};
}

}  // namespace passproof::reports
