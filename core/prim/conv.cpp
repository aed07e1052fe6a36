// Convolutions. Padding counts as zeros.

#include "core/eval/parts.h"
#include "core/prim/blas.h"
#include "core/prim/families.h"
#include "core/prim/window.h"

namespace passproof {
namespace {

int64_t group_count(const OpCall& op) {
  check(op.integer("group") >= 1, "attribute 'group' must be at least 1");
  return op.integer("group");
}

void set_channels(OpCall& op, const Dim& channels, const Window& window) {
  op.contest(op.has("pads") && op.text("auto_pad") != "NOTSET",
             "Convolutions, pools: there are both pads and auto_pad"_contested);
  if (op.has(2))
    op.require_equal(op.dims(2, 1)[0], channels, "the sizes of the bias and of the result's channels");
  const Dim& grouped = op.dims(1)[0];
  op.require_equal(floor_div(grouped, group_count(op)) * group_count(op), grouped,
                   "whole groups and the channels");
  op.set_dims(0, windowed_dims(op.dims(0)[0], channels, window));
}

void conv_shape(OpCall& op) {
  op.set_rank(0, op.rank(1));
  const Window window = convolution_window(op);
  op.require_equal(op.dims(0)[1], op.dims(1)[1] * group_count(op),
                   "the channels of the data and of the weights");
  set_channels(op, op.dims(1)[0], window);
}

void conv_transpose_shape(OpCall& op) {
  op.set_rank(0, op.rank(1));
  const Window window = transposed_window(op);
  op.require_equal(op.dims(0)[1], op.dims(1)[0], "the channels of the data and of the weights");
  set_channels(op, op.dims(1)[1] * group_count(op), window);
}

/// The sizes of one group of one image, with the spatial axes flattened.
struct Group {
  int64_t count;
  int64_t in_channels;
  int64_t out_channels;
  int64_t taps;
  int64_t in_size;
  int64_t out_size;

  explicit Group(OpCall& op)
      : count(op.integer("group")),
        in_channels(op.in(0).shape()[1] / count),
        out_channels(op.out().shape()[1] / count),
        taps(extent(op.in(1).shape(), 2)),
        in_size(extent(op.in(0).shape(), 2)),
        out_size(extent(op.out().shape(), 2)) {}
};

/// Calls `add(totals, weight, image, tap)` for each input channel and tap of each result channel.
template <class Add>
void convolve_plainly(OpCall& op, bool transposed, Add add) {
  const Group group(op);
  const int64_t channels = group.count * group.out_channels;
  std::vector<double> image(group.in_size);
  for (int64_t plane = 0; plane < op.out().shape()[0] * channels; ++plane) {
    const int64_t channel = plane % channels;
    std::vector<double> totals(group.out_size, op.has(2) ? op.in(2).real(channel) : 0);
    for (int64_t c = 0; c < group.in_channels; ++c) {
      op.in(0).load((plane / group.out_channels * group.in_channels + c) * group.in_size, 1, group.in_size,
                    image.data());
      const int64_t in_channel = channel / group.out_channels * group.in_channels + c;
      const int64_t filter = transposed ? in_channel * group.out_channels + channel % group.out_channels
                                        : channel * group.in_channels + c;
      for (int64_t tap = 0; tap < group.taps; ++tap)
        add(totals, op.in(1).real(filter * group.taps + tap), image, tap);
    }
    op.out().store(plane * group.out_size, group.out_size, totals.data());
  }
}

/// Lays each window out as a column, which turns a group into one matrix product.
void convolve_by_product(OpCall& op, const Ints& offsets) {
  const Group group(op);
  Tensor& out = op.out();
  const int64_t depth = group.in_channels * group.taps;
  // With one tap that visits every position in order, the image is that matrix already.
  const bool pointwise =
      group.taps == 1 && group.in_size == group.out_size && offsets == axes_between(0, group.in_size);
  Tensor columns = pointwise ? op.in(0) : Tensor(DType::F32, {depth, group.out_size});
  const auto* data = reinterpret_cast<const float*>(op.in(0).bytes().data());
  for (int64_t block = 0; block < out.shape()[0] * group.count; ++block) {
    auto* column = reinterpret_cast<float*>(columns.mutable_bytes());
    for (int64_t c = 0; c < group.in_channels && !pointwise; ++c, data += group.in_size) {
      for (const int64_t offset : offsets) *column++ = offset < 0 ? 0 : data[offset];
    }
    multiply_matrices(op.in(1), block % group.count * group.out_channels * depth, columns,
                      pointwise ? block * depth * group.in_size : 0, out,
                      block * group.out_channels * group.out_size,
                      {group.out_channels, depth, group.out_size});
  }
  auto* result = reinterpret_cast<float*>(out.mutable_bytes());
  for (int64_t plane = 0; op.has(2) && plane < out.size() / group.out_size; ++plane) {
    const auto bias = static_cast<float>(op.in(2).real(plane % out.shape()[1]));
    for (int64_t i = 0; i < group.out_size; ++i) *result++ += bias;
  }
}

void conv(OpCall& op) {
  if (op.out().size() == 0) return;
  const Group group(op);
  op.spend(op.out().size(), group.in_channels * group.taps);
  const Ints offsets =
      tap_offsets(op, convolution_window(op), spatial(op.out().shape()), spatial(op.in(0).shape()));
  if (prefers_blas(op.dtype(0),
                   static_cast<double>(group.in_channels * group.out_channels * std::ssize(offsets)))) {
    return convolve_by_product(op, offsets);
  }
  convolve_plainly(
      op, false,
      [&](std::vector<double>& totals, double weight, const std::vector<double>& image, int64_t tap) {
        for (int64_t i = 0; i < group.out_size; ++i) {
          const int64_t offset = offsets[tap * group.out_size + i];
          totals[i] += weight * (offset < 0 ? 0 : image[offset]);
        }
      });
}

void conv_transpose(OpCall& op) {
  if (op.out().size() == 0) return;
  const Group group(op);
  op.spend(op.in(0).size(), group.out_channels * group.taps);
  const Ints offsets =
      tap_offsets(op, transposed_window(op), spatial(op.in(0).shape()), spatial(op.out().shape()));
  convolve_plainly(
      op, true,
      [&](std::vector<double>& totals, double weight, const std::vector<double>& image, int64_t tap) {
        for (int64_t i = 0; i < group.in_size; ++i) {
          const int64_t offset = offsets[tap * group.in_size + i];
          if (offset >= 0) totals[offset] += weight * image[i];
        }
      });
}

}  // namespace

OpList conv_ops() {
  return {
      {"Conv", "T:float, T, T? -> T",
       "auto_pad:string=NOTSET dilations:ints? group:int=1 kernel_shape:ints? pads:ints? strides:ints?",
       conv_shape, conv, kRounds | kKeepsPoles, 1},
      {"ConvTranspose", "T:float, T, T? -> T",
       "auto_pad:string=NOTSET dilations:ints? group:int=1 kernel_shape:ints? pads:ints? strides:ints? "
       "output_padding:ints? output_shape:ints?",
       conv_transpose_shape, conv_transpose, kRounds | kKeepsPoles, 1},
  };
}

}  // namespace passproof
