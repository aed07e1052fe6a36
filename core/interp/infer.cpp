#include "core/interp/infer.h"

#include "core/interp/evaluate.h"
#include "core/ir/error.h"

namespace passproof {

Facts input_facts(const Graph& graph, EmptyDims empty) {
  Facts facts;
  for (const Input& input : graph.inputs) {
    const Value& value = graph.values[input.value];
    Type type = value.declared.value_or(Type{});
    for (size_t axis = 0; type.dims && axis < type.dims->size(); ++axis) {
      Dim& dim = (*type.dims)[axis];
      // The items of a sequence need not agree in a symbolic dimension.
      if (!dim.is_constant() && type.is_sequence) dim = Dim::unknown();
      if (dim.is_constant() || type.is_sequence) continue;
      const std::string name = dim.symbol_name();
      dim = Dim::symbol(name.empty() ? fmt::format("{}[{}]", value.name, axis) : name,
                        empty == EmptyDims::Included ? 0 : 1);
    }
    facts.push_back({std::move(type)});
  }
  return facts;
}

Facts infer(const Graph& graph, const Facts& arguments) {
  Evaluation evaluation;
  return evaluate(graph, arguments, evaluation);
}

Facts infer_body(const Node& owner, const Graph& body, const Facts& outer) {
  Facts arguments;
  for (const ValueId operand : owner.operands) arguments.push_back(outer[operand]);
  if (owner.is("If")) arguments.erase(arguments.begin());
  return infer(body, arguments);
}

}  // namespace passproof
