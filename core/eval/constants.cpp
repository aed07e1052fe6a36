#include "core/eval/constants.h"

#include <algorithm>

#include "core/eval/infer.h"
#include "core/eval/registry.h"
#include "core/eval/typed_graph.h"
#include "core/ir/queries.h"

namespace passproof {

Constants::Constants(const Graph& graph) : facts(infer(graph)), graph_(graph), is_pending_(facts.size()) {
  for (const Node& node : graph.nodes) {
    const bool is_fixed = !node.is_parameter() && !has_identity(node) &&
                          std::ranges::all_of(node.operands, [&](ValueId operand) {
                            return operand == kNone || is_pending_[operand] || facts[operand].value;
                          });
    for (const ValueId result : node.results) is_pending_[result] = is_fixed && !facts[result].value;
  }
}

Tensor Constants::of(ValueId value) {
  if (value == kNone) return {};
  if (is_pending_[value]) {
    const Node& node = graph_.producer(value);
    for (const ValueId operand : node.operands) of(operand);
    Evaluation run{.running = true};
    const Facts results = apply(graph_, graph_.values[value].producer, facts, run);
    for (size_t i = 0; i < results.size(); ++i) {
      is_pending_[node.results[i]] = false;
      if (!run.first_contested) facts[node.results[i]].value = results[i].value;
    }
  }
  return facts[value].value;
}

std::vector<Tensor> computed(std::string_view op, const std::vector<Tensor>& operands, Attributes attributes,
                             int results) {
  TypedGraph typed;
  std::vector<ValueId> values(operands.size());
  std::ranges::transform(operands, values.begin(), [&](const Tensor& operand) {
    return operand ? typed.add_constant(operand) : kNone;
  });
  Evaluation run{.running = true};
  const NodeId id =
      typed.add(make_node(op, std::move(values), std::move(attributes), kNewestOpset), results, run);
  std::vector<Tensor> tensors;
  for (const ValueId result : typed.graph.nodes[id].results) {
    if (typed.facts[result].undefined) throw_absence(typed.facts[result].undefined);
    tensors.push_back(typed.facts[result].value);
  }
  return tensors;
}

}  // namespace passproof
