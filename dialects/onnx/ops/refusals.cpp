// What leaves a node its meaning, and makes onnxruntime or onnx.checker refuse it.

#include <span>
#include "core/ir/queries.h"
#include "core/support/error.h"
#include "dialects/onnx/ops/loading.h"
#include "dialects/onnx/ops/opsets.h"

namespace passproof {
namespace {

void check_opset(const Graph& graph, NodeId id, const Facts& facts, Refusals& found) {
  const Node& node = graph.nodes[id];
  if (const std::string violation = opset_violation(graph, node, facts); !violation.empty())
    found.emplace(node.op + violation,
                  fmt::format("{}: {} in opset {}", describe(graph, id), violation, node.opset));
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
  if (owner.is(prim::If)) check_returned_shapes(body, infer_body(owner, body, outer), 0, found);
  if (!owner.is(prim::Loop) || !has_editable_bodies(owner)) return;
  Facts arguments{{{DType::I64}}, {{DType::Bool}}};
  for (const ValueId operand : std::span(owner.operands).subspan(2))
    arguments.push_back({outer[operand].type});
  // The shapes of its states may change from one iteration to the next.
  check_returned_shapes(body, infer(body, arguments), owner.operands.size() - owner.capture_count - 1, found);
}

bool omits_half_a_pair(const Graph& graph, const Node& node) {
  const bool needs_both = node.is(prim::Attention) &&
                          (node.opset >= 25 || (node.operands.size() > 4 && node.operands[4] != kNone));
  return (needs_both || node.is(prim::BatchNormalization) ||
          node.is(Op("com.microsoft::GroupQueryAttention"))) &&
         node.results.size() > 2 &&
         graph.values[node.results[1]].omitted != graph.values[node.results[2]].omitted;
}

bool has_scales_beside_sizes(const Graph& graph, const Node& node) {
  return node.is(prim::Resize) && node.opset >= 13 && node.operands.size() == 4 &&
         node.operands[2] != kNone && node.operands[3] != kNone &&
         graph.producer(node.operands[2]).is_parameter();
}

}  // namespace

void check_onnx_node(const Graph& graph, NodeId id, const Facts& facts, Refusals& found) {
  const Node& node = graph.nodes[id];
  // A constant may be an initializer, which has any type in any opset.
  if (node.def == nullptr || (!node.def->has(kNative) && !node.is_constant()))
    check_opset(graph, id, facts, found);
  if (node.def == nullptr) return;
  if (node.is(prim::TopK) && node.operands.size() > 1 &&
      facts[node.operands[1]].type.dims.value_or(Dims{1}).size() != 1)
    found.emplace("count of TopK", describe(graph, id) + ": k must be a list of one number");
  if (omits_half_a_pair(graph, node))
    found.emplace("half a pair", describe(graph, id) + ": its second and third results come together");
  if (has_scales_beside_sizes(graph, node))
    found.emplace("scales and sizes",
                  describe(graph, id) + ": beside the sizes there are scales that are an input");
  for (const Body& body : node.bodies) {
    try {
      check_bodies_results(node, *body.graph, facts, found);
    } catch (const InvalidGraph& error) {
      found.emplace(error.what(), error.what());
    }
  }
}

}  // namespace passproof
