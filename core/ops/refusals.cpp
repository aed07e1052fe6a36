// Faults that leave a graph its meaning, but for which a runtime refuses it. They are no part of `validate`,
// so that a BEFORE that has one can still be compared with its AFTER.

#include <map>

#include "core/ir/queries.h"
#include "core/ops/interface.h"
#include "core/ops/opsets.h"
#include "core/ops/signature.h"
#include "core/support/error.h"

namespace passproof {
namespace {

/// Messages, by a key that is equal for the same fault in another graph.
using Refusals = std::map<std::string, std::string>;

void check_declaration(const std::string& name, const Type& declared, const Type& actual, Refusals& found) {
  if (may_be_equal({declared.dtype, {}, declared.is_sequence}, {actual.dtype, {}, actual.is_sequence}))
    return;
  const auto text = [](const Type& type) { return (type.is_sequence ? "seq " : "") + to_string(type.dtype); };
  found.emplace("declared " + name,
                fmt::format("'{}' is declared as {}, but it is {}", name, text(declared), text(actual)));
}

void check_opset(const Graph& graph, NodeId id, const Facts& facts, Refusals& found) {
  const Node& node = graph.nodes[id];
  if (const std::string violation = opset_violation(graph, node, facts); !violation.empty())
    found.emplace(node.op + violation,
                  fmt::format("{}: {} in opset {}", describe(graph, id), violation, node.opset));
}

/// The states of a Loop and the slices of a Scan have their operands' element types, but other shapes.
Facts facts_in_body(const Node& owner, const Graph& body, const Facts& outer) {
  if (is_transparent(owner)) return infer_body(owner, body, outer);
  Facts arguments;
  if (owner.is("Loop")) arguments = {{{DType::I64, Dims{}}}, {{DType::Bool}}};
  for (size_t slot = arguments.size(); slot < owner.operands.size(); ++slot) {
    const Type& type = outer[owner.operands[slot]].type;
    const bool is_captured = slot + owner.capture_count >= owner.operands.size();
    arguments.push_back({{type.dtype, is_captured ? type.dims : std::nullopt, type.is_sequence}});
  }
  return infer(body, arguments);
}

/// A runtime makes room for the results of a branch, and shapes those of no iteration, as they are declared.
void check_returned_shapes(const Graph& body, const Facts& facts, size_t first, Refusals& found) {
  for (const Output& output : std::span(body.outputs).subspan(std::min(first, body.outputs.size()))) {
    const std::optional<Type>& declared = body.values[output.value].declared;
    const Type& actual = facts[output.value].type;
    if (declared && !may_be_equal(*declared, actual))
      found.emplace("returned " + output.name,
                    fmt::format("'{}' is declared as {}, but it is {}", output.name, to_string(*declared),
                                to_string(actual)));
  }
}

void check_bodies_results(const Node& owner, const Graph& body, const Facts& outer, Refusals& found) {
  if (owner.is("If")) check_returned_shapes(body, infer_body(owner, body, outer), 0, found);
  if (!owner.is("Loop") || !has_editable_bodies(owner)) return;
  Facts arguments{{{DType::I64}}, {{DType::Bool}}};
  for (const ValueId operand : std::span(owner.operands).subspan(2))
    arguments.push_back({outer[operand].type});
  // The shapes of its states may change from one iteration to the next.
  check_returned_shapes(body, infer(body, arguments), owner.operands.size() - owner.capture_count - 1, found);
}

bool omits_half_a_pair(const Graph& graph, const Node& node) {
  const bool needs_both =
      node.is("Attention") && (node.opset >= 25 || (node.operands.size() > 4 && node.operands[4] != kNone));
  return (needs_both || node.is("BatchNormalization") || node.is("com.microsoft::GroupQueryAttention")) &&
         node.results.size() > 2 &&
         graph.values[node.results[1]].omitted != graph.values[node.results[2]].omitted;
}

bool has_scales_beside_sizes(const Graph& graph, const Node& node) {
  return node.is("Resize") && node.opset >= 13 && node.operands.size() == 4 && node.operands[2] != kNone &&
         node.operands[3] != kNone && graph.producer(node.operands[2]).is_parameter();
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
    // A constant may be an initializer, which has any type in any opset.
    if (node.def == nullptr || (!node.def->has(kNative) && !node.is_constant()))
      check_opset(graph, id, facts, found);
    if (node.def == nullptr) continue;
    if (node.is("TopK") && node.operands.size() > 1 &&
        facts[node.operands[1]].type.dims.value_or(Dims{1}).size() != 1)
      found.emplace("count of TopK", describe(graph, id) + ": k must be a list of one number");
    if (omits_half_a_pair(graph, node))
      found.emplace("half a pair", describe(graph, id) + ": its second and third results come together");
    if (has_scales_beside_sizes(graph, node))
      found.emplace("scales and sizes",
                    describe(graph, id) + ": beside the sizes there are scales that are an input");
    for (const Body& body : node.bodies) {
      try {
        collect_refusals(*body.graph, facts_in_body(node, *body.graph, facts), found);
        check_bodies_results(node, *body.graph, facts, found);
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
