#include "generators/recipes/finish.h"

#include <algorithm>

#include "core/ir/edit.h"
#include "core/ir/uses.h"

namespace passproof {
namespace {

Graph without_unread(Graph graph, bool inputs_too) {
  const Uses uses(graph);
  std::vector<bool> unread(graph.nodes.size());
  std::transform(graph.nodes.begin(), graph.nodes.end(), unread.begin(), [&](const Node& node) {
    return (node.is_constant() || (inputs_too && node.is_parameter())) && !uses.is_read(node.results[0]);
  });
  return rebuilt(std::move(graph), {}, std::move(unread));
}

/// A symbol that occurs once loses nothing with its name.
void unname_dimensions(Graph& graph) {
  std::map<std::string, std::vector<Dim*>> places;
  for (const Input& input : graph.inputs) {
    std::optional<Dims>& dims = graph.values[input.value].declared->dims;
    if (!dims) continue;
    for (Dim& dim : *dims) places[dim.symbol_name()].push_back(&dim);
  }
  for (const auto& [name, dims] : places) {
    if (!name.empty() && dims.size() == 1) *dims[0] = Dim::unknown();
  }
}

/// Optimizers name what they add by a counter, or after a value nearby.
void invite_clashes(Graph& graph, Choices& choices) {
  const Uses uses(graph);
  int counter = 0;
  for (ValueId value = 1; value < graph.value_count(); ++value) {
    if (graph.producer(value).is_parameter() || uses.is_returned(value) || !choices.chance(50)) continue;
    const std::string stem = graph.values[choices.pick(value)].name;
    graph.values[value].name =
        choices.chance(50) ? fmt::format("val_{}", counter++)
                           : stem + choices.one_of({"_1", "_0", "_bias", "_min", "_max", "_shape", "_new"});
  }
}

}  // namespace

std::vector<ValueId> revealing_outputs(Draft& draft) {
  const Graph& graph = draft.graph();
  const Uses uses(graph);
  std::vector<ValueId> outputs;
  for (ValueId value = graph.value_count() - 1; value >= 0; --value) {
    const Node& node = graph.producer(value);
    if (draft.fact(value).type.is_sequence) continue;
    bool returned = false;
    if (!node.is_operator()) {
      returned = uses.is_read(value) && draft.shares_results && draft.choices.chance(3);
    } else if (!uses.is_read(value)) {
      // An unread result of an operator that has others is what allows some rewrites.
      const auto is_used = [&](ValueId result) {
        return uses.is_read(result) || std::ranges::count(outputs, result) > 0;
      };
      returned = std::ranges::none_of(node.results, is_used)
                     ? graph.values[value].index == 0 || !draft.choices.chance(50)
                     : !draft.choices.chance(35);
    } else {
      returned = draft.choices.chance(draft.shares_results ? 25 : 1) ||
                 (!draft.probes().shows_in(graph, value, outputs) && !draft.choices.chance(15));
    }
    if (returned) outputs.push_back(value);
  }
  std::ranges::reverse(outputs);
  if (!outputs.empty() && draft.choices.chance(1)) outputs.push_back(ValueId{draft.choices.one_of(outputs)});
  return outputs;
}

std::vector<ValueId> loose_outputs(Draft& draft) {
  const Graph& graph = draft.graph();
  Choices& choices = draft.choices;
  const Uses uses(graph);
  std::vector<ValueId> outputs;
  for (ValueId value = graph.value_count() - 1; value >= 0; --value) {
    if (draft.fact(value).type.is_sequence) continue;
    const bool loose_end = graph.producer(value).is_operator() && uses.of(value).empty();
    if (graph.is_volatile(value) ? choices.chance(40)
        : loose_end              ? outputs.empty() || !choices.chance(15)
                                 : choices.chance(5)) {
      outputs.push_back(value);
    }
  }
  if (outputs.empty()) outputs.push_back(draft.operand());
  std::ranges::reverse(outputs);
  while (outputs.size() < 8 && choices.chance(20)) outputs.push_back(ValueId{choices.one_of(outputs)});
  return outputs;
}

Graph finish(Draft& draft, const std::vector<ValueId>& outputs) {
  Graph& graph = draft.graph();
  for (const ValueId value : outputs) {
    if (!graph.producer(value).is_parameter()) graph.values[value].name = fmt::format("y{}", value);
    graph.add_output(value);
  }
  return draft.profile.mix ? compact(std::move(graph)) : without_unread(std::move(graph), true);
}

void decorate(Graph& graph, Choices& choices) {
  if (choices.chance(20)) unname_dimensions(graph);
  if (choices.chance(15)) invite_clashes(graph, choices);
  const bool named = choices.chance(30);
  const Facts facts = choices.chance(40) ? infer(graph) : Facts{};
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    Node& node = graph.nodes[id];
    if (!node.is_operator()) continue;
    if (named) node.name = fmt::format("n{}", id);
    for (const ValueId result : node.results) {
      if (facts.empty() || facts[result].type.is_sequence) continue;
      Type type = facts[result].type.declarable();
      // Inference makes up a symbol for an unnamed dimension, which is not for a file.
      for (size_t axis = 0; type.dims && axis < type.dims->size(); ++axis) {
        if ((*type.dims)[axis].symbol_name().ends_with(']')) (*type.dims)[axis] = Dim::unknown();
      }
      graph.values[result].declared = type;
    }
  }
}

Graph without_unread_sources(Graph graph) { return without_unread(std::move(graph), true); }
Graph without_unread_constants(Graph graph) { return without_unread(std::move(graph), false); }

}  // namespace passproof
