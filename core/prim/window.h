// The sliding window that convolutions and poolings share.
#pragma once

#include "core/prim/loops.h"

namespace passproof {

/// Along one spatial axis, tap k of window i lies at i * stride + k * dilation - pad_before.
struct WindowAxis {
  Dim kernel;
  int64_t stride = 1;
  int64_t dilation = 1;
  Dim pad_before;
  Dim pad_after;
  Dim result;  ///< The size of the result along this axis.

  Dim reach() const { return (kernel - 1) * dilation + 1; }
  /// Only in a run, where every Dim is a number.
  int64_t position(int64_t window, int64_t tap) const {
    return window * stride + tap * dilation - pad_before.constant();
  }
};

using Window = std::vector<WindowAxis>;

/// Each reads and checks the node's attributes.
Window convolution_window(OpCall& op);
/// Here the windows slide over the result.
Window transposed_window(OpCall& op);
Window pooling_window(OpCall& op);
/// `image` has a batch and a channel axis too.
Window window_over(OpCall& op, const Dims& image, const Dims& kernel);

/// [batch, channels, spatial sizes...].
Dims windowed_dims(const Dim& batch, const Dim& channels, const Window& window);

/// A shape without its batch and channel axes.
inline Shape spatial(const Shape& shape) { return {shape.begin() + 2, shape.end()}; }

/// For each tap of each window, as [tap][window], its offset within `image`; -1 in the padding.
Ints tap_offsets(OpCall& op, const Window& window, const Shape& windows, const Shape& image);

}  // namespace passproof
