#include "core/passes/simplify.h"

#include <algorithm>

#include "core/ir/edit.h"
#include "core/ir/op_def.h"
#include "core/ir/queries.h"

namespace passproof {
namespace {

/// A constant that can be dropped without losing an ordering.
bool is_free_constant(const Graph& graph, ValueId value) {
  return value == kNone || (graph.producer(value).is_constant() && graph.producer(value).control.empty());
}

bool is_filled_with(const Graph& graph, ValueId value, double number) {
  if (!is_free_constant(graph, value)) return false;
  const Tensor& payload = graph.producer(value).payload();
  if (!is_computable(payload.dtype())) return false;
  const Tensor wanted = Tensor::scalar(payload.dtype(), number);
  for (size_t at = 0; at < payload.bytes().size(); at += wanted.bytes().size()) {
    if (!payload.bytes().substr(at).starts_with(wanted.bytes())) return false;
  }
  return true;
}

/// The value that the operator returns unchanged, provided that it has the result's type and shape.
ValueId unchanged_operand(const Graph& graph, const Node& node) {
  const std::vector<ValueId>& operands = node.operands;
  if (node.def->has(kKeepsOrder) || node.is(prim::Expand) || node.is(prim::Cast)) {
    const auto droppable = [&](ValueId value) { return is_free_constant(graph, value); };
    return std::all_of(operands.begin() + 1, operands.end(), droppable) ? operands[0] : kNone;
  }
  if (node.is(prim::Neg) || node.is(prim::Not)) {
    const Node& inner = graph.producer(operands[0]);
    return inner.def == node.def && inner.control.empty() ? inner.operands[0] : kNone;
  }
  if (!node.is(prim::Add) && !node.is(prim::Sub) && !node.is(prim::Mul) && !node.is(prim::Div)) return kNone;
  // Adding +0 would turn a float -0 into +0. An integer has only one zero.
  const double neutral = node.is(prim::Add) ? -0.0 : node.is(prim::Sub) ? 0.0 : 1.0;
  if (is_filled_with(graph, operands[1], neutral)) return operands[0];
  return (node.is(prim::Add) || node.is(prim::Mul)) && is_filled_with(graph, operands[0], neutral)
             ? operands[1]
             : kNone;
}

ValueId identity_source(const TypedGraph& typed, const Node& node) {
  const ValueId source = node.control.empty() ? unchanged_operand(typed.graph, node) : kNone;
  if (source == kNone || node.is(prim::Identity)) return source;
  const Fact& result = typed.facts[node.results[0]];
  const bool same_type =
      result.type.dims && is_computable(result.type.dtype) && result.type == typed.facts[source].type;
  return same_type && !result.conditional ? source : kNone;
}

/// One constant for each result. They inherit the orderings of everything that they replace.
std::vector<Node> folded(const TypedGraph& typed, const Node& node) {
  if (node.operands.empty() || !node.bodies.empty()) return {};
  Node constant = make_node("Constant", {}, {}, typed.graph.opset);
  constant.control = node.control;
  for (const ValueId operand : node.operands) {
    if (operand == kNone) continue;
    const Node& producer = typed.graph.producer(operand);
    if (!producer.is_constant()) return {};
    constant.control.insert(constant.control.end(), producer.control.begin(), producer.control.end());
  }
  tidy_control(constant);
  std::vector<Node> constants;
  for (int index = 0; index < node.data_result_count(); ++index) {
    const Tensor& value = typed.facts[node.results[index]].value;
    if (!value || value.size() >= kFoldLimit) return {};
    constants.emplace_back(constant).attributes.emplace("value", value);
  }
  return constants;
}

}  // namespace

Simplifier::Simplifier(const Graph& graph, ReturnedScratch returned_scratch)
    : returns_scratch_(graph.nodes.size()) {
  for (const Output& output : graph.outputs) {
    if (returned_scratch == ReturnedScratch::Keep && graph.is_volatile(output.value)) {
      returns_scratch_[graph.values[output.value].producer] = true;
    }
  }
}

NodeId Simplifier::twin_of(const Graph& graph, NodeId id) {
  const Node& node = graph.nodes[id];
  size_t hash = hash_operation(node);
  for (const ValueId operand : node.operands) hash = hash * 1000003 + operand;
  for (auto [entry, end] = seen_.equal_range(hash); entry != end; ++entry) {
    // The Rewriter takes a copy back after an error, so a remembered node may be gone or another.
    if (entry->second >= id) continue;
    const Node& other = graph.nodes[entry->second];
    const auto is_omitted = [&](ValueId result) { return graph.values[result].omitted; };
    if (other.operands == node.operands && other.control == node.control &&
        other.scratch_count == node.scratch_count && same_operation(other, node) &&
        std::ranges::none_of(other.results, is_omitted)) {
      return entry->second;
    }
  }
  seen_.emplace(hash, id);
  return kNone;
}

std::optional<Simplifier::Simpler> Simplifier::find_simpler(const TypedGraph& graph, NodeId id,
                                                            bool keep_scratch) {
  const Node& node = graph.graph.nodes[id];
  if (node.is_parameter() || node.results.empty() || keep_scratch || has_identity(node)) return std::nullopt;
  if (std::vector<Node> constants = folded(graph, node); !constants.empty())
    return Simpler{{}, std::move(constants)};
  if (const ValueId source = identity_source(graph, node); source != kNone) return Simpler{{source}};
  if (const NodeId twin = twin_of(graph.graph, id); twin != kNone)
    return Simpler{graph.graph.nodes[twin].results};
  return std::nullopt;
}

std::vector<ValueId> Simplifier::realize(TypedGraph& graph, Simpler simpler) {
  for (Node& constant : simpler.constants) {
    const NodeId id = graph.add(std::move(constant));
    const NodeId twin = twin_of(graph.graph, id);
    if (twin != kNone) graph.truncate(id);
    simpler.values.push_back(graph.graph.nodes[twin == kNone ? id : twin].results[0]);
  }
  return std::move(simpler.values);
}

std::vector<ValueId> Simplifier::insert(TypedGraph& graph, NodeId original, Node copy) {
  const NodeId id = graph.graph.node_count();
  std::vector<ValueId> results = Inserter::insert(graph, original, std::move(copy));
  std::optional<Simpler> simpler =
      find_simpler(graph, id, original < std::ssize(returns_scratch_) && returns_scratch_[original]);
  if (!simpler) return results;
  graph.truncate(id);
  return realize(graph, *std::move(simpler));
}

std::optional<std::vector<ValueId>> Simplifier::simplify_in_place(TypedGraph& graph, NodeId id) {
  std::optional<Simpler> simpler = find_simpler(graph, id, returns_scratch_[id]);
  return simpler ? std::optional(realize(graph, *std::move(simpler))) : std::nullopt;
}

Graph simplify(const Graph& graph) {
  // What is a no-op must be one for empty tensors too.
  TypedGraph typed{graph, infer(graph, input_facts(graph, EmptyDims::Included))};
  Simplifier simplifier(graph);
  Rewriter rewriter(typed, simplifier);
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    const Node& op = graph.nodes[id];
    // A copy was simplified as it was inserted.
    if (rewriter.rebuild(id) != op.results) continue;
    const std::optional<std::vector<ValueId>> simpler = simplifier.simplify_in_place(typed, id);
    for (int i = 0; simpler && i < op.data_result_count(); ++i)
      rewriter.replace(op.results[i], (*simpler)[i], "simplified");
  }
  rewriter.commit();
  return rewriter.swept();
}

}  // namespace passproof
