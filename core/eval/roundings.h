// The types and the operators by which a graph computes in fewer bits. *Codes* are the elements of a
// quantized tensor, before its scale and zero point are applied.
#pragma once

#include "core/eval/fact.h"
#include "core/ir/graph.h"

namespace passproof {

/// A float narrower than f32. f8e8m0 is none: it has no sign, so a cast to it does more than round.
constexpr bool is_rounded_float(DType type) {
  return is_float(type) && type != DType::F32 && type != DType::F64 && type != DType::F8E8M0;
}
constexpr DType unrounded_type(DType type) { return is_rounded_float(type) ? DType::F32 : type; }

/// With a scale that it is given.
bool quantizes(const Node& node);
bool dequantizes(const Node& node);
bool is_integer_product(const Node& node);
/// It moves or picks elements, and so would do the same to codes that were not rounded.
bool carries_codes(const Node& node);
/// It gives the same, if its data is scaled by a positive number and shifted, and its result is scaled back.
bool ignores_scale(const Node& node);
/// The attributes that say which elements share a scale.
Attributes layout_of(const Node& node);

/// For each value: rounding it may change a size, an index or a divisor. A size that is counted among the
/// floats of an input, as NonZero counts it, is taken for a value.
std::vector<bool> bears_on_form(const Graph& graph, const Facts& facts);

/// The graph has a narrow float or a quantizer, or reads a quantized tensor.
bool has_roundings(const Graph& graph);

}  // namespace passproof
