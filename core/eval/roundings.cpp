#include "core/eval/roundings.h"

#include <algorithm>
#include <ranges>

#include "core/eval/infer.h"
#include "core/eval/signature.h"

namespace passproof {
namespace {

bool is_code(DType type) { return is_integer(type) && bit_width(type) <= 8; }
bool is_quantizer(const Node& node) { return quantizes(node) || node.is(prim::DynamicQuantizeLinear); }

/// In one of its bodies, a float may become an integer or give a size.
bool reads_floats_as_form(const Node& owner, const Facts& outer) {
  return std::ranges::any_of(owner.bodies, [&](const Body& body) {
    const Facts facts = has_editable_bodies(owner) ? facts_inside(owner, *body.graph, outer)
                                                   : Facts(body.graph->values.size());
    const auto may_be_float = [&](ValueId value) {
      return value != kNone &&
             (is_float(facts[value].type.dtype) || facts[value].type.dtype == DType::Unknown);
    };
    return std::ranges::any_of(body.graph->nodes, [&](const Node& node) {
      if (node.is(prim::Cast) || node.is(prim::CastLike))
        return may_be_float(node.operands[0]) && !is_float(facts[node.results[0]].type.dtype);
      for (size_t slot = 0; node.def != nullptr && slot < node.operands.size(); ++slot) {
        if (node.def->parsed->operand(slot).shape_relevant && may_be_float(node.operands[slot])) return true;
      }
      return reads_floats_as_form(node, facts);
    });
  });
}

bool rounds_in_a_body(const Node& owner) {
  const auto rounds = [](const Node& node) {
    const DType type = node.is_constant() ? node.payload().dtype() : DType::F32;
    return is_quantizer(node) || is_rounded_float(type) || is_code(type) || rounds_in_a_body(node);
  };
  return std::ranges::any_of(
      owner.bodies, [&](const Body& body) { return std::ranges::any_of(body.graph->nodes, rounds); });
}

}  // namespace

bool quantizes(const Node& node) { return node.def != nullptr && node.def->has(kQuantizes); }
bool dequantizes(const Node& node) { return node.def != nullptr && node.def->has(kDequantizes); }
bool is_integer_product(const Node& node) {
  return node.is(prim::MatMulInteger) || node.is(prim::ConvInteger);
}

bool carries_codes(const Node& node) {
  const bool picks = node.is(prim::MaxPool) || node.is(prim::Resize) || node.is(prim::Relu) ||
                     node.is(prim::Clip) || node.is(prim::Max) || node.is(prim::Min);
  return node.def != nullptr && !node.operands.empty() && shares_result_type(node, 0) &&
         node.bodies.empty() && (node.def->has(kMoves | kKeepsOrder | kExtreme) || picks);
}

bool ignores_scale(const Node& node) {
  const auto* mode = node.attribute<std::string>("coordinate_transformation_mode");
  return node.is(prim::MaxPool) || node.is(prim::Transpose) ||
         (node.def != nullptr && node.def->has(kKeepsOrder)) ||
         (node.is(prim::Resize) && (mode == nullptr || *mode != "tf_crop_and_resize"));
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
    if (reads_floats_as_form(node, facts)) {
      for (const ValueId result : node.results) bears[result] = true;
    }
    const bool passes_on = std::ranges::any_of(node.results, [&](ValueId result) { return bears[result]; });
    for (size_t slot = 0; !node.results.empty() && slot < node.operands.size(); ++slot) {
      if (!reads(node, slot)) continue;
      const ValueId operand = node.operands[slot];
      const Fact& result = facts[node.results[0]];
      const DType type = facts[operand].type.dtype;
      const bool is_checked =
          (type == DType::I32 || type == DType::I64 || (is_integer(type) && node.def->has(kElementwise))) &&
          !dequantizes(node) &&
          (!node.bodies.empty() || (slot > 0 && (result.conditional || node.def->has(kChecksElements))));
      // Whatever the floats are, a comparison or an ArgMax gives a result in its range.
      const bool is_in_range = is_float(type) && varies[operand] &&
                               !(passes_on && (is_float(result.type.dtype) || !node.bodies.empty() ||
                                               node.is(prim::Cast) || node.is(prim::CastLike)));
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
