#include "core/eval/interface.h"

#include <algorithm>
#include <map>
#include <set>

#include "core/ir/calling.h"
#include "core/support/error.h"
#include "core/support/strings.h"

namespace passproof {
namespace {

const std::string& input_name(const Graph& graph, size_t position) {
  return graph.values[graph.inputs[position].value].name;
}

std::string or_else(const std::string& text, const std::string& other) { return text.empty() ? other : text; }

/// Inference knows nothing of a foreign type, so only the declarations can be compared.
std::string foreign_output_change(const Output& before, const Output& after) {
  if (before.foreign_name == after.foreign_name) return "";
  return fmt::format("output '{}' was {}, and is now {}", before.name,
                     or_else(before.foreign_name, "a tensor"), or_else(after.foreign_name, "a tensor"));
}

std::string tree_change(const std::map<std::string, Calling::Item>& before,
                        const std::map<std::string, Calling::Item>& after) {
  for (const auto& [place, item] : before) {
    const auto found = after.find(place);
    if (found == after.end()) return fmt::format("{} is gone", place);
    if (found->second.what != item.what)
      return fmt::format("{} was {}, and is now {}", place, item.what, found->second.what);
  }
  for (const auto& [place, item] : after) {
    if (!before.contains(place)) return fmt::format("{} is new", place);
    if (before.at(place) != item)
      return fmt::format("{} was '{}', and is now '{}'", place, before.at(place).name, item.name);
  }
  return "";
}

std::string calling_change(const Graph& before, const Graph& after) {
  if (!before.calling || !after.calling || !before.calling->has_trees() || !after.calling->has_trees())
    return "";
  return or_else(tree_change(before.calling->arguments, after.calling->arguments),
                 tree_change(before.calling->results, after.calling->results));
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

std::string input_change(const Graph& before, const Graph& after, Leniency* leniency) {
  const Facts old_facts = input_facts(before);
  const Facts new_facts = input_facts(after);
  std::map<std::string, Dim> bound;
  std::set<std::string> last_symbols;
  for (const Input& input : after.inputs) {
    for (const Dim& dim : after.values[input.value].declared.value_or(Type{}).last_dims.value_or(Dims{}))
      last_symbols.insert(dim.symbol_name());
  }
  last_symbols.erase("");
  size_t next = 0;
  for (size_t position = 0; position < before.inputs.size(); ++position) {
    const std::string& name = input_name(before, position);
    if (next == after.inputs.size() || input_name(after, next) != name) {
      // If the outputs do depend on it, the comparison of values says so, with a witness.
      if (leniency == nullptr) return fmt::format("input '{}' is missing or out of order", name);
      leniency->warnings.push_back(fmt::format("AFTER drops input '{}'", name));
      continue;
    }
    const Input& old_input = before.inputs[position];
    const Input& new_input = after.inputs[next];
    const Type& old_type = old_facts[position].type;
    const Type& new_type = new_facts[next].type;
    if (old_input.foreign_name != new_input.foreign_name) {
      return fmt::format("input '{}' was {}, and is now {}", name,
                         or_else(old_input.foreign_name, to_string(old_type)),
                         or_else(new_input.foreign_name, to_string(new_type)));
    }
    // Facts leave out what follows a `...`, so nothing would see AFTER ask for more there.
    const Type new_declared = after.values[new_input.value].declared.value_or(Type{});
    if (const Type old_declared = before.values[old_input.value].declared.value_or(Type{});
        new_declared.last_dims && new_declared.last_dims != old_declared.last_dims)
      return fmt::format("input '{}' was {}, and is now {}", name, to_string(old_declared),
                         to_string(new_declared));
    for (size_t axis = 0;
         axis < new_type.dims.value_or(Dims{}).size() && axis < old_type.dims.value_or(Dims{}).size();
         ++axis) {
      const std::string symbol = (*new_type.dims)[axis].symbol_name();
      if (last_symbols.contains(symbol) && (*old_type.dims)[axis].symbol_name() != symbol)
        return fmt::format("input '{}' was {}, and is now {}", name, to_string(old_type),
                           to_string(new_type));
    }
    if (const Acceptance acceptance = compare_types(old_type, new_type, bound);
        acceptance != Acceptance::Same) {
      std::string change =
          fmt::format("input '{}' was {}, and is now {}", name, to_string(old_type), to_string(new_type));
      if (acceptance == Acceptance::Other || leniency == nullptr) return change;
      leniency->narrowing = change;
    }
    if (old_input.fallback && old_input.fallback != new_input.fallback) {
      return fmt::format("input '{}' has lost or changed its initializer", name);
    }
    ++next;
  }
  if (next < after.inputs.size())
    return fmt::format("input '{}' is new or out of order", input_name(after, next));
  return "";
}

}  // namespace

std::vector<std::string> input_names(const Graph& graph) {
  std::vector<std::string> names;
  names.reserve(graph.inputs.size());
  for (const Input& input : graph.inputs) names.push_back(graph.values[input.value].name);
  return names;
}

std::vector<size_t> input_positions(const Graph& before, const Graph& after) {
  std::vector<size_t> positions;
  for (size_t position = 0; position < before.inputs.size() && positions.size() < after.inputs.size();
       ++position) {
    if (input_name(before, position) == input_name(after, positions.size())) positions.push_back(position);
  }
  return positions;
}

std::string interface_change(const Graph& before, const Graph& after, Leniency* leniency) {
  std::string change = calling_change(before, after);
  if (change.empty()) change = input_change(before, after, leniency);
  if (!change.empty()) return change;
  if (!std::ranges::equal(before.outputs, after.outputs, {}, &Output::name, &Output::name)) {
    const auto names = [](const Graph& graph) {
      return join(graph.outputs, ", ", [](const Output& output) { return output.name; });
    };
    return fmt::format("the outputs were ({}), and are now ({})", names(before), names(after));
  }
  for (size_t position = 0; position < before.outputs.size() && change.empty(); ++position)
    change = foreign_output_change(before.outputs[position], after.outputs[position]);
  return change;
}

std::pair<Dims, Dims> accepted_sizes(const Graph& graph, const Facts& arguments) {
  const Facts declared = input_facts(graph);
  std::map<std::string, Dim> bound;
  Dims given;
  Dims wanted;
  for (size_t i = 0; i < declared.size(); ++i) {
    const Dims dims = arguments[i].type.dims.value_or(Dims{});
    for (size_t axis = 0; axis < dims.size(); ++axis) {
      const Dim& dim = declared[i].type.dims.value()[axis];
      given.push_back(dims[axis]);
      wanted.push_back(dim.is_constant() ? dim : bound.emplace(dim.key(), dims[axis]).first->second);
    }
  }
  return {given, wanted};
}

}  // namespace passproof
