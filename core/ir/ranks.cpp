#include "core/ir/ranks.h"

#include <fmt/format.h>
#include <algorithm>
#include <set>

namespace passproof {

bool is_open(const Graph& graph, const Input& input) {
  const std::optional<Type>& type = graph.values[input.value].declared;
  return type && !type->dims && !type->is_sequence && is_computable(type->dtype) && !input.fallback;
}

bool has_open_rank(const Graph& graph) {
  return std::ranges::any_of(graph.inputs, [&](const Input& input) { return is_open(graph, input); });
}

Graph with_leading_dims(Graph graph, const std::function<int(const std::string& input)>& count) {
  std::set<std::string> taken;
  for (const Input& input : graph.inputs) {
    const Type type = graph.values[input.value].declared.value_or(Type{});
    for (const Dim& dim : type.dims.value_or(type.last_dims.value_or(Dims{})))
      taken.insert(dim.symbol_name());
  }
  for (size_t position = 0; position < graph.inputs.size(); ++position) {
    if (!is_open(graph, graph.inputs[position])) continue;
    Value& input = graph.values[graph.inputs[position].value];
    Type& type = *input.declared;
    Dims dims = type.last_dims.value_or(Dims{});
    for (int axis = 0; axis < count(input.name); ++axis) {
      std::string name =
          type.last_dims ? fmt::format("lead{}", axis) : fmt::format("lead{}.{}", axis, position);
      while (taken.contains(name)) name += '\'';
      dims.insert(dims.begin(), Dim::symbol(name));
    }
    type = {type.dtype, std::move(dims)};
  }
  return graph;
}

}  // namespace passproof
