// Operators that put windows back into an image.
#include <algorithm>
#include <cmath>

#include "core/eval/parts.h"
#include "core/prim/families.h"
#include "core/prim/loops.h"
#include "core/prim/window.h"

namespace passproof {
namespace {

void col2im_shape(OpCall& op) {
  const Dims kernel = op.list(2, 0);
  Dims dims = op.list(1, 0);
  op.require(kernel.size() == dims.size(), "the image and a block have different ranks");
  op.contest(kernel.size() != 2 && op.has("dilations") && op.ints("dilations") != Ints(kernel.size(), 1),
             "Col2Im: onnxruntime misplaces dilated blocks, unless they have two axes"_contested);
  for (const Dim& size : kernel) op.require_at_least(size, 1, "a block's size");
  const Dims& columns = op.dims(0, 3);
  dims.insert(dims.begin(), {columns[0], floor_div(columns[1], product(kernel))});
  op.set_dims(0, dims);
  op.require_equal(dims[1] * product(kernel), columns[1], "whole blocks and the second dimension");
  op.require_equal(product(windowed_dims(1, 1, window_over(op, dims, kernel))), columns[2],
                   "the windows and the columns");
}

void col2im(OpCall& op) {
  Tensor& out = op.out();
  const Window window = window_over(op, Dims(out.shape().begin(), out.shape().end()), op.list(2));
  Shape windows;
  for (const WindowAxis& axis : window) windows.push_back(fixed(axis.result));
  const Ints offsets = tap_offsets(op, window, windows, spatial(out.shape()));
  with_lane(out.dtype(), [&]<class Lane>(Lane) {
    for (int64_t at = 0; at < op.in(0).size(); ++at) {
      const int64_t offset = offsets[at % offsets.size()];
      const int64_t target = at / std::ssize(offsets) * extent(out.shape(), 2) + offset;
      if (offset >= 0) out.set(target, out.get<Lane>(target) + op.in(0).get<Lane>(at));
    }
  });
}

void max_unpool_shape(OpCall& op) {
  op.may_fail();
  op.require_same_dims(op.dims(0), op.dims(1), "the data and the indices");
  const Ints kernel = op.ints("kernel_shape");
  const size_t count = kernel.size();
  const Ints strides = op.ints("strides", Ints(count, 1));
  const Ints pads = op.ints("pads", Ints(2 * count));
  check(strides.size() == count && pads.size() == 2 * count, "strides and pads do not fit kernel_shape");
  Dims dims = op.dims(0, static_cast<int>(count) + 2);
  for (size_t i = 0; i < count; ++i)
    dims[2 + i] = (dims[2 + i] - 1) * strides[i] + kernel[i] - pads[i] - pads[count + i];
  check(std::ranges::all_of(strides, [](int64_t stride) { return stride > 0; }) &&
            std::ranges::all_of(kernel, [](int64_t size) { return size > 0; }),
        "strides and kernel_shape must be positive");
  for (size_t i = 0; i < pads.size(); ++i)
    op.contest(pads[i] >= kernel[i % count],
               "MaxUnpool: a pad is as large as the kernel, which onnxruntime does not load"_contested);
  if (op.has(2)) {
    const Dims least = std::exchange(dims, op.list(2, 0));
    op.require(dims.size() == count + 2, "the output shape has another rank than the data");
    const Contested& point =
        "MaxUnpool: the output shape has another batch or other channels, or is smaller than the windows reach"_contested;
    for (size_t axis = 0; axis < dims.size(); ++axis)
      axis < 2 ? op.contest_unequal(dims[axis], least[axis], point)
               : op.contest_below(dims[axis], least[axis], point);
  }
  op.set_dims(0, std::move(dims));
}

void max_unpool(OpCall& op) {
  for (int64_t at = 0; at < op.in(0).size(); ++at) {
    const int64_t target = op.in(1).index(at);
    op.require(target >= 0 && target < op.out().size(), "index {} is out of range for size {}", target,
               op.out().size());
    op.out().copy(target, op.in(0), at);
  }
}

}  // namespace

OpList unpool_ops() {
  return {
      {"Col2Im", "T:any, i64!, i64! -> T", "dilations:ints? pads:ints? strides:ints?", col2im_shape, col2im,
       kRounds | kNeedsElements, 18},
      {"MaxUnpool", "T:float, i64, i64?! -> T", "kernel_shape:ints pads:ints? strides:ints?",
       max_unpool_shape, max_unpool, kFinite | kNeedsElements, 9},
  };
}

}  // namespace passproof
