#include "properties/refuter/interface.h"

#include "core/support/error.h"

namespace passproof {

bool accepts(const Graph& before, const Graph& after, const std::vector<Tensor>& inputs) {
  const std::vector<Tensor> given = arguments_for(before, after, inputs);
  const Facts declared = input_facts(after);
  Sizes sizes;
  for (size_t position = 0; position < given.size(); ++position) {
    const Dims dims = declared[position].type.dims.value_or(Dims{});
    for (size_t axis = 0; axis < dims.size(); ++axis) {
      const int64_t size = given[position].shape()[axis];
      sizes.emplace(dims[axis].symbol_name(), size);
      if (evaluate(dims[axis], sizes) != size) return false;
    }
  }
  return true;
}

std::optional<Failure> compare_interfaces(const Graph& before, const Graph& after, Leniency* leniency) {
  std::string change = interface_change(before, after, leniency);
  if (change.empty()) return std::nullopt;
  return Failure{FailureKind::Interface, std::move(change)};
}

std::optional<Failure> compare_output_dtypes(const Graph& before, const Facts& before_facts,
                                             const Graph& after, const Facts& after_facts) {
  for (size_t position = 0; position < before.outputs.size(); ++position) {
    const Type& old_type = before_facts[before.outputs[position].value].type;
    const Type& new_type = after_facts[after.outputs[position].value].type;
    if (may_be_equal({old_type.dtype, {}, old_type.is_sequence}, {new_type.dtype, {}, new_type.is_sequence}))
      continue;
    return Failure{FailureKind::Dtype,
                   fmt::format("output '{}' was {}, and is now {}", before.outputs[position].name,
                               to_string(old_type), to_string(new_type))};
  }
  return std::nullopt;
}

std::vector<std::string> false_hints(const Graph& graph, const Facts& facts, std::string_view role) {
  std::vector<std::string> warnings;
  for (ValueId value = 0; value < graph.value_count(); ++value) {
    const std::optional<Type>& hint = graph.values[value].declared;
    if (!hint || may_be_equal(*hint, facts[value].type)) continue;
    warnings.push_back(fmt::format("{} declares '{}' as {}, but it is {}", role, describe_value(graph, value),
                                   to_string(*hint), to_string(facts[value].type)));
  }
  return warnings;
}

}  // namespace passproof
