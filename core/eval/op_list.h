// What the lists of definitions are written with.
#pragma once

#include <algorithm>
#include <vector>
#include "core/ir/op_def.h"

namespace passproof {

using OpList = std::vector<OpDef>;

/// The definition of an operator that is nothing but its parts.
inline OpDef composite(std::string_view name, std::string_view signature, std::string_view attributes,
                       void (*parts)(Parts&), int since, Traits traits = 0) {
  return {.name = name,
          .signature = signature,
          .attributes = attributes,
          .traits = traits,
          .since = since,
          .parts = parts};
}

inline OpList joined(std::initializer_list<OpList (*)()> families) {
  OpList all;
  for (const auto family : families) std::ranges::copy(family(), std::back_inserter(all));
  return all;
}

inline OpDef changed_in(int opset, OpDef def) {
  def.changed = opset;
  return def;
}

inline OpDef with_traits(Traits traits, OpDef def) {
  def.traits |= traits;
  return def;
}

inline OpDef with_slack(OpDef def, std::vector<double> (*slack)(OpCall&)) {
  def.slack = slack;
  return def;
}

}  // namespace passproof
