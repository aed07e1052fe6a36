#include "core/ops/roundings.h"

#include <algorithm>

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
