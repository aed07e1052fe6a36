#include "core/eval/validate.h"

#include <algorithm>
#include <set>

#include "core/eval/signature.h"
#include "core/ir/queries.h"
#include "core/support/error.h"
#include "core/support/limits.h"

namespace passproof {
namespace {

bool within(int id, int count) { return id >= 0 && id < count; }

void check_results(const Graph& graph) {
  int owned = 0;
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    const Node& node = graph.nodes[id];
    for (int index = 0; index < std::ssize(node.results); ++index, ++owned) {
      const ValueId result = node.results[index];
      if (!within(result, graph.value_count()) || graph.values[result].producer != id ||
          graph.values[result].index != index) {
        throw InvalidGraph("result {} of node {} ({}) is not its own", index, id, node.op);
      }
    }
  }
  if (owned != graph.value_count()) throw InvalidGraph("a value has no producer");
}

void check_edges(const Graph& graph, NodeId id) {
  const Node& node = graph.nodes[id];
  if (node.scratch_count < 0 || node.data_result_count() < 0) throw InvalidGraph("too many volatile results");
  if (!within(node.capture_count, static_cast<int>(node.operands.size()) + 1)) {
    throw InvalidGraph("more captures than operands");
  }
  for (const ValueId operand : node.operands) {
    if (operand == kNone) continue;
    if (!within(operand, graph.value_count())) throw InvalidGraph("an operand does not exist");
    if (graph.values[operand].producer >= id) {
      throw InvalidGraph("it reads '{}' before that is computed", describe_value(graph, operand));
    }
    if (graph.is_volatile(operand) || graph.values[operand].omitted) {
      throw InvalidGraph("it reads '{}', which is volatile or omitted", describe_value(graph, operand));
    }
  }
  for (const NodeId earlier : node.control) {
    if (!within(earlier, id)) throw InvalidGraph("a control predecessor does not come before it");
  }
}

void check_parameter(const Graph& graph, NodeId id, const Node* owner, std::set<int>& read_slots) {
  const Node& node = graph.nodes[id];
  if (!node.control.empty()) throw InvalidGraph("a parameter cannot have control predecessors");
  const bool in_branch = owner != nullptr && owner->is(prim::Case);
  if (node.is(prim::Data) != in_branch)
    throw InvalidGraph("the parameters of Case branches, and only those, are Data");
  if (!in_branch) return;
  const int slot = parent_slot(graph, id);
  if (slot < 1 || slot >= std::ssize(owner->operands)) {
    throw InvalidGraph("its parent_index names no operand slot of the Case");
  }
  const auto* index = node.attribute<int64_t>("index");
  if (index == nullptr || *index != slot - 1) throw InvalidGraph("its index is not parent_index - 1");
  if (!read_slots.insert(slot).second) throw InvalidGraph("another Data reads slot {} too", slot);
}

void check_write(const Graph& graph, const Node& assign, const Node* owner, std::set<ValueId>& written) {
  const ValueId variable = assign.operands[0];
  const Node& source = graph.producer(variable);
  const bool crosses_boundary = source.is(prim::Call) || (owner != nullptr && source.is_parameter());
  if (!source.is(prim::Variable) && !source.is(prim::Assign) && !crosses_boundary) {
    throw InvalidGraph("'{}' is not a variable", describe_value(graph, variable));
  }
  if (!written.insert(variable).second) {
    throw InvalidGraph("the version '{}' is overwritten twice", describe_value(graph, variable));
  }
}

void check_interface(const Graph& graph) {
  std::vector<bool> listed(graph.values.size());
  for (const Input& input : graph.inputs) {
    if (!within(input.value, graph.value_count()) || !graph.producer(input.value).is(prim::Input) ||
        listed[input.value]) {
      throw InvalidGraph("the list of inputs names something that is no input, or names one twice");
    }
    listed[input.value] = true;
    const std::optional<Type>& declared = graph.values[input.value].declared;
    if (input.fallback && declared && !may_be_equal(*declared, Type::of(input.fallback))) {
      throw InvalidGraph("input '{}' is {}, but its initializer is {}", describe_value(graph, input.value),
                         to_string(*declared), to_string(Type::of(input.fallback)));
    }
  }
  if (std::ranges::count_if(graph.nodes, [](const Node& node) { return node.is(prim::Input); }) !=
      std::ssize(graph.inputs)) {
    throw InvalidGraph("an Input is missing from the list of inputs");
  }
  for (const Output& output : graph.outputs) {
    if (!within(output.value, graph.value_count()) || graph.values[output.value].omitted) {
      throw InvalidGraph("output '{}' has no producer", output.name);
    }
  }
}

void check_graph(const Graph& graph, const Node* owner, int depth) {
  limits().nesting.enforce(depth);
  check_results(graph);
  check_interface(graph);
  std::set<ValueId> written;
  std::set<int> read_slots;
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    const Node& node = graph.nodes[id];
    try {
      check_edges(graph, id);
      if (node.def != nullptr) check_form(node);
      if (node.is_parameter()) check_parameter(graph, id, owner, read_slots);
      if (node.is(prim::Assign)) check_write(graph, node, owner, written);
      for (const Body& body : node.bodies) {
        if (!body.graph) throw InvalidGraph("its body '{}' is missing", body.name);
        check_graph(*body.graph, &node, depth + 1);
      }
    } catch (const InvalidGraph& error) {
      throw InvalidGraph("{}: {}", describe(graph, id), error.what());
    }
  }
}

}  // namespace

void validate_structure(const Graph& graph) {
  check_graph(graph, nullptr, 0);
  for (const Definition& definition : graph.definitions) check_graph(*definition.graph, nullptr, 1);
  std::set<std::string_view> names;
  for (const Input& input : graph.inputs) {
    const Value& value = graph.values[input.value];
    if (!value.declared) throw InvalidGraph("input '{}' has no type", value.name);
    if (!names.insert(value.name).second) throw InvalidGraph("two inputs are named '{}'", value.name);
  }
}

Facts validate(const Graph& graph) {
  validate_structure(graph);
  Facts facts = infer(graph);
  const auto require_defined = [&](ValueId value) {
    if (facts[value].undefined) throw InvalidGraph("{}", facts[value].undefined->message);
  };
  for (const Output& output : graph.outputs) require_defined(output.value);
  for (const Node& node : graph.nodes) {
    if (node.is(prim::Print) || node.is(prim::Assign)) require_defined(node.results[0]);
  }
  return facts;
}

}  // namespace passproof
