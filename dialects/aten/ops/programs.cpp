#include "dialects/aten/ops/programs.h"

#include <algorithm>
#include <cmath>

#include "core/eval/guards.h"
#include "core/ir/calling.h"
#include "core/ir/edit.h"
#include "dialects/aten/ops/custom.h"
#include "dialects/aten/ops/memory.h"
#include "dialects/aten/ops/schema.h"

namespace passproof::aten {
namespace {

using Renaming = std::map<std::string, std::string>;

/// Exported buffers follow the other inputs, in the order of their names.
void take_state_of(const Graph& other, Graph& graph) {
  for (const Input& state : other.inputs) {
    const std::string& name = other.values[state.value].name;
    const auto twin = std::ranges::find_if(graph.nodes, [&](const Node& node) {
      return state.fallback && node.is_constant() && graph.values[node.results[0]].name == name &&
             identical(node.payload(), state.fallback);
    });
    if (twin == graph.nodes.end()) continue;
    const ValueId value = twin->results[0];
    *twin = other.producer(state.value);
    twin->results = {value};
    graph.values[value].declared = other.values[state.value].declared;
    const auto is_later = [&](const Input& input) {
      return input.fallback && graph.values[input.value].name > name;
    };
    graph.inputs.insert(std::ranges::find_if(graph.inputs, is_later), {value, state.fallback});
  }
}

/// Until it had a definition, a custom operator was taken to overwrite the weights that it is given.
void freeze_unwritten_state(Graph& graph) try {
  const std::vector<Output> outputs = without_writes(graph).outputs;
  std::erase_if(graph.inputs, [&](const Input& input) {
    Value& value = graph.values[input.value];
    if (!input.fallback || std::ranges::count(outputs, name_after_call(value.name), &Output::name) > 0)
      return false;
    Node& node = graph.nodes[value.producer] = make_node("Constant", {}, {{"value", input.fallback}});
    node.results = {input.value};
    value.declared.reset();
    return true;
  });
  graph = compact(std::move(graph));
} catch (const Unsupported&) {  // NOLINT(bugprone-empty-catch): the verdict will say why.
}

/// Adds the nodes that compute an expression over the sizes of a graph's inputs, and its integer inputs.
ValueId computed(Graph& graph, const SizeExpression& expression) {
  std::vector<ValueId> operands;
  operands.reserve(expression.operands.size());
  for (const SizeExpression& operand : expression.operands) operands.push_back(computed(graph, operand));
  if (!operands.empty())
    return graph.add_value(make_aten("python::" + std::string(expression.function), operands));
  for (const Input& input : expression.name.empty() ? std::vector<Input>() : graph.inputs) {
    const Dims dims = graph.values[input.value].declared.value_or(Type{}).dims.value_or(Dims{});
    if (const auto axis = std::ranges::find(dims, expression.name, &Dim::symbol_name); axis != dims.end())
      return graph.add_value(make_aten("sym_size.int", {input.value}, {{"dim", axis - dims.begin()}}),
                             expression.name);
  }
  for (const Input& input : graph.inputs) {
    if (graph.values[input.value].name == expression.name) return input.value;
  }
  const bool is_whole = expression.number == std::trunc(expression.number) && expression.number < 0x1p62;
  return graph.add_constant(Tensor::scalar(is_whole ? DType::I64 : DType::F64, expression.number));
}

void assert_conditions(Graph& graph) {
  for (const std::string& condition : graph.calling->conditions)
    graph.add_value(make_aten("_assert_scalar", {computed(graph, SizeExpression::parse(condition))}),
                    "guard " + condition);
}

void oblige(Graph& before, Graph& after) {
  const auto declared = [](const Graph& graph) {
    std::vector<std::pair<std::string, std::string>> inputs;
    for (const Input& input : graph.inputs) {
      const Value& value = graph.values[input.value];
      if (!input.fallback) inputs.emplace_back(value.name, to_string(value.declared.value_or(Type{})));
    }
    return inputs;
  };
  const bool are_named_alike = declared(before) == declared(after);
  const auto are_known = [&](std::vector<std::string> Calling::* list) {
    return std::ranges::all_of(*after.calling.*list, [&](const std::string& condition) {
      return are_named_alike && std::ranges::count(*before.calling.*list, condition) > 0;
    });
  };
  if (!are_known(&Calling::conditions)) {
    assert_conditions(before);
    assert_conditions(after);
  }
  // An operator that passproof does not know, so nothing is proved.
  if (!are_known(&Calling::unread_conditions))
    after.add_value(make_aten("python::guard"), join(after.calling->unread_conditions, " and "));
  after.assumed.clear();
}

Renaming by_place(const std::map<std::string, Calling::Item>& old_items,
                  std::map<std::string, Calling::Item>& items) {
  Renaming names;
  const auto is_alike = [](const auto& a, const auto& b) {
    return a.first == b.first && a.second.what == b.second.what;
  };
  if (!std::ranges::equal(old_items, items, is_alike)) return names;
  for (auto& [place, item] : items)
    names.emplace(std::exchange(item.name, old_items.at(place).name), old_items.at(place).name);
  return names;
}

std::vector<std::string> arguments_of(const Graph& graph) {
  std::vector<std::string> names;
  for (const Input& input : graph.inputs) {
    if (!input.fallback) names.push_back(graph.values[input.value].name);
  }
  return names;
}

void take_names_of(const Graph& before, Graph& after) {
  Calling calling = *after.calling;
  const std::vector<std::string> old_names = arguments_of(before);
  Renaming inputs;
  Renaming outputs;
  if (before.calling->has_trees() && calling.has_trees()) {
    inputs = by_place(before.calling->arguments, calling.arguments);
    outputs = by_place(before.calling->results, calling.results);
  } else if (const std::vector<std::string> names = arguments_of(after); names.size() == old_names.size()) {
    for (size_t i = 0; i < names.size(); ++i) inputs.emplace(names[i], old_names[i]);
  }
  for (const Input& input : after.inputs) {
    std::string& name = after.values[input.value].name;
    if (!input.fallback && inputs.contains(name)) name = inputs.at(name);
  }
  for (Output& output : after.outputs)
    output.name = outputs.contains(output.name) ? outputs.at(output.name) : output.name;
  if (!inputs.empty()) {
    std::ranges::stable_sort(after.inputs, {}, [&](const Input& input) {
      return input.fallback ? old_names.end() : std::ranges::find(old_names, after.values[input.value].name);
    });
  }
  if (!outputs.empty())
    std::ranges::stable_sort(after.outputs, {}, [&](const Output& output) {
      return std::ranges::find(before.outputs, output.name, &Output::name);
    });
  after.calling = std::make_shared<const Calling>(std::move(calling));
}

/// The node that says how an input is laid out; kNone if it is contiguous.
NodeId layout_of(const Graph& graph, const std::string& input) {
  const auto found = std::ranges::find_if(graph.nodes, [&](const Node& node) {
    return node.is(Op("torch::with_strides")) && graph.producer(node.operands[0]).is_parameter() &&
           graph.values[node.operands[0]].name == input;
  });
  return found == graph.nodes.end() ? kNone : static_cast<NodeId>(found - graph.nodes.begin());
}

/// AFTER gets what BEFORE gets, whatever its own example was.
void take_layouts_of(const Graph& before, Graph& after) {
  std::vector<bool> removed(after.nodes.size());
  for (const Input& input : after.inputs) {
    const std::string name = after.values[input.value].name;
    const NodeId wanted = layout_of(before, name);
    const NodeId own = layout_of(after, name);
    if (input.fallback || (wanted == kNone && own == kNone)) continue;
    if (wanted != kNone && own != kNone) {
      after.nodes[own].attributes = before.nodes[wanted].attributes;
      continue;
    }
    std::vector<ValueId> target(after.values.size(), kNone);
    if (own != kNone) {
      target[after.nodes[own].results[0]] = input.value;
      removed[own] = true;
    } else {
      target[input.value] = after.value_count();
    }
    redirect(after, target);
    if (own == kNone)
      after.add_value(make_aten("torch::with_strides", {input.value}, before.nodes[wanted].attributes),
                      name + "_strided");
  }
  after = compact(std::move(after), removed);
}

}  // namespace

std::string oblige_alone(Graph& after) {
  std::string doubt = doubt_about_memory(after);
  for (const Node& node : after.nodes) {
    // It may read strides, which are not compared.
    if ((node.def == nullptr && node.domain != "python") || custom::is_call(node))
      doubt = fmt::format("AFTER's {} is unknown", node.op);
  }
  if (after.calling) assert_conditions(after);
  if (after.calling && !after.calling->unread_conditions.empty())
    doubt = "AFTER demands that " + join(after.calling->unread_conditions, " and ");
  if (after.calling) after.assumed.clear();
  return doubt;
}

void match_programs(Graph& before, Graph& after) {
  for (Graph* graph : {&before, &after}) {
    if (graph->calling && !after.definitions.empty()) freeze_unwritten_state(*graph);
  }
  if (before.calling && after.calling) {
    if (after.calling->has_trees()) oblige(before, after);
    take_names_of(before, after);
    take_layouts_of(before, after);
  }
  if (aten::has_writes(before)) take_state_of(before, after);
  if (aten::has_writes(after)) take_state_of(after, before);
}

}  // namespace passproof::aten
