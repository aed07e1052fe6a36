// What the definitions of onnxruntime's own operators share.
#pragma once

#include "core/ops/families.h"
#include "core/ops/parts.h"

namespace passproof {

constexpr std::string_view kMicrosoft = "com.microsoft";
constexpr std::string_view kBlockedLayout = "com.microsoft.nchwc";

inline OpDef vendor_op(std::string_view name, std::string_view signature, std::string_view attributes,
                       void (*parts)(Parts&), Traits traits = kFused, std::string_view domain = kMicrosoft) {
  OpDef def = composite(name, signature, attributes, parts, 1, traits);
  def.domain = domain;
  def.until = 1;
  return def;
}

/// The node's attributes, except those whose names begin with `prefix`.
inline Attributes attributes_without(const OpCall& op, std::string_view prefix) {
  Attributes attributes = op.node().attributes;
  std::erase_if(attributes, [&](const auto& entry) { return entry.first.starts_with(prefix); });
  return attributes;
}

/// Applies the activation that a fused convolution names, if it names one.
ValueId after_conv_activation(Parts& parts, ValueId value);

/// Between [batch, positions..., channels] and [batch, channels, positions...].
ValueId channels_first(Parts& parts, ValueId image);
ValueId channels_last(Parts& parts, ValueId image);

}  // namespace passproof
