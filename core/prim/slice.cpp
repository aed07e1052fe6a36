// Slice and Pad: operators that move a tensor's borders.

#include <algorithm>
#include <set>

#include "core/eval/parts.h"
#include "core/prim/families.h"
#include "core/prim/layout.h"
#include "core/prim/loops.h"

namespace passproof {
namespace {

// Larger than any dimension, and small enough to calculate with.
constexpr int64_t kFar = int64_t{1} << 61;

Dims list_from(OpCall& op, std::string_view attribute, int slot) {
  if (!op.has(attribute)) return op.list(slot);
  const Ints numbers = op.ints(attribute);
  return {numbers.begin(), numbers.end()};
}

/// Counts a negative position from the end, and clamps it.
Dim slice_bound(const Dim& position, const Dim& size, int64_t least, const Dim& most) {
  if (position.least() >= kFar) return most;
  if (position.most() <= -kFar) return min(least, most);
  if (position.least() < 0 && position.most() >= 0) return min(Dim::unknown(least), most);
  return min(max(position.most() < 0 ? position + size : position, least), most);
}

Ints sliced_axes(OpCall& op, int64_t count) {
  // A list has one axis, so whatever names another is undefined.
  if (op.rank(0) == 1 && op.has(3) && !op.operand(3).value) {
    op.may_fail();
    return Ints(count, 0);
  }
  return op.attribute_or_operand("axes", 3).value_or(axes_between(0, count));
}

void slice_shape(OpCall& op) {
  check(op.opset() < 10 || (op.has(1) && op.has(2)), "starts and ends are missing");
  // Whatever the bounds turn out to be, no axis grows.
  Dims dims;
  for (const Dim& size : op.dims(0)) dims.push_back(size == 0 ? size : Dim::unknown());
  op.set_dims(0, std::exchange(dims, {}));
  for (const SliceAxis& axis : slice_axes(op)) dims.push_back(axis.length);
  op.set_dims(0, std::move(dims));
}

void slice(OpCall& op) {
  Shape strides = strides_of(op.in(0).shape());
  const std::vector<SliceAxis> axes = slice_axes(op);
  int64_t start = 0;
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    start += fixed(axes[axis].start) * strides[axis];
    strides[axis] *= fixed(axes[axis].length) > 1 ? axes[axis].step : 0;
  }
  copy_strided(op.out(), op.in(0), start, strides);
}

void pad_shape(OpCall& op) {
  check(op.opset() < 11 || op.has(1), "the pads are missing");
  op.set_rank(0, op.rank(0));
  if (op.has(2)) op.require_single(2);
  op.contest(op.rank(0) == 0, "Pad: the data is a scalar"_contested);
  op.contest(op.has(3) && op.dtype(3) != DType::I64,
             "Pad: the axes are i32, which onnx.checker cannot read"_contested);
  const Padding padding = padding_of(op);
  Dims dims = op.dims(0);
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    const Dim kept = dims[axis] + min(padding.before[axis], 0) + min(padding.after[axis], 0);
    const Dim growth = max(padding.before[axis], padding.after[axis]);
    // With a constant, cropping may go on into what the other side adds.
    if (padding.mode != PadMode::Constant)
      op.require_at_least(kept - min(max(growth, 0), 1), 0,
                          "what is left after cropping, beyond what padding copies,");
    if (padding.mode != PadMode::Constant && kept != dims[axis])
      op.contest_below(kept, 1, "Pad: it crops a whole axis away, in a mode that copies elements"_contested);
    if (padding.mode == PadMode::Reflect && growth.most() > 0)
      op.contest_below(kept - 1, growth,
                       "Pad: a reflection is as long as the axis, which onnxruntime refuses"_contested);
    dims[axis] = dims[axis] + padding.before[axis] + padding.after[axis];
  }
  op.set_dims(0, std::move(dims));
}

/// Which of `size` kept elements a position reads; -1 for the constant.
int64_t padded_position(int64_t position, int64_t size, PadMode mode) {
  if (position >= 0 && position < size) return position;
  const auto wrapped = [&](int64_t period) { return (position % period + period) % period; };
  switch (mode) {
    case PadMode::Edge:
      return std::clamp<int64_t>(position, 0, size - 1);
    case PadMode::Wrap:
      return wrapped(size);
    case PadMode::Reflect:
      return size == 1 ? 0 : size - 1 - std::abs(wrapped(2 * size - 2) - (size - 1));
    default:
      return -1;
  }
}

// Cropping comes first, so a reflection never shows a cropped element.
void pad(OpCall& op) {
  const Tensor& data = op.in(0);
  Tensor& out = op.out();
  const Padding padding = padding_of(op);
  Tensor filler = op.has(2) ? op.in(2) : Tensor(data.dtype(), {});
  if (op.has("value")) filler.set(0, op.real("value"));
  if (out.size() == 0) return;

  const Shape strides = strides_of(data.shape());
  std::vector<Ints> offsets(data.rank());
  for (int axis = 0; axis < data.rank(); ++axis) {
    const int64_t before = fixed(padding.before[axis]);
    const int64_t cropped = std::max<int64_t>(-before, 0);
    const int64_t kept = data.shape()[axis] - cropped + std::min<int64_t>(fixed(padding.after[axis]), 0);
    for (int64_t i = 0; i < out.shape()[axis]; ++i) {
      const int64_t position = padded_position(i - std::max<int64_t>(before, 0), kept, padding.mode);
      offsets[axis].push_back(position < 0 ? -1 : (cropped + position) * strides[axis]);
    }
  }
  for_each_index(out.shape(), [&](const Index& index, int64_t offset) {
    int64_t source = 0;
    for (int axis = 0; axis < data.rank(); ++axis) {
      if (offsets[axis][index[axis]] < 0) return out.copy(offset, filler, 0);
      source += offsets[axis][index[axis]];
    }
    out.copy(offset, data, source);
  });
}

}  // namespace

std::vector<SliceAxis> slice_axes(OpCall& op) {
  const Dims starts = list_from(op, "starts", 1);
  const Dims ends = list_from(op, "ends", 2);
  const std::vector<int> axes = normalize_axes(sliced_axes(op, std::ssize(starts)), op.rank(0));
  const Ints steps = op.attribute_or_operand("steps", 4).value_or(Ints(starts.size(), 1));
  op.require(ends.size() == starts.size() && axes.size() == starts.size() && steps.size() == starts.size(),
             "starts, ends, axes and steps must have one length");

  std::vector<SliceAxis> plan;
  for (const Dim& size : op.dims(0)) plan.push_back({0, 1, size});
  for (size_t i = 0; i < axes.size(); ++i) {
    op.require(steps[i] != 0, "a step is 0");
    const Dim& size = op.dims(0)[axes[i]];
    const int64_t step = std::clamp(steps[i], -kFar, kFar);
    op.contest_sizes(
        step < 0 && (ends[i] == INT32_MAX || ends[i] == INT64_MAX),
        "Slice: it goes backwards to the largest integer, which onnxruntime takes for the beginning"_contested);
    const Dim last = step > 0 ? size : size - 1;
    const Dim start = slice_bound(starts[i], size, 0, last);
    const Dim end = slice_bound(ends[i], size, step > 0 ? 0 : -1, last);
    plan[axes[i]] = {start, step, max(ceil_div(step > 0 ? end - start : start - end, std::abs(step)), 0)};
  }
  return plan;
}

Padding padding_of(OpCall& op) {
  const auto mode = static_cast<PadMode>(op.choice("mode", {"constant", "reflect", "edge", "wrap"}));
  if (op.text("mode") == "wrap") op.contest_if_empty(0, "Pad: it wraps data without elements"_contested);
  const Ints named = op.attribute_or_operand("axes", 3).value_or(axes_between(0, op.rank(0)));
  std::set<int> distinct;
  for (const int64_t axis : named) distinct.insert(normalize_axis(axis, op.rank(0)));
  op.leave_open(distinct.size() != named.size() || (op.has(1) && op.rank(1) == 2),
                "Pad: an axis is named twice, or the pads are a matrix"_contested);
  const Dims pads = list_from(op, "pads", 1);
  const std::vector<int> axes = normalize_axes(named, op.rank(0));
  op.require(pads.size() == 2 * axes.size(), "{} axes need {} pads, not {}", axes.size(), 2 * axes.size(),
             pads.size());
  Padding padding{mode, Dims(op.rank(0)), Dims(op.rank(0))};
  for (size_t i = 0; i < axes.size(); ++i) {
    padding.before[axes[i]] = pads[i];
    padding.after[axes[i]] = pads[axes.size() + i];
  }
  return padding;
}

OpList slice_ops() {
  return {
      changed_in(10,
                 {"Slice", "T:any, I:index?!@10+, I?!@10+, I?!^@10+, I?!@10+ -> T",
                  "starts:ints@9- ends:ints@9- axes:ints?@9-", slice_shape, slice, kMoves | kTrailing, 1}),
      changed_in(11, {"Pad", "T:any, i64?!@11+, T?@11+, index?!^@18+ -> T",
                      "mode:string=constant pads:ints@10- value:float=0@10-", pad_shape, pad,
                      kMoves | kTrailing, 2}),
  };
}

}  // namespace passproof
