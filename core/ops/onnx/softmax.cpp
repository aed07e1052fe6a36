// Softmax and its relatives.

#include "core/ops/families.h"
#include "core/ops/parts.h"

namespace passproof {
namespace {

/// Before opset 13 the operand is treated as a matrix, so every axis from `axis` on is normalized at once.
Ints normalized_axes(const Parts& parts) {
  const OpCall& op = parts.op();
  const int axis = normalize_axis(op.integer("axis"), op.rank(0));
  return axes_between(axis, op.opset() < 13 ? op.rank(0) : axis + 1);
}

/// Subtracting the maximum changes nothing over the reals, and keeps Exp from overflowing.
ValueId shifted(Parts& parts, const Ints& axes) {
  return parts("Sub", {parts.operand(0), parts.reduce("ReduceMax", parts.operand(0), axes)});
}

void softmax(Parts& parts) {
  const Ints axes = normalized_axes(parts);
  const ValueId weights = parts("Exp", {shifted(parts, axes)});
  parts.yield({parts("Div", {weights, parts.reduce("ReduceSum", weights, axes)})});
}

void log_softmax(Parts& parts) {
  const Ints axes = normalized_axes(parts);
  const ValueId data = shifted(parts, axes);
  parts.yield({parts("Sub", {data, parts("Log", {parts.reduce("ReduceSum", parts("Exp", {data}), axes)})})});
}

void hardmax(Parts& parts) {
  const ValueId data = parts.operand(0);
  const int64_t rank = parts.rank(data);
  int64_t axis = normalized_axes(parts).front();
  ValueId rows = data;
  if (parts.op().opset() < 13) {
    rows = parts("Flatten", {data}, {{"axis", axis}});
    axis = 1;
  }
  const ValueId positions = parts.positions(rows, axis);
  const ValueId winner =
      parts("Equal", {parts("ArgMax", {rows}, {{"axis", axis}}),
                      parts.unsqueeze(positions, axes_between(1, parts.rank(rows) - axis))});
  parts.yield({parts.reshape(parts.cast(winner, parts.dtype(data)), {parts.shape(data, 0, rank)})});
}

}  // namespace

OpList softmax_ops() {
  constexpr std::string_view kAxis = "axis:int=1@12- axis:int=-1@13+";
  return {
      composite("Softmax", "T:float -> T", kAxis, softmax, 1, kBounded | kApproximated),
      composite("LogSoftmax", "T:float -> T", kAxis, log_softmax, 1, kApproximated),
      composite("Hardmax", "T:float -> T", kAxis, hardmax, 1, kBounded | kStep),
  };
}

}  // namespace passproof
