#pragma once

#include <string>
#include <string_view>
#include <vector>
#include "core/eval/op_list.h"

namespace passproof {

/// A later opset may have changed any operator, so its nodes are unknown operators.
constexpr int kNewestOpset = 29;

/// Of a node without a definition: why it has none, and what to do.
std::string why_unknown(const Node& node);

/// Makes `find_op` know a user's operator, whose definition must outlive its nodes.
void add_op(const OpDef& def);

/// passproof's own, sorted by domain and name.
const std::vector<OpDef>& all_ops();

/// Those that every dialect is defined by. They are in core/prim.
OpList prim_operators();

}  // namespace passproof
