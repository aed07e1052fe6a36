// What the definitions of onnxruntime's own operators share.
#pragma once

#include "core/eval/op_list.h"
#include "core/eval/parts.h"

namespace passproof {

constexpr std::string_view kMicrosoft = "com.microsoft";
constexpr std::string_view kBlockedLayout = "com.microsoft.nchwc";

inline OpDef vendor_op(std::string_view name, std::string_view signature, std::string_view attributes,
                       void (*parts)(Parts&), Traits traits = kFused, std::string_view domain = kMicrosoft) {
  // No specification says when these fail, so unless one is `checked`, nothing is assumed of that.
  OpDef def = composite(name, signature, attributes, parts, 1, traits | kUnchecked);
  def.domain = domain;
  def.until = 1;
  return def;
}

/// The property test of the definitions finds that its kernel checks every constraint.
inline OpDef checked(OpDef def) {
  def.traits &= ~kUnchecked;
  return def;
}

/// Applies the activation that a fused convolution names, if it names one.
ValueId after_conv_activation(Parts& parts, ValueId value);

/// Between [batch, positions..., channels] and [batch, channels, positions...].
ValueId channels_first(Parts& parts, ValueId image);
ValueId channels_last(Parts& parts, ValueId image);

OpList onnxruntime_attention_ops();
OpList onnxruntime_fused_ops();
OpList onnxruntime_layout_ops();
OpList onnxruntime_quantized_ops();

}  // namespace passproof
