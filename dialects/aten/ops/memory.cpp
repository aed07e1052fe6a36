#include "dialects/aten/ops/memory.h"

#include <algorithm>

#include "core/eval/assumptions.h"
#include "core/eval/interface.h"
#include "core/ir/edit.h"
#include "core/ir/queries.h"
#include "dialects/aten/ops/call.h"
#include "dialects/aten/ops/functionalize.h"

namespace passproof::aten {
namespace {

Facts stated_inputs(const Graph& graph) {
  return assumed_inputs(graph, applicable_to(graph, with_stated({}, graph)));
}

std::optional<int> viewed_input(const Memory& memory, ValueId value) {
  const std::vector<Input>& inputs = memory.graph().inputs;
  const auto found = std::ranges::find(inputs, memory.root(value), &Input::value);
  if (found != inputs.end()) return static_cast<int>(found - inputs.begin());
  return memory.inputs_in_family(value).empty() ? std::optional(kNone) : std::nullopt;
}

/// A graph that does not take an input leaves it as it is.
ValueId input_named(Graph& graph, const Graph& before, size_t position) {
  const Value& wanted = before.values[before.inputs[position].value];
  const auto name_of = [&](const Input& input) { return graph.values[input.value].name; };
  if (const auto found = std::ranges::find(graph.inputs, wanted.name, name_of); found != graph.inputs.end())
    return found->value;
  const auto place =
      std::ranges::count_if(input_positions(before, graph), [&](size_t other) { return other < position; });
  const ValueId added = graph.add_input(wanted.name, wanted.declared.value_or(Type{}));
  graph.inputs.back().fallback = before.inputs[position].fallback;
  std::rotate(graph.inputs.begin() + place, graph.inputs.end() - 1, graph.inputs.end());
  return added;
}

Observed compare_views(const std::array<Memory, 2>& sides) {
  Observed observed;
  const Graph& before = sides[0].graph();
  for (size_t i = 0; i < before.outputs.size(); ++i) {
    const std::array values{before.outputs[i].value, sides[1].graph().outputs[i].value};
    std::array<std::string, 2> places;
    for (const int side : {0, 1}) {
      const Graph& graph = sides[side].graph();
      if (const std::optional<int> input = viewed_input(sides[side], values[side]))
        places[side] = *input == kNone ? "a tensor of its own"
                                       : fmt::format("a view of input '{}'",
                                                     graph.values[graph.inputs[*input].value].name);
    }
    if (!places[0].empty() && !places[1].empty()) {
      if (places[0] != places[1])
        observed.change_of_views =
            fmt::format("output '{}' was {}, and is now {}", before.outputs[i].name, places[0], places[1]);
    } else if (places[0] != places[1] ||
               sides[0].layout_number(values[0]) != sides[1].layout_number(values[1]) ||
               sides[0].inputs_in_family(values[0]) != sides[1].inputs_in_family(values[1])) {
      observed.unmodelled = fmt::format(
          "whether output '{}' is a view of an input depends on strides or operators that passproof does not "
          "model",
          before.outputs[i].name);
    }
  }
  return observed;
}

}  // namespace

bool has_writes(const Graph& graph) { return is_aten(graph) && std::ranges::any_of(graph.nodes, may_write); }

Graph without_writes(const Graph& graph) {
  LayoutNumbers numbers;
  const Memory memory(graph, stated_inputs(graph), numbers);
  Functional functional = functionalized(memory);
  for (const Input& input : graph.inputs) {
    if (const auto found = functional.written.find(graph.values[input.value].name);
        found != functional.written.end())
      functional.graph.outputs.push_back({found->second, name_after_call(found->first)});
  }
  return std::move(functional.graph);
}

std::vector<std::optional<int>> viewed_inputs(const Graph& graph) {
  LayoutNumbers numbers;
  const Memory memory(graph, stated_inputs(graph), numbers);
  std::vector<std::optional<int>> inputs;
  inputs.reserve(graph.outputs.size());
  for (const Output& output : graph.outputs) inputs.push_back(viewed_input(memory, output.value));
  return inputs;
}

std::string doubt_about_memory(const Graph& graph) try {
  LayoutNumbers numbers;
  const Memory memory(graph, stated_inputs(graph), numbers);
  if (aten::has_writes(graph)) functionalized(memory);
  return memory.doubts().empty() ? "" : memory.doubts().begin()->second;
} catch (const Error& error) {
  return error.what();
}

Observed observe(const Graph& before, const Graph& after) try {
  if ((!is_aten(before) && !is_aten(after)) || (before.is_observed && after.is_observed)) return {};
  Leniency leniency;
  if (!interface_change(before, after, &leniency).empty()) return {};
  LayoutNumbers numbers;
  const Facts arguments = stated_inputs(before);
  const std::array sides{Memory(before, arguments, numbers),
                         Memory(after, arguments_for(before, after, arguments), numbers)};
  Observed observed = compare_views(sides);
  for (const auto& [layout_number, doubt] : sides[1].doubts()) {
    if (!sides[0].doubts().contains(layout_number)) observed.unmodelled = doubt;
  }
  for (const auto& [layout_number, doubt] : sides[1].unknown_readers()) {
    if (observed.unmodelled.empty() && !sides[0].unknown_readers().contains(layout_number))
      observed.unmodelled = doubt;
  }
  if (!aten::has_writes(before) && !aten::has_writes(after)) return observed;
  std::array functional{functionalized(sides[0]), functionalized(sides[1])};
  for (const int side : {0, 1}) {
    Graph& graph = functional[side].graph;
    for (size_t position = 0; position < before.inputs.size(); ++position) {
      const std::string& name = before.values[before.inputs[position].value].name;
      if (!functional[0].written.contains(name) && !functional[1].written.contains(name)) continue;
      const auto found = functional[side].written.find(name);
      const ValueId left =
          found != functional[side].written.end() ? found->second : input_named(graph, before, position);
      graph.outputs.push_back({left, name_after_call(name)});
    }
    graph = compact(std::move(graph));

    graph.is_observed = true;
  }
  observed.graphs = {std::move(functional[0].graph), std::move(functional[1].graph)};
  return observed;
} catch (const Unsupported& error) {
  return {.unmodelled = error.what(), .can_be_run = false};
}

}  // namespace passproof::aten
