#include "core/eval/evaluate.h"

#include <algorithm>

#include "core/eval/signature.h"
#include "core/ir/queries.h"
#include "core/support/error.h"
#include "core/support/limits.h"

namespace passproof {
namespace {

/// A run may skip dead nodes. It fills a ConstantOfShape only when it is first read: some models open with
/// all their weights in that form, which would otherwise be in memory at once.
std::vector<NodeId> evaluation_order(const Graph& graph, const Evaluation& evaluation) {
  const bool running = evaluation.running;
  std::vector<bool> pending = running && !evaluation.runs_unread_nodes
                                  ? live_nodes(graph)
                                  : std::vector<bool>(graph.nodes.size(), true);
  std::vector<NodeId> order;
  order.reserve(graph.nodes.size());
  const auto schedule = [&](NodeId id) {
    if (pending[id]) order.push_back(id);
    pending[id] = false;
  };
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    const Node& node = graph.nodes[id];
    if (!pending[id] ||
        (running && node.is(prim::ConstantOfShape) && graph.producer(node.operands[0]).is_constant()))
      continue;
    for (const ValueId operand : node.operands) {
      if (operand != kNone) schedule(graph.values[operand].producer);
    }
    schedule(id);
  }
  for (const Output& output : graph.outputs) schedule(graph.values[output.value].producer);
  return order;
}

/// For each value, the last node that needs it; past the end for an output.
std::vector<NodeId> last_readers(const Graph& graph, const std::vector<NodeId>& order) {
  std::vector<NodeId> last(graph.values.size(), kNone);
  for (const NodeId id : order) {
    for (const ValueId operand : graph.nodes[id].operands) {
      if (operand != kNone) last[operand] = id;
    }
  }
  for (const Output& output : graph.outputs) last[output.value] = graph.node_count();
  return last;
}

void bind_parameter(const Graph& graph, NodeId id, const Fact& argument, bool running, Facts& facts) {
  const ValueId value = graph.nodes[id].results[0];
  const std::optional<Type>& declared = graph.values[value].declared;
  if (!running && declared && !may_be_equal(*declared, argument.type)) {
    throw InvalidGraph("'{}' is declared {} but receives {}", describe_value(graph, value),
                       to_string(*declared), to_string(argument.type));
  }
  facts[value] = argument;
}

}  // namespace

Facts evaluate(const Graph& graph, std::span<const Fact> arguments, Evaluation& evaluation, Keep keep) {
  Facts facts(graph.values.size());
  const std::vector<NodeId> order = evaluation_order(graph, evaluation);
  const std::vector<NodeId> last = keep == Keep::Outputs ? last_readers(graph, order) : std::vector<NodeId>();
  std::vector<bool> is_fixed(evaluation.jitter ? graph.nodes.size() : 0);
  for (const NodeId id : order) {
    const Node& node = graph.nodes[id];
    if (node.is_parameter()) {
      const int slot = parent_slot(graph, id);
      if (slot < 0 || slot >= std::ssize(arguments))
        throw InvalidGraph("{} has no argument", describe(graph, id));
      bind_parameter(graph, id, arguments[slot], evaluation.running, facts);
      continue;
    }
    if (evaluation.jitter) {
      is_fixed[id] = evaluation.on_constants =
          only_measures(node) || std::ranges::all_of(node.operands, [&](ValueId operand) {
            return operand == kNone || is_fixed[graph.values[operand].producer];
          });
    }
    // Two nodes in five are constants, and those have no rule to run.
    if (node.is_constant() && node.results.size() == 1 && node.payload().rank() <= limits().rank.value) {
      facts[node.results[0]] = Fact::of(node.payload());
      continue;
    }
    Facts results = apply(graph, id, facts, evaluation);
    for (size_t index = 0; index < results.size(); ++index)
      facts[node.results[index]] = std::move(results[index]);
    if (keep == Keep::Everything) continue;
    for (const ValueId operand : node.operands) {
      if (operand != kNone && last[operand] == id) facts[operand] = {};
    }
  }
  return facts;
}

Facts evaluate_outputs(const Graph& graph, std::span<const Fact> arguments, Evaluation& evaluation) {
  const Facts facts = evaluate(graph, arguments, evaluation, Keep::Outputs);
  Facts outputs;
  outputs.reserve(graph.outputs.size());
  for (const Output& output : graph.outputs) outputs.push_back(facts[output.value]);
  return outputs;
}

}  // namespace passproof
