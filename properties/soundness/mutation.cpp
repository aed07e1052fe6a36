// One small change to a graph.

#include <algorithm>
#include <cmath>

#include "core/interp/infer.h"
#include "core/ir/edit.h"
#include "core/ir/queries.h"
#include "core/ir/validate.h"
#include "core/ops/signature.h"
#include "properties/soundness/mutants.h"

namespace passproof::soundness {
namespace {

double nudged(double number, DType type, Choices& choices) {
  if (!is_float(type)) return choices.one_of({number + 1, number - 1, -number, 0.0});
  const double last_places = 1 + 2 * unit_roundoff(type) * choices.one_of({1, 64, 4096});
  return choices.one_of({number + 1, number * last_places, -number, 0.0, number + 1e-6, number / 2,
                         number > 0 ? HUGE_VAL : -HUGE_VAL});
}

Tensor nudged(const Tensor& tensor, Choices& choices) {
  if (tensor.size() == 0 || !is_computable(tensor.dtype())) return tensor;
  Tensor copy = tensor.clone();
  const int64_t at = choices.pick(tensor.size());
  if (tensor.size() > 1 && choices.chance(25)) {
    copy.copy(at, tensor, (at + 1) % tensor.size());
    copy.copy((at + 1) % tensor.size(), tensor, at);
  } else if (is_float(tensor.dtype())) {
    copy.set(at, nudged(tensor.real(at), tensor.dtype(), choices));
  } else {
    copy.set(at, tensor.dtype() == DType::Bool
                     ? 1 - tensor.integer(at)
                     : choices.one_of({tensor.integer(at) + 1, tensor.integer(at) - 1, -tensor.integer(at)}));
  }
  return copy;
}

void change_attribute(Node& node, Choices& choices) {
  const AttributeSpec& spec = choices.one_of(node.def->parsed->attributes);
  if (spec.fallback) node.attributes.emplace(spec.name, *spec.fallback);
  const auto found = node.attributes.find(spec.name);
  if (found == node.attributes.end()) return;
  Attribute& attribute = found->second;
  if (auto* number = std::get_if<int64_t>(&attribute))
    *number = static_cast<int64_t>(choices.one_of({Wide{*number} + 1, Wide{*number} - 1, 1 - Wide{*number}}));
  if (auto* real = std::get_if<float>(&attribute))
    *real = static_cast<float>(nudged(*real, DType::F32, choices));
  if (auto* tensor = std::get_if<Tensor>(&attribute)) *tensor = nudged(*tensor, choices);
  if (auto* list = std::get_if<std::vector<int64_t>>(&attribute))
    *list = nudged(Tensor::list(*list), choices).indices();
  if (auto* text = std::get_if<std::string>(&attribute))
    *text = choices.one_of({"constant", "reflect", "edge", "wrap", "SAME_UPPER", "SAME_LOWER", "VALID", "DCR",
                            "CRD", "tanh", "none"});
}

void change_operator(Node& node, Choices& choices) {
  static const std::vector<std::vector<std::string_view>> kKin{
      {"Add", "Sub", "Mul", "Div", "Max", "Min"},
      {"Less", "LessOrEqual", "Greater", "GreaterOrEqual", "Equal"},
      {"And", "Or", "Xor"},
      {"Relu", "Abs", "Neg", "Identity", "Sqrt", "Exp", "Log", "Floor", "Ceil", "Round", "Reciprocal",
       "Sign"},
      {"ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin", "ReduceProd"},
      {"MaxPool", "AveragePool"},
      {"Conv", "ConvTranspose"}};
  for (const std::vector<std::string_view>& kin : kKin) {
    if (std::ranges::count(kin, node.op) == 0) continue;
    const Node other = make_node(choices.one_of(kin), {}, {}, node.opset);
    std::tie(node.op, node.def) = std::tie(other.op, other.def);
    return;
  }
}

/// Moves a node that reads only captures out of a body, where it may not have run at all, or have run often.
void hoist(Graph& graph, NodeId owner, Choices& choices) {
  const Node outer = graph.nodes[owner];
  const size_t chosen = choices.pick(std::ssize(outer.bodies));
  const Graph& body = *outer.bodies[chosen].graph;
  if (outer.is("Call") || outer.is("Case") || body.nodes.empty()) return;
  const NodeId id = choices.pick(body.node_count());
  Node moved = body.nodes[id];
  if (!moved.is_operator() || moved.results.size() != 1) return;
  for (ValueId& operand : moved.operands) {
    if (operand == kNone) continue;
    const int64_t from_end =
        std::ssize(body.inputs) -
        (body.producer(operand).is_parameter() ? parent_slot(body, body.values[operand].producer) : -1);
    if (body.producer(operand).is_constant()) {
      operand = graph.add_constant(body.producer(operand).payload());
    } else if (from_end <= outer.capture_count) {
      operand = outer.operands.end()[-from_end];
    } else {
      return;
    }
  }
  moved.results.clear();
  const ValueId hoisted = graph.add_value(std::move(moved));
  Node& node = graph.nodes[owner];
  node.operands.push_back(hoisted);
  ++node.capture_count;
  for (size_t i = 0; i < node.bodies.size(); ++i) {
    Graph inner = *node.bodies[i].graph;
    const ValueId captured = inner.add_input("hoisted", {});
    inner.values[captured].declared.reset();
    std::vector<ValueId> targets(inner.values.size(), kNone);
    std::vector<bool> removed(inner.nodes.size());
    if (i == chosen) {
      targets[inner.nodes[id].results[0]] = captured;
      removed[id] = true;
    }
    redirect(inner, targets);
    node.bodies[i].graph = std::make_shared<const Graph>(compact(std::move(inner), removed));
  }
}

/// A node that nothing reads, and that fails on some inputs.
void add_dead_node(Graph& graph, Choices& choices) {
  const ValueId data = choices.pick(graph.value_count());
  const int64_t number = choices.between(2, 4);
  const bool gathers = choices.chance(50);
  const ValueId parameter = graph.add_constant(gathers ? Tensor::list({number}) : Tensor::list({number, -1}));
  graph.add_value(make_node(gathers ? "Gather" : "Reshape", {data, parameter}, {}, graph.opset));
}

/// An operand passes through a narrower type, and back.
void narrow_operand(Graph& graph, NodeId id, Choices& choices) {
  if (graph.nodes[id].operands.empty()) return;
  const size_t slot = choices.pick(std::ssize(graph.nodes[id].operands));
  const ValueId operand = graph.nodes[id].operands[slot];
  if (operand == kNone) return;
  const auto cast = [&](ValueId value, DType to) {
    return graph.add_value(make_node("Cast", {value}, {{"to", static_cast<int64_t>(to)}}, graph.opset));
  };
  const DType own = infer(graph)[operand].type.dtype;
  const ValueId back = cast(cast(operand, is_float(own) ? DType::F16 : DType::I8), own);
  graph.nodes[id].operands[slot] = back;
}

void mutate(Graph& graph, Choices& choices) {
  if (graph.nodes.empty()) return;
  const NodeId id = choices.pick(graph.node_count());
  Node& node = graph.nodes[id];
  if (node.def == nullptr || node.is_parameter()) return;
  if (!node.bodies.empty() && choices.chance(50)) {
    hoist(graph, id, choices);
  } else if (!node.bodies.empty() && choices.chance(70)) {
    Body& body = node.bodies[choices.pick(std::ssize(node.bodies))];
    Graph inner = *body.graph;
    mutate(inner, choices);
    body.graph = std::make_shared<const Graph>(compact(std::move(inner)));
  } else if (!node.def->parsed->attributes.empty() && (node.operands.empty() || choices.chance(60))) {
    change_attribute(node, choices);
  } else if (node.operands.empty() || choices.chance(35)) {
    change_operator(node, choices);
  } else if (ValueId& operand = node.operands[choices.pick(std::ssize(node.operands))]; choices.chance(30)) {
    std::swap(operand, node.operands[0]);
  } else if (operand != kNone && !graph.producer(operand).operands.empty() && choices.chance(50)) {
    // One step of the computation is dropped, or two.
    operand = graph.producer(operand).operands[0];
    if (operand != kNone && !graph.producer(operand).operands.empty() && choices.chance(30))
      operand = graph.producer(operand).operands[0];
  } else if (!node.results.empty() && node.results[0] > 0) {
    operand = choices.pick(node.results[0]);
  }
}

}  // namespace

std::optional<Graph> mutant_of(const Graph& graph, Choices& choices) try {
  if (graph.nodes.empty() || graph.outputs.empty()) return std::nullopt;
  Graph mutant = graph;
  const int kind = choices.pick(64);
  if (kind == 63) {
    mutant.values[mutant.outputs[0].value].declared = Type{DType::I16};
    return mutant;
  }
  if (kind == 62) add_dead_node(mutant, choices);
  if (kind >= 58 && kind < 62) narrow_operand(mutant, choices.pick(graph.node_count()), choices);
  if (kind < 58) mutate(mutant, choices);
  mutant = compact(std::move(mutant));
  validate(mutant);
  return same_graph(graph, mutant) ? std::nullopt : std::optional(std::move(mutant));
} catch (const InvalidGraph&) {
  return std::nullopt;
}

}  // namespace passproof::soundness
