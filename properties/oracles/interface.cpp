#include "properties/oracles/interface.h"

#include <algorithm>
#include <map>

#include "core/ir/error.h"
#include "core/ir/strings.h"

namespace passproof {
namespace {

const std::string& input_name(const Graph& graph, size_t position) {
  return graph.values[graph.inputs[position].value].name;
}

template <class... Args>
Failure changed(fmt::format_string<Args...> format, Args&&... args) {
  return {FailureKind::Interface, fmt::format(format, std::forward<Args>(args)...)};
}

enum class Acceptance : uint8_t { Same, Narrower, Other };

/// `bound` holds the dimension of BEFORE that each symbol of AFTER has stood for so far.
Acceptance compare_types(const Type& before, const Type& after, std::map<std::string, Dim>& bound) {
  const auto rank = [](const Type& type) { return type.dims ? std::ssize(*type.dims) : -1; };
  if (before.dtype != after.dtype || before.is_sequence != after.is_sequence || rank(before) != rank(after))
    return Acceptance::Other;
  Acceptance acceptance = Acceptance::Same;
  for (int64_t axis = 0; axis < rank(before); ++axis) {
    const Dim& old_dim = (*before.dims)[axis];
    const Dim& new_dim = (*after.dims)[axis];
    if (old_dim.is_constant() && old_dim != new_dim) return Acceptance::Other;
    const std::string symbol = new_dim.symbol_name();
    const bool tied = !symbol.empty() && bound.emplace(symbol, old_dim).first->second != old_dim;
    if (tied || (new_dim.is_constant() && old_dim != new_dim)) acceptance = Acceptance::Narrower;
  }
  return acceptance;
}

std::optional<Failure> compare_inputs(const Graph& before, const Graph& after, Leniency* leniency) {
  const Facts old_facts = input_facts(before);
  const Facts new_facts = input_facts(after);
  std::map<std::string, Dim> bound;
  size_t next = 0;
  for (size_t position = 0; position < before.inputs.size(); ++position) {
    const std::string& name = input_name(before, position);
    if (next == after.inputs.size() || input_name(after, next) != name) {
      // If the outputs do depend on it, the comparison of values says so, with a witness.
      if (leniency == nullptr) return changed("input '{}' is missing or out of order", name);
      leniency->warnings.push_back(fmt::format("AFTER drops input '{}'", name));
      continue;
    }
    const Type& old_type = old_facts[position].type;
    const Type& new_type = new_facts[next].type;
    if (const Acceptance acceptance = compare_types(old_type, new_type, bound);
        acceptance != Acceptance::Same) {
      Failure failure =
          changed("input '{}' was {}, and is now {}", name, to_string(old_type), to_string(new_type));
      if (acceptance == Acceptance::Other || leniency == nullptr) return failure;
      leniency->narrowing = failure.message;
    }
    if (before.inputs[position].fallback && before.inputs[position].fallback != after.inputs[next].fallback) {
      return changed("input '{}' has lost or changed its initializer", name);
    }
    ++next;
  }
  if (next < after.inputs.size())
    return changed("input '{}' is new or out of order", input_name(after, next));
  return std::nullopt;
}

}  // namespace

std::vector<size_t> input_positions(const Graph& before, const Graph& after) {
  std::vector<size_t> positions;
  for (size_t position = 0; position < before.inputs.size() && positions.size() < after.inputs.size();
       ++position) {
    if (input_name(before, position) == input_name(after, positions.size())) positions.push_back(position);
  }
  return positions;
}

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
  if (std::optional<Failure> failure = compare_inputs(before, after, leniency)) return failure;
  if (std::ranges::equal(before.outputs, after.outputs, {}, &Output::name, &Output::name))
    return std::nullopt;
  const auto names = [](const Graph& graph) {
    return join(graph.outputs, ", ", [](const Output& output) { return output.name; });
  };
  return changed("the outputs were ({}), and are now ({})", names(before), names(after));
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
