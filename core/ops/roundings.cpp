#include "core/ops/roundings.h"

#include <algorithm>
#include <ranges>

#include "core/ops/infer.h"
#include "core/ops/signature.h"

namespace passproof {
namespace {

bool is_code(DType type) { return is_integer(type) && bit_width(type) <= 8; }
bool is_quantizer(const Node& node) { return quantizes(node) || node.is("DynamicQuantizeLinear"); }

bool rounds_in_a_body(const Node& owner) {
  const auto rounds = [](const Node& node) {
    const DType type = node.is_constant() ? node.payload().dtype() : DType::F32;
    return is_quantizer(node) || is_rounded_float(type) || is_code(type) || rounds_in_a_body(node);
  };
  return std::ranges::any_of(
      owner.bodies, [&](const Body& body) { return std::ranges::any_of(body.graph->nodes, rounds); });
}

}  // namespace

bool quantizes(const Node& node) {
  return node.is("QuantizeLinear") || node.is("com.microsoft::QuantizeLinear");
}
bool dequantizes(const Node& node) {
  return node.is("DequantizeLinear") || node.is("com.microsoft::DequantizeLinear");
}
bool is_integer_product(const Node& node) { return node.is("MatMulInteger") || node.is("ConvInteger"); }

bool carries_codes(const Node& node) {
  const bool picks = node.is("MaxPool") || node.is("Resize") || node.is("Relu") || node.is("Clip") ||
                     node.is("Max") || node.is("Min");
  return node.def != nullptr && !node.operands.empty() && shares_result_type(node, 0) &&
         node.bodies.empty() && (node.def->has(kMoves | kKeepsOrder | kExtreme) || picks);
}

bool ignores_scale(const Node& node) {
  const auto* mode = node.attribute<std::string>("coordinate_transformation_mode");
  return node.is("MaxPool") || node.is("Transpose") || (node.def != nullptr && node.def->has(kKeepsOrder)) ||
         (node.is("Resize") && (mode == nullptr || *mode != "tf_crop_and_resize"));
}

Attributes layout_of(const Node& node) {
  Attributes layout = node.attributes;
  std::erase_if(layout,
                [](const auto& entry) { return entry.first != "axis" && entry.first != "block_size"; });
  return layout;
}

std::vector<bool> bears_on_form(const Graph& graph, const Facts& facts) {
  const auto reads = [](const Node& node, size_t slot) {
    return node.operands[slot] != kNone && node.def != nullptr &&
           node.def->parsed->operand(slot).value_relevant;
  };
  std::vector<bool> varies(facts.size());
  for (const Node& node : graph.nodes) {
    bool found = node.is_parameter() || node.def == nullptr;
    for (size_t slot = 0; slot < node.operands.size(); ++slot)
      found = found || (reads(node, slot) && varies[node.operands[slot]]);
    for (const ValueId result : node.results) varies[result] = found;
  }
  std::vector<bool> bears(facts.size());
  for (const Node& node : graph.nodes | std::views::reverse) {
    const bool passes_on = std::ranges::any_of(node.results, [&](ValueId result) { return bears[result]; });
    for (size_t slot = 0; !node.results.empty() && slot < node.operands.size(); ++slot) {
      if (!reads(node, slot)) continue;
      const ValueId operand = node.operands[slot];
      const Fact& result = facts[node.results[0]];
      const DType type = facts[operand].type.dtype;
      const bool is_checked =
          (type == DType::I32 || type == DType::I64) && !dequantizes(node) &&
          (!node.bodies.empty() || (slot > 0 && (result.conditional || node.def->has(kChecksElements))));
      // Whatever the floats are, a comparison or an ArgMax gives a result in its range.
      const bool is_in_range =
          is_float(type) && varies[operand] &&
          !(passes_on && (is_float(result.type.dtype) || node.is("Cast") || node.is("CastLike")));
      if (!is_in_range && (passes_on || is_checked || node.def->parsed->operand(slot).shape_relevant))
        bears[operand] = true;
    }
  }
  return bears;
}

bool has_roundings(const Graph& graph) {
  const Facts facts = infer(graph);
  const auto holds_codes = [&](ValueId value) { return value != kNone && is_code(facts[value].type.dtype); };
  return std::ranges::any_of(facts, [](const Fact& fact) { return is_rounded_float(fact.type.dtype); }) ||
         std::ranges::any_of(graph.nodes, [&](const Node& node) {
           return is_quantizer(node) || dequantizes(node) || is_integer_product(node) ||
                  (node.def != nullptr && node.def->has(kFused) &&
                   std::ranges::any_of(node.operands, holds_codes)) ||
                  rounds_in_a_body(node);
         });
}

}  // namespace passproof
