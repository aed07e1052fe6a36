#include "core/eval/meanings.h"

#include <algorithm>

#include "core/eval/dialect.h"
#include "core/eval/infer.h"
#include "core/eval/validate.h"
#include "core/ir/edit.h"
#include "core/support/limits.h"

namespace passproof {
namespace {

/// `sizes` holds what each symbol has stood for so far.
bool takes_type(const std::optional<Type>& wanted, const Type& given, std::map<std::string, Dim>& sizes) {
  if (!wanted) return true;
  if (wanted->dtype != given.dtype || wanted->is_sequence != given.is_sequence || wanted->last_dims)
    return false;
  if (!wanted->dims) return true;
  return given.dims && std::ranges::equal(*wanted->dims, *given.dims, [&](const Dim& dim, const Dim& size) {
           return size == (dim.is_constant() ? dim : sizes.emplace(dim.key(), size).first->second);
         });
}

/// Null unless it is a number or a list of integers.
Tensor tensor_of_argument(const Attribute& argument, const std::optional<Type>& wanted) {
  Tensor tensor;
  if (const auto* list = std::get_if<std::vector<int64_t>>(&argument)) tensor = Tensor::list(*list);
  if (const auto* given = std::get_if<Tensor>(&argument)) tensor = *given;
  if (std::holds_alternative<int64_t>(argument) || std::holds_alternative<float>(argument))
    tensor = number_of(argument);
  return tensor && wanted ? tensor.converted(wanted->dtype) : tensor;
}

/// For one input of a definition: the slot of an operand, or else a constant.
struct Binding {
  int slot = kNone;
  Tensor constant;
};

/// Nothing unless the definition accounts for all that the call is given.
std::optional<std::vector<Binding>> bindings_for(const Definition& definition, const CustomCall& call,
                                                 const std::vector<Type>& types) {
  Attributes unread = call.arguments;
  for (const auto& [name, value] : definition.fixed) {
    if (!unread.contains(name) || !identical(unread.extract(name).mapped(), value)) return std::nullopt;
  }
  std::vector<Binding> bindings;
  std::map<std::string, Dim> sizes;
  size_t operands_read = 0;
  for (const Input& input : definition.graph->inputs) {
    const Value& value = definition.graph->values[input.value];
    const size_t slot = call.operands.empty()
                            ? bindings.size()
                            : std::ranges::find(call.operands, value.name) - call.operands.begin();
    Binding& binding = bindings.emplace_back();
    if (slot < types.size()) {
      binding.slot = static_cast<int>(slot);
      ++operands_read;
    } else {
      binding.constant = unread.contains(value.name)
                             ? tensor_of_argument(unread.extract(value.name).mapped(), value.declared)
                             : input.fallback;
      if (!binding.constant) return std::nullopt;
    }
    if (!takes_type(value.declared, binding.constant ? Type::of(binding.constant) : types[slot], sizes))
      return std::nullopt;
  }
  return unread.empty() && operands_read == types.size() ? std::optional(bindings) : std::nullopt;
}

void note_used(const Definition& definition, Definitions& used) {
  if (std::ranges::count(used, definition.graph, &Definition::graph) == 0) used.push_back(definition);
}

class Inliner {
 public:
  Inliner(const Graph& graph, const Definitions& all) : all_(all), result_(graph) {
    result_.nodes.clear();
    result_.values.clear();
    result_.inputs.clear();
    result_.outputs.clear();
    result_.definitions.clear();
    const Facts arguments = input_facts(graph);
    Copies copies{graph};
    for (size_t i = 0; i < arguments.size(); ++i) {
      copies.copy(graph.values[graph.inputs[i].value].producer, result_);
      facts_.push_back(arguments[i]);
    }
    add_all(copies, "", 0);
    copies.copy_interface(result_);
  }

  Graph result() && { return std::move(result_); }

 private:
  void add_all(Copies& copies, const std::string& prefix, int depth) {
    limits().nesting.enforce(depth);
    for (NodeId id = 0; id < copies.source.node_count(); ++id) {
      if (copies.source.nodes[id].is_parameter() || add_definition(copies, id, depth)) continue;
      for (const ValueId result : copies.copy(id, result_).results)
        result_.values[result].name.insert(0, prefix);
      infer_last();
    }
  }

  void infer_last() {
    Evaluation inference;
    std::ranges::move(apply(result_, result_.node_count() - 1, facts_, inference),
                      std::back_inserter(facts_));
  }

  /// The call alone, on inputs of its operands' types.
  static Graph graph_of_call(Node node, const std::vector<Type>& types, int opset) {
    Graph graph{.opset = opset};
    for (size_t slot = 0; slot < types.size(); ++slot)
      node.operands[slot] = graph.add_input(fmt::format("x{}", slot), types[slot].declarable());
    const auto count = static_cast<int>(std::exchange(node.results, {}).size());
    for (const ValueId result : graph.nodes[graph.add(std::move(node), count)].results)
      graph.outputs.push_back({result, graph.values[result].name = fmt::format("y{}", result)});
    return graph;
  }

  bool add_definition(Copies& copies, NodeId id, int depth) {
    const Node& node = copies.source.nodes[id];
    const std::optional<CustomCall> call = dialect_of(node).custom_call(node);
    if (!call || !node.control.empty() || node.scratch_count > 0) return false;
    std::vector<ValueId> operands;
    std::vector<Type> types;
    types.reserve(node.operands.size());
    for (const ValueId operand : node.operands)
      types.push_back(facts_[operands.emplace_back(copies.values[operand])].type);
    for (const Definition& candidate : all_) {
      if (candidate.op != call->op) continue;
      const Definition definition =
          candidate.graph ? candidate
                          : Definition{call->op, call->arguments,
                                       std::make_shared<const Graph>(
                                           candidate.instantiate(graph_of_call(node, types, result_.opset)))};
      if (const auto bindings = bindings_for(definition, *call, types)) {
        add_body(definition, *bindings, operands, copies, id, depth);
        return true;
      }
    }
    return false;
  }

  void add_body(const Definition& definition, const std::vector<Binding>& bindings,
                const std::vector<ValueId>& operands, Copies& outer, NodeId id, int depth) try {
    const Graph& body = *definition.graph;
    const std::vector<ValueId>& results = outer.source.nodes[id].results;
    if (body.outputs.size() != results.size())
      throw InvalidGraph("it has {} outputs for {} results", body.outputs.size(), results.size());
    Copies inner{body};
    for (size_t i = 0; i < bindings.size(); ++i) {
      const auto& [slot, constant] = bindings[i];
      inner.values[body.inputs[i].value] = constant ? result_.add_constant(constant) : operands[slot];
      if (constant) infer_last();
    }
    const ValueId first = result_.value_count();
    add_all(inner, definition.op.substr(definition.op.rfind(':') + 1) + "/", depth + 1);
    for (size_t i = 0; i < results.size(); ++i) {
      const ValueId made = outer.values[results[i]] = inner.values[body.outputs[i].value];
      if (made >= first) result_.values[made].name = outer.source.values[results[i]].name;
    }
    note_used(definition, result_.definitions);
  } catch (const InvalidGraph& error) {
    throw InputError("the definition of {} does not fit {}: {}", definition.op, describe(outer.source, id),
                     error.what());
  }

  const Definitions& all_;
  Graph result_;
  Facts facts_;
};

}  // namespace

std::vector<std::string> Meanings::flags(const Definitions& used) const {
  std::vector<std::string> words;
  for (const Definition& definition : used) {
    if (std::string flag = "--define " + definition.op; std::ranges::count(words, flag) == 0)
      words.push_back(std::move(flag));
  }
  if (world > 0) words.push_back(fmt::format("--world {}", world));
  return words;
}

Graph with_definitions_inlined(const Graph& graph, const Definitions& all) {
  const auto is_named = [&](const Node& node) {
    const std::optional<CustomCall> call = dialect_of(node).custom_call(node);
    return call && std::ranges::count(all, call->op, &Definition::op) > 0;
  };
  if (std::ranges::any_of(graph.nodes, is_named)) return Inliner(graph, all).result();
  Graph same = graph;
  same.definitions.clear();
  return same;
}

void assume_definitions(Graph& before, Graph& after, const Definitions& given) {
  Definitions all = given;
  // A saved BEFORE may carry what its user has since rewritten.
  for (const Graph* graph : {&after, &before}) std::ranges::copy(graph->definitions, std::back_inserter(all));
  if (all.empty()) return;
  before = with_definitions_inlined(before, all);
  after = with_definitions_inlined(after, all);
  for (const Definition& definition : std::exchange(before.definitions, {}))
    note_used(definition, after.definitions);
}

}  // namespace passproof
