// The steps around an operator that works on quantized operands.
#pragma once

#include "core/eval/parts.h"

namespace passproof {

/// The operand in `slot` as f32. Its scale and its zero point follow it, and lists of them run along `axis`.
ValueId dequantized(Parts& parts, int slot, int64_t axis = 0);
/// An i32 operand whose last axis has this scale.
ValueId dequantized_bias(Parts& parts, int slot, ValueId scale);
/// The zero point follows the scale. Without one, the result has the type `unless_given`.
ValueId quantized(Parts& parts, ValueId value, int scale_slot, DType unless_given = DType::U8);

/// An operand, if it is given, should be a scalar or a list of one.

void contest_unless_single(Parts& parts, int slot);
/// Of a product of the operands `left` and `right`: which others are `singles`, and which may be `by_column`.
void contest_quantized_product(Parts& parts, int left, int right, const std::vector<int>& singles,
                               const std::vector<int>& by_column);

/// For constant weights in slot 3, with their zero point in slot 5. `bias_slot` may be kNone.
void contest_a_full_accumulator(OpCall& op, int channel_axis, int bias_slot);

}  // namespace passproof
