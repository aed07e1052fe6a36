#include "core/prim/window.h"

#include <algorithm>

#include "core/support/limits.h"

namespace passproof {
namespace {

enum class AutoPad : uint8_t { NotSet, Valid, SameUpper, SameLower };

AutoPad auto_pad(const OpCall& op) {
  if (!op.has("auto_pad")) return AutoPad::NotSet;
  return static_cast<AutoPad>(op.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"}));
}

Ints per_axis(const OpCall& op, std::string_view name, size_t count, int64_t least) {
  const Ints values = op.ints(name, Ints(count, least));
  op.leave_open(
      op.has("auto_pad") && op.text("auto_pad") != "NOTSET" && name == "pads" && values != Ints(count, 0),
      "Convolutions, pools: there are both pads and auto_pad"_contested);
  op.leave_open(values.empty() && count > 0, "Convolutions, pools: a list for each axis is empty"_contested);
  const bool overlooks_signs = op.node().is(prim::ConvInteger) || op.node().is(prim::Col2Im);
  op.leave_open(
      name == "pads" &&
          (values.size() == count + 1 ||
           (overlooks_signs && std::ranges::any_of(values, [](int64_t pad) { return pad < 0; }))),
      "Convolutions, pools: a pad is negative, or there is one too many, which some kernels overlook"_contested);
  op.require(values.size() == count, "'{}' must have {} entries, not {}", name, count, values.size());
  check(std::ranges::all_of(values, [&](int64_t value) { return value >= least && value <= kLargestDim; }),
        "'{}' is {}, but each entry must be from {} to {}", name, to_string(values), least, kLargestDim);
  return values;
}

size_t spatial_rank(OpCall& op) {
  op.require(op.rank(0) >= 3, "the operand needs a batch, a channel and a spatial axis");
  return op.rank(0) - 2;
}

Window read_window(const OpCall& op, const Dims& kernel) {
  const Ints strides = per_axis(op, "strides", kernel.size(), 1);
  const Ints dilations = per_axis(op, "dilations", kernel.size(), 1);
  const Ints pads = per_axis(op, "pads", 2 * kernel.size(), 0);
  op.contest_sizes(
      auto_pad(op) >= AutoPad::SameUpper && std::ranges::count(dilations, 1) != std::ssize(dilations),
      "Convolutions, pools: onnxruntime refuses or ignores dilations when it pads automatically"_contested);
  Window window;
  for (size_t axis = 0; axis < kernel.size(); ++axis) {
    window.push_back({kernel[axis], strides[axis], dilations[axis], pads[axis], pads[kernel.size() + axis]});
  }
  return window;
}

Dims weight_kernel(OpCall& op) {
  const size_t count = spatial_rank(op);
  const Dims& weights = op.dims(1, op.rank(0));
  Dims kernel(weights.begin() + 2, weights.end());
  const Ints declared = per_axis(op, "kernel_shape", count, 1);
  for (size_t axis = 0; axis < count; ++axis) {
    if (op.has("kernel_shape"))
      kernel[axis] = op.require_equal(kernel[axis], declared[axis], "kernel_shape and the weights");
    op.leave_open(kernel[axis] == 0, "Convolutions, pools: the kernel is empty"_contested);
    op.require_at_least(kernel[axis], 1, "the kernel's size");
  }
  return kernel;
}

void share_padding(WindowAxis& axis, const Dim& total, bool extra_at_end) {
  const Dim half = floor_div(total, 2);
  axis.pad_before = extra_at_end ? half : total - half;
  axis.pad_after = total - axis.pad_before;
}

Window sliding_window(OpCall& op, const Dims& image, const Dims& kernel, bool ceil_mode,
                      bool is_pool = false) {
  Window window = read_window(op, kernel);
  const AutoPad mode = auto_pad(op);
  for (size_t i = 0; i < window.size(); ++i) {
    WindowAxis& axis = window[i];
    const Dim& size = image[2 + i];
    if (mode == AutoPad::SameUpper || mode == AutoPad::SameLower) {
      axis.result = ceil_div(size, axis.stride);
      const Dim total = (axis.result - 1) * axis.stride + axis.reach() - size;
      share_padding(axis, max(total, 0), mode == AutoPad::SameUpper);
      op.contest_sizes(
          is_pool && total.least() < 0 && axis.stride > axis.kernel.least(),
          "Pools: automatic padding may come out negative, which onnxruntime refuses or applies"_contested);
      op.contest(
          !op.node().is_borrowed && total.least() < -1 && axis.stride > axis.kernel.least() + 1,
          "Convolutions: automatic padding may come out below -1, and onnxruntime then shifts the windows"_contested);
    } else {
      const Dim slack = size + axis.pad_before + axis.pad_after - axis.reach();
      // No window may start in the padding at the end.
      axis.result = ceil_mode && mode == AutoPad::NotSet
                        ? min(ceil_div(slack, axis.stride) + 1, ceil_div(size + axis.pad_before, axis.stride))
                        : floor_div(slack, axis.stride) + 1;
      op.mislead_loader(ceil_mode && op.node().opset < 22 && size.is_constant() &&
                        axis.result != ceil_div(slack, axis.stride) + 1);
    }
    if (is_pool && !op.node().is_borrowed) {
      const Contested& point =
          "Pools: the image is smaller than a window, for which onnxruntime gives no windows or a partial one"_contested;
      op.leave_open((size + axis.pad_before + axis.pad_after - axis.reach()).most() < 0 &&
                        !(ceil_mode && axis.result.least() > 0),
                    point);
      op.contest_below(axis.result, 1, point);
      op.mislead_loader(mode != AutoPad::NotSet && op.has("pads"));
      op.contest_sizes(ceil_mode && mode == AutoPad::Valid,
                       "Pools: ceil_mode comes with VALID padding"_contested);
      op.contest(
          mode == AutoPad::NotSet && max(axis.pad_before, axis.pad_after).least() >= axis.kernel.most(),
          "Pools: a pad is as large as the kernel, which onnxruntime does not load"_contested);
    } else {
      op.require_at_least(axis.result, 1, "the number of windows");
    }
  }
  return window;
}

}  // namespace

Window convolution_window(OpCall& op) { return sliding_window(op, op.dims(0), weight_kernel(op), false); }

Window window_over(OpCall& op, const Dims& image, const Dims& kernel) {
  return sliding_window(op, image, kernel, false);
}

Window pooling_window(OpCall& op) {
  const Ints kernel = per_axis(op, "kernel_shape", spatial_rank(op), 1);
  return sliding_window(op, op.dims(0), Dims(kernel.begin(), kernel.end()), op.flag("ceil_mode"), true);
}

Window transposed_window(OpCall& op) {
  Window window = read_window(op, weight_kernel(op));
  const Ints extra = per_axis(op, "output_padding", window.size(), 0);
  const Ints wanted = per_axis(op, "output_shape", window.size(), 0);
  const AutoPad mode = auto_pad(op);
  for (size_t i = 0; i < window.size(); ++i) {
    WindowAxis& axis = window[i];
    const Dim& size = op.dims(0)[2 + i];
    const Dim full = (size - 1) * axis.stride + axis.reach() + extra[i];
    axis.result = full - axis.pad_before - axis.pad_after;
    if (op.has("output_shape") || mode == AutoPad::SameUpper || mode == AutoPad::SameLower) {
      axis.result = op.has("output_shape") ? wanted[i] : size * axis.stride;
      share_padding(axis, max(full - axis.result, 0), mode == AutoPad::SameUpper);
      op.mislead_loader(op.has("output_shape") ? size.is_constant() && wanted[i] < size.least()
                                               : extra[i] != 0);
      const Contested& point =
          "ConvTranspose: the result is asked to be larger than its windows reach"_contested;
      op.contest_sizes((full - axis.result).most() < 0, point);
      op.contest_below(full, axis.result, point);
    }

    op.contest(extra[i] >= axis.stride, "ConvTranspose: output_padding is not below the stride"_contested);
    for (const Dim& length : {size, axis.result})
      op.contest_below(length, 1, "ConvTranspose: the image or the result is empty"_contested);
  }
  return window;
}

Dims windowed_dims(const Dim& batch, const Dim& channels, const Window& window) {
  Dims dims{batch, channels};
  for (const WindowAxis& axis : window) dims.push_back(axis.result);
  return dims;
}

Ints tap_offsets(OpCall& op, const Window& window, const Shape& windows, const Shape& image) {
  Shape kernel;
  for (const WindowAxis& axis : window) kernel.push_back(fixed(axis.kernel));
  const int64_t count = element_count({element_count(kernel), element_count(windows)});
  limits().tensor_bytes.enforce(element_count({count, sizeof(int64_t)}));
  op.spend(count, 16);
  Ints offsets;
  offsets.reserve(count);
  for_each_index(kernel, [&](const Index& tap, int64_t) {
    for_each_index(windows, [&](const Index& start, int64_t) {
      int64_t offset = 0;
      for (size_t axis = 0; axis < window.size() && offset >= 0; ++axis) {
        const int64_t position = window[axis].position(start[axis], tap[axis]);
        offset = position >= 0 && position < image[axis] ? offset * image[axis] + position : -1;
      }
      offsets.push_back(offset);
    });
  });
  return offsets;
}

}  // namespace passproof
