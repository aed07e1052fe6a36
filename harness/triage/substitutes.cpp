#include "harness/triage/substitutes.h"

#include <functional>

#include "core/eval/validate.h"
#include "core/ir/edit.h"
#include "core/ir/op_def.h"
#include "core/support/error.h"
#include "generators/reduce/steps.h"
#include "harness/cases/cause.h"

namespace passproof {
namespace {

constexpr size_t kMostSlots = 3;

/// Appends the graph in which `substitute` has replaced the whole family, if it can and that is valid.
void add_replaced(Graph graph, std::string_view family,
                  const std::function<std::optional<Node>(const Node&)>& substitute,
                  std::vector<Graph>& graphs) {
  for (Node& node : graph.nodes) {
    if (!node.is_operator() || family_of(node) != family) continue;
    std::optional<Node> plain = node.results.size() == 1 ? substitute(node) : std::nullopt;
    if (!plain) return;
    plain->results = node.results;
    node = *std::move(plain);
  }
  try {
    graph = without_dead_nodes(graph);
    validate(graph);
    graphs.push_back(std::move(graph));
  } catch (const Error&) {
    return;
  }
}

}  // namespace

std::vector<Graph> with_negations(const Graph& graph, std::string_view family, Substitute which) {
  const Facts facts = infer(graph);
  std::vector<Graph> graphs;
  for (size_t slot = 0; slot < kMostSlots; ++slot) {
    const auto negation = [&](const Node& node) -> std::optional<Node> {
      if (slot >= node.operands.size() || node.operands[slot] == kNone) return std::nullopt;
      const DType dtype = facts[node.operands[slot]].type.dtype;
      const bool can_negate = which == Substitute::Usual && family != unary_substitute(graph) &&
                              (is_float(dtype) || is_signed(dtype));
      const Recipes& recipes = recipes_for(dialect_of(node));
      const PlainOperators& plain = recipes.plain;
      const std::string_view op = dtype == DType::Bool ? plain.logical_not
                                  : can_negate         ? plain.negation
                                                       : plain.sign;
      if (!recipes.has_phrases() && (op == family || which == Substitute::Other) && dtype == DType::Bool)
        return recipes.node("Or", {node.operands[slot], node.operands[slot]}, node.opset);
      return recipes.node(op == family ? plain.magnitude : op, {node.operands[slot]}, node.opset);
    };
    add_replaced(graph, family, negation, graphs);
  }
  return graphs;
}

std::vector<Graph> without_overridables(const Graph& graph) {
  Graph frozen = graph;
  Graph plain = graph;
  if (std::erase_if(frozen.inputs, [](const Input& input) { return bool(input.fallback); }) == 0) return {};
  for (Input& input : plain.inputs) {
    if (!input.fallback) continue;
    Node& node = frozen.nodes[graph.values[input.value].producer];
    node = make_node("Constant", {}, {{"value", std::exchange(input.fallback, {})}}, node.opset);
    node.results = {input.value};
  }
  return {compact(std::move(frozen)), std::move(plain)};
}

std::vector<Graph> with_subtraction(const Graph& graph, std::string_view family, Substitute which) {
  std::vector<Graph> graphs;
  const auto subtraction = [&](const Node& node) -> std::optional<Node> {
    if (node.operands.size() != 2 || node.def == nullptr || !node.def->has(kElementwise) ||
        family == binary_substitute(graph))
      return std::nullopt;
    const Recipes& recipes = recipes_for(dialect_of(node));
    const PlainOperators& plain = recipes.plain;
    return recipes.node(which == Substitute::Usual           ? plain.difference
                        : family == packet_of(plain.product) ? plain.sum
                                                             : plain.product,
                        node.operands, node.opset);
  };
  add_replaced(graph, family, subtraction, graphs);
  return graphs;
}

}  // namespace passproof
