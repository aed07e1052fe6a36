// Changes of element type.

#include <algorithm>

#include "core/eval/parts.h"
#include "core/prim/families.h"
#include "core/prim/loops.h"

namespace passproof {
namespace {

void cast_shape(OpCall& op) {
  op.result(0).type.dtype = dtype_numbered(op.integer("to"));
  same_shape(op);
}

void contest_roundings(const OpCall& op, DType to) {
  const bool is_plain = !is_minifloat(to) || bit_width(to) < 8;
  const bool saturates = op.flag("saturate");
  const bool rounds_up = op.choice("round_mode", {"up", "down", "nearest"}) == 0;
  op.contest((is_plain && !saturates) || (to != DType::F8E8M0 && !rounds_up),
             "Cast, CastLike: saturate or round_mode is set for a type that it does not concern"_contested);
}

void conversion_shape(OpCall& op) {
  cast_shape(op);
  if (is_float(op.dtype(0)) && is_narrow(op.result(0).type.dtype) && !op.node().is_borrowed) op.may_fail();
  if (op.node().attributes.size() > 1) contest_roundings(op, op.result(0).type.dtype);
}

// Storing an element rounds it or wraps it, which is all that most casts do.
constexpr auto kUnchanged = [](auto value) { return value; };

/// The power of two that a cast to f8e8m0 asks for.
double to_power(double value, int round_mode) {
  if (!(value > 0) || std::isinf(value)) return value;
  const double below = std::ldexp(1.0, std::ilogb(value));
  const std::array rounds_up{value > below, false, value >= 1.5 * below};
  return rounds_up[round_mode] ? 2 * below : below;
}

void cast_to_minifloat(OpCall& op, DType to) {
  const bool holds_powers = to == DType::F8E8M0;
  const int round_mode = op.choice("round_mode", {"up", "down", "nearest"});
  const double most = op.flag("saturate") ? largest_finite(to) : HUGE_VAL;
  const double least = holds_powers ? 1 / most : -most;
  map_elements<double>(op, [&](double value) {
    op.contest(
        std::abs(value) > largest_finite(to) && (most == HUGE_VAL || std::isinf(value)),
        "Cast, CastLike: an infinity, or a number that overflows without saturating, becomes a float of 8 bits"_contested);
    return std::clamp(holds_powers ? to_power(value, round_mode) : value, least, most);
  });
}

// A float that the integer type cannot hold gives an unspecified element.
void cast_elements(OpCall& op) {
  const DType to = op.result(0).type.dtype;
  op.contest(is_minifloat(op.dtype(0)) && to == DType::Bool,
             "Cast, CastLike: onnxruntime takes a negative zero of 8 bits for true"_contested);
  op.contest(
      is_float(op.dtype(0)) && is_narrow(to) && is_integer(to),
      "Cast, CastLike: onnxruntime rounds a float to an integer of 2 or 4 bits, where others truncate"_contested);
  if (is_minifloat(to)) return cast_to_minifloat(op, to);
  if (!is_float(op.dtype(0)) || !is_integer(to)) return on_numbers<kUnchanged>(op);
  const auto lowest = static_cast<double>(lowest_integer(to));
  const auto beyond = static_cast<double>(highest_integer(to) + 1);
  map_elements<double>(op, [&](double value) {
    if (std::trunc(value) >= lowest && value < beyond) return value;
    return std::max<double>(
        op.unspecified(
            "Cast: a float does not fit in the integer type, so the element is unspecified"_contested),
        lowest);
  });
}

void follow_cast(OpCall& op) {
  if (op.result(0).type.dtype == DType::Bool) return;
  follow_elementwise(op, [](std::span<const Dim> x) { return x[0]; });
}

void cast_like(Parts& parts) {
  const DType to = parts.dtype(parts.operand(1));
  contest_roundings(parts.op(), to);
  if (!is_minifloat(to)) return parts.yield({parts.cast(parts.operand(0), to)});
  Attributes attributes = parts.op().handed_on();
  attributes["to"] = static_cast<int64_t>(to);
  parts.yield({parts("Cast", {parts.operand(0)}, std::move(attributes))});
}

void bit_cast_shape(OpCall& op) {
  cast_shape(op);
  const int from = bit_width(op.dtype(0));
  const int to = bit_width(op.result(0).type.dtype);
  check(from == to || from == 0 || to == 0, "the two types must have the same width");
}

void bit_cast(OpCall& op) { op.in(0).bytes().copy(op.out().mutable_bytes(), op.out().bytes().size()); }

}  // namespace

OpList cast_ops() {
  return {
      {"Cast", "any -> _", "to:int saturate:int=1@19+ round_mode:string=up@24+", conversion_shape,
       cast_elements, kElementwise | kFinite | kKeepsPoles, 6, nullptr, follow_cast},
      composite("CastLike", "any, T:any~ -> T", "saturate:int=1@19+ round_mode:string=up@24+", cast_like, 15,
                kReadsType),
      {"BitCast", "any -> _", "to:int", bit_cast_shape, bit_cast, kElementwise | kWatchesNan | kReadsType,
       26},
  };
}

}  // namespace passproof
