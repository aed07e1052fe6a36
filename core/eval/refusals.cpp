// Faults that leave a graph its meaning, but for which a runtime refuses it. They are no part of `validate`,
// so that a BEFORE that has one can still be compared with its AFTER.

#include <map>

#include "core/eval/dialect.h"
#include "core/eval/interface.h"
#include "core/eval/signature.h"
#include "core/ir/queries.h"
#include "core/support/error.h"

namespace passproof {
namespace {

void check_declaration(const std::string& name, const Type& declared, const Type& actual, Refusals& found) {
  if (may_be_equal({declared.dtype, {}, declared.is_sequence}, {actual.dtype, {}, actual.is_sequence}))
    return;
  const auto text = [](const Type& type) { return (type.is_sequence ? "seq " : "") + to_string(type.dtype); };
  found.emplace("declared " + name,
                fmt::format("'{}' is declared as {}, but it is {}", name, text(declared), text(actual)));
}

/// The states of a Loop and the slices of a Scan have their operands' element types, but other shapes.
Facts facts_in_body(const Node& owner, const Graph& body, const Facts& outer) {
  if (is_transparent(owner)) return infer_body(owner, body, outer);
  Facts arguments;
  if (owner.is(prim::Loop)) arguments = {{{DType::I64, Dims{}}}, {{DType::Bool}}};
  for (size_t slot = arguments.size(); slot < owner.operands.size(); ++slot) {
    const Type& type = outer[owner.operands[slot]].type;
    const bool is_captured = slot + owner.capture_count >= owner.operands.size();
    arguments.push_back({{type.dtype, is_captured ? type.dims : std::nullopt, type.is_sequence}});
  }
  return infer(body, arguments);
}

void collect_refusals(const Graph& graph, const Facts& facts, Refusals& found) {
  std::vector<bool> is_returned(graph.values.size());
  for (const Output& output : graph.outputs) is_returned[output.value] = true;
  for (ValueId value = 0; value < graph.value_count(); ++value) {
    // A runtime takes a constant's type from its contents, unless the graph returns it.
    if (graph.producer(value).is_constant() && !is_returned[value]) continue;
    if (const std::optional<Type>& declared = graph.values[value].declared)
      check_declaration(describe_value(graph, value), *declared, facts[value].type, found);
  }
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    const Node& node = graph.nodes[id];
    dialect_of(node).check_node(graph, id, facts, found);
    if (node.def == nullptr) continue;
    for (const Body& body : node.bodies) {
      try {
        collect_refusals(*body.graph, facts_in_body(node, *body.graph, facts), found);

      } catch (const InvalidGraph& error) {
        // Inference does not enter the body of a node whose operand is undefined.
        found.emplace(error.what(), error.what());
      }
    }
  }
}

}  // namespace

std::string new_refusal(const Graph& before, const Graph& after, const Facts& after_facts) {
  Refusals new_refusals = after.flaws;
  collect_refusals(after, after_facts, new_refusals);
  if (new_refusals.empty()) return "";
  Refusals old_refusals = before.flaws;
  collect_refusals(before, infer(before), old_refusals);
  for (const auto& [key, message] : new_refusals) {
    if (!old_refusals.contains(key)) return message;
  }
  return "";
}

}  // namespace passproof
