// A call of an operator that passproof has no meaning for, but whose types the program records.
//
//   y = torch::custom(x, w, _op="serve::norm", _operands=["x", "weight"], eps=1e-06,
//                     _takes=["f32[a,8]", "f32[8]"], _gives=["f32[a,8]"], _writes=[])
//
// `torch::custom` is a function of its operands. `torch::custom_` writes, draws, or does who knows what.
#pragma once

#include "core/eval/dialect.h"

namespace passproof::aten::custom {

using Strings = std::vector<std::string>;

inline constexpr Op kPure{"torch::custom"}, kImpure{"torch::custom_"};

// Any other attribute is an argument. The item of a list is named LIST.PLACE.
constexpr std::string_view kName = "_op";
constexpr std::string_view kOperands = "_operands";
constexpr std::string_view kTakes = "_takes";
constexpr std::string_view kGives = "_gives";
/// The parameters that it overwrites. Without this it has no schema, and may overwrite or return any operand.
constexpr std::string_view kWrites = "_writes";
/// The operands that are Python's numbers.
constexpr std::string_view kNumbers = "_numbers";
/// The results that are not contiguous.
constexpr std::string_view kStrided = "_strided";
constexpr std::string_view kDraws = "_draws";
/// Once it is free of writes, its last operands and results are the memory that it overwrites. This says
/// where each operand lies in that.
constexpr std::string_view kPlaces = "_places";

inline bool is_call(const Node& node) { return node.is(kPure) || node.is(kImpure); }
/// Empty if the node lacks it.
Strings strings_of(const Node& node, std::string_view attribute);
/// The call's operand of this name; kNone if it has none.
ValueId operand_called(const Node& node, std::string_view name);
std::vector<ValueId> written_by(const Node& node);
bool may_return_an_operand(const Node& node);
CustomCall call_of(const Node& node);

OpList operators();

}  // namespace passproof::aten::custom
