#include "core/eval/infer.h"

#include <algorithm>

#include "core/eval/evaluate.h"
#include "core/ir/queries.h"
#include "core/support/error.h"

namespace passproof {

Facts input_facts(const Graph& graph, EmptyDims empty) {
  Facts facts;
  std::map<std::string, uint64_t> inputs_by_symbol;
  const auto each_symbol = [&](const auto& visit) {
    for (size_t position = 0; position < facts.size(); ++position) {
      std::optional<Dims>& dims = facts[position].type.dims;
      for (size_t axis = 0; dims && axis < dims->size(); ++axis) {
        if (!(*dims)[axis].is_constant()) visit(position, axis, (*dims)[axis]);
      }
    }
  };
  for (const Input& input : graph.inputs)
    facts.emplace_back(Fact{graph.values[input.value].declared.value_or(Type{})}).type.last_dims.reset();
  each_symbol([&](size_t, size_t, const Dim& dim) { inputs_by_symbol[dim.symbol_name()] = 0; });
  each_symbol([&](size_t position, size_t axis, Dim& dim) {
    std::string name = dim.symbol_name();
    if (name.empty()) {
      name = fmt::format("{}[{}]", graph.values[graph.inputs[position].value].name, axis);
      while (inputs_by_symbol.contains(name)) name += '\'';
      dim = Dim::symbol(name);
    }
    const Type& type = facts[position].type;
    const bool is_never_empty =
        empty == EmptyDims::Excluded && !type.is_sequence && std::ranges::count(*type.dims, Dim(0)) == 0;
    inputs_by_symbol[name] |= is_never_empty && position < 64 ? uint64_t{1} << position : 0;
  });
  each_symbol([&](size_t position, size_t, Dim& dim) {
    const std::string name = dim.symbol_name();
    // The items of a sequence need not agree in a symbolic dimension.
    dim = facts[position].type.is_sequence
              ? Dim::unknown()
              : Dim::symbol(name, empty == EmptyDims::Included ? 0 : 1, inputs_by_symbol.at(name));
  });
  return facts;
}

Facts infer(const Graph& graph, const Facts& arguments) {
  Evaluation evaluation;
  return evaluate(graph, arguments, evaluation);
}

Facts infer_body(const Node& owner, const Graph& body, const Facts& outer) {
  Facts arguments;
  for (const ValueId operand : owner.operands) arguments.push_back(outer[operand]);
  if (owner.is(prim::If)) arguments.erase(arguments.begin());
  return infer(body, arguments);
}

bool has_editable_bodies(const Node& node) {
  return is_transparent(node) || (node.is(prim::Loop) && std::ranges::count(node.operands, kNone) == 0);
}

Facts facts_inside(const Node& owner, const Graph& body, const Facts& outer) {
  if (!owner.is(prim::Loop)) return infer_body(owner, body, outer);
  Facts arguments;
  for (const ValueId operand : owner.operands) arguments.push_back({outer[operand].type});
  return infer(body, arguments);
}

}  // namespace passproof
