// Operators that read an image between its pixels, at computed positions.
#include <algorithm>
#include <cmath>

#include "core/eval/parts.h"
#include "core/prim/families.h"
#include "core/prim/loops.h"
#include "core/prim/resize.h"
#include "core/prim/window.h"

namespace passproof {
namespace {

/// Calls `visit(offset, weight)` for each combination of one tap of each axis of an image.
template <class Visit>
void for_each_tap(const std::vector<ResizeTaps>& axes, const Shape& image, Visit visit) {
  Shape counts;
  for (const ResizeTaps& taps : axes) counts.push_back(std::ssize(taps));
  for_each_index(counts, [&](const Index& chosen, int64_t) {
    int64_t offset = 0;
    double weight = 1;
    for (size_t axis = 0; axis < axes.size(); ++axis) {
      offset = offset * image[axis] + axes[axis][chosen[axis]].first;
      weight *= axes[axis][chosen[axis]].second;
    }
    visit(offset, weight);
  });
}

double sampled(const Tensor& data, int64_t plane, const std::vector<ResizeTaps>& axes) {
  double total = 0;
  for_each_tap(axes, spatial(data.shape()), [&](int64_t offset, double weight) {
    total += weight * data.real(plane * extent(data.shape(), 2) + offset);
  });
  return total;
}

/// How a GridSample reads. The defaults interpolate linearly, with zeros outside.
struct Sampler {
  enum class Filter : uint8_t { Linear, Nearest, Cubic } filter = Filter::Linear;
  enum class Outside : uint8_t { Zeros, Border, Reflection } outside = Outside::Zeros;
  double margin = 0.5;  ///< From the outermost centres to the image's edges.

  double brought_inside(double position, double last) const {
    if (outside == Outside::Zeros || (position >= -margin && position <= last + margin)) return position;
    if (outside == Outside::Border || last == 0) return std::clamp(position, 0.0, last);
    return std::abs(std::remainder(position + margin, 2 * (last + 2 * margin))) - margin;
  }

  ResizeTaps taps(double position, int64_t size) const {
    OpCall::require(std::isfinite(position), "a position is not finite");
    const auto last = static_cast<double>(size - 1);
    position = brought_inside(filter == Filter::Nearest ? std::nearbyint(position) : position, last);
    ResizeTaps found;
    for (int step = -1; step <= 2 && size > 0; ++step) {
      const double tap = std::floor(position) + step;
      const double distance = std::abs(tap - position);
      const double weight =
          filter == Filter::Cubic ? cubic_weight(distance, -0.75) : std::max(1 - distance, 0.0);
      const double read = brought_inside(tap, last);
      if (weight != 0 && read >= 0 && read <= last) found.emplace_back(static_cast<int64_t>(read), weight);
    }
    return found;
  }
};

Sampler sampler_of(const OpCall& op) {
  const int filter = op.opset() < 20 ? op.choice("mode", {"bilinear", "nearest", "bicubic"})
                                     : op.choice("mode", {"linear", "nearest", "cubic"});
  return {static_cast<Sampler::Filter>(filter),
          static_cast<Sampler::Outside>(op.choice("padding_mode", {"zeros", "border", "reflection"})),
          op.flag("align_corners") ? 0 : 0.5};
}

void grid_sample_shape(OpCall& op) {
  sampler_of(op);
  op.may_fail();
  op.require(op.rank(0) >= 3, "the data needs a batch, a channel and a spatial axis");
  const Dims& grid = op.dims(1, op.rank(0));
  op.require_equal(grid.back(), op.rank(0) - 2, "the coordinates and the spatial axes");
  Dims dims{op.require_equal(op.dims(0)[0], grid[0], "the batch sizes"), op.dims(0)[1]};
  dims.insert(dims.end(), grid.begin() + 1, grid.end() - 1);
  op.set_dims(0, std::move(dims));
}

// The grid lists its coordinates from the last axis to the first, each between -1 and 1.
void grid_sample(OpCall& op) {
  const Sampler sampler = sampler_of(op);
  op.leave_open(
      !is_float(op.dtype(0)) && sampler.filter != Sampler::Filter::Nearest,
      "Resize, Upsample, GridSample: ONNX does not say how interpolated integers are rounded"_contested);
  op.contest(sampler.filter == Sampler::Filter::Cubic &&
                 (op.rank(0) != 4 || sampler.outside == Sampler::Outside::Border),
             "GridSample: it is cubic, and has a border or is not of rank 4"_contested);
  const Shape image = spatial(op.in(0).shape());
  const int64_t channels = op.out().shape()[1];
  const int64_t points = extent(op.out().shape(), 2);
  op.spend(op.out().size(), 256);
  std::vector<ResizeTaps> axes(image.size());
  for (int64_t point = 0; point < op.out().shape()[0] * points; ++point) {
    for (int64_t axis = 0; axis < std::ssize(image); ++axis) {
      const double share = (op.in(1).real((point + 1) * std::ssize(image) - 1 - axis) + 1) / 2;
      const double position =
          share * (static_cast<double>(image[axis] - 1) + 2 * sampler.margin) - sampler.margin;
      axes[axis] =
          sampler.taps(round_to(op.dtype(1) == DType::F64 ? DType::F64 : DType::F32, position), image[axis]);
    }
    for (int64_t plane = point / points * channels; plane < (point / points + 1) * channels; ++plane)
      op.out().set(plane * points + point % points, sampled(op.in(0), plane, axes));
  }
}

void affine_grid_shape(OpCall& op) {
  Dims dims = op.list(1, 0);
  const int64_t rank = std::ssize(dims) - 2;
  op.require(rank == 2 || rank == 3, "the size must have 4 or 5 entries");
  op.contest(op.flag("align_corners") &&
                 std::any_of(dims.begin() + 2, dims.end(), [](const Dim& size) { return size == 1; }),
             "AffineGrid: the corners of an axis of one element are aligned"_contested);
  for (const Dim& size : dims) op.contest_below(size, 1, "AffineGrid: a size is 0"_contested);
  op.require_same_dims(op.dims(0), {dims[0], rank, rank + 1}, "the matrices and the size");
  dims.erase(dims.begin() + 1);
  dims.emplace_back(rank);
  op.set_dims(0, std::move(dims));
}

void affine_grid(OpCall& op) {
  const Shape& shape = op.out().shape();
  const int64_t rank = shape.back();
  const double margin = op.flag("align_corners") ? 0 : 0.5;
  for_each_index(shape, [&](const Index& index, int64_t offset) {
    const int64_t row = (index[0] * rank + index.back()) * (rank + 1);
    double total = op.in(0).real(row + rank);
    for (int64_t column = 0; column < rank; ++column) {
      const double span = std::max(static_cast<double>(shape[rank - column] - 1) + 2 * margin, 1.0);
      total +=
          op.in(0).real(row + column) * (2 * (static_cast<double>(index[rank - column]) + margin) / span - 1);
    }
    op.out().set(offset, total);
  });
}

void roi_align_shape(OpCall& op) {
  op.choice("mode", {"avg", "max"});
  op.may_fail();
  op.require_same_dims(op.dims(1), {op.dims(2, 1)[0], 4}, "the regions and their batch indices");
  op.set_dims(0, {op.dims(2)[0], op.dims(0, 4)[1], op.integer("output_height"), op.integer("output_width")});
}

/// The samples that one bin of a region takes along one axis.
std::vector<ResizeTaps> samples_in_bin(OpCall& op, int64_t region, int axis, int64_t bin) {
  const bool is_centred = op.opset() >= 16 && op.choice("coordinate_transformation_mode",
                                                        {"half_pixel", "output_half_pixel"}) == 0;
  const auto edge = [&](int corner) {
    return op.in(1).real(region * 4 + corner + 1 - axis) * op.real("spatial_scale") - (is_centred ? 0.5 : 0);
  };
  const double width = std::max(edge(2) - edge(0), is_centred ? -HUGE_VAL : 1) /
                       static_cast<double>(op.out().shape()[2 + axis]);
  const double count =
      op.integer("sampling_ratio") > 0 ? static_cast<double>(op.integer("sampling_ratio")) : std::ceil(width);
  op.require(std::isfinite(width), "a region is not finite");
  op.contest(width < 0 || op.integer("sampling_ratio") < 0,
             "RoiAlign: a region ends before it starts, or sampling_ratio is negative"_contested);
  if (count > 4096) throw Unsupported("more than 4096 samples along one bin");
  const int64_t size = op.in(0).shape()[2 + axis];
  std::vector<ResizeTaps> samples;
  for (int i = 0; i < count; ++i) {
    const double position = edge(0) + (static_cast<double>(bin) + (i + 0.5) / count) * width;
    const bool is_near = position >= -1 && position <= static_cast<double>(size);
    samples.push_back(
        is_near ? Sampler().taps(std::max(std::min(position, static_cast<double>(size - 1)), 0.0), size)
                : ResizeTaps());
  }
  return samples;
}

// As in ONNX's test data and in onnxruntime, 'max' is the largest weighted corner, and not the largest
// sample.
void roi_align(OpCall& op) {
  const Tensor& data = op.in(0);
  const bool averages = op.text("mode") == "avg";
  for_each_index(op.out().shape(), [&](const Index& index, int64_t offset) {
    const int64_t image = op.in(2).index(index[0]);
    op.require(image >= 0 && image < data.shape()[0], "the batch index {} is out of range", image);
    const int64_t start = (image * data.shape()[1] + index[1]) * extent(data.shape(), 2);
    const std::vector<ResizeTaps> rows = samples_in_bin(op, index[0], 0, index[2]);
    const std::vector<ResizeTaps> columns = samples_in_bin(op, index[0], 1, index[3]);
    const int64_t count = std::ssize(rows) * std::ssize(columns);
    op.spend(count, 256);
    double total = averages || count == 0 ? 0 : -HUGE_VAL;
    for (const ResizeTaps& row : rows) {
      for (const ResizeTaps& column : columns) {
        if (!averages && row.size() * column.size() < 4) total = larger(total, 0.0);
        for_each_tap({row, column}, spatial(data.shape()), [&](int64_t at, double weight) {
          const double term = weight * data.real(start + at);
          total = averages ? total + term / static_cast<double>(count) : larger(total, term);
        });
      }
    }
    op.out().set(offset, total);
  });
}

void deform_conv_shape(OpCall& op) {
  const Window window = convolution_window(op);
  const Dims& weights = op.dims(1);
  const int64_t groups = op.integer("group");
  const int64_t offset_groups = op.integer("offset_group");
  check(groups >= 1 && offset_groups >= 1, "the numbers of groups must be at least 1");
  op.may_fail();
  op.require_equal(op.dims(0)[1], weights[1] * groups, "the channels of the data and of the weights");
  op.require_equal(floor_div(weights[0], groups) * groups, weights[0], "whole groups and the channels");
  op.require_equal(floor_div(op.dims(0)[1], offset_groups) * offset_groups, op.dims(0)[1],
                   "whole offset groups and the channels");
  const Dim taps = product(weights, 2) * offset_groups;
  op.require_same_dims(op.dims(2), windowed_dims(op.dims(0)[0], taps * std::ssize(window), window),
                       "the offsets and the windows");
  if (op.has(3)) op.require_same_dims(op.dims(3), {weights[0]}, "the bias and the channels");
  if (op.has(4))
    op.require_same_dims(op.dims(4), windowed_dims(op.dims(0)[0], taps, window), "the mask and the windows");
  op.set_dims(0, windowed_dims(op.dims(0)[0], weights[0], window));
}

void deform_conv(OpCall& op) {
  const Window window = convolution_window(op);
  const Tensor& data = op.in(0);
  const Shape filter(op.in(1).shape().begin() + 1, op.in(1).shape().end());
  const int64_t taps = extent(filter, 1);
  const int64_t windows = extent(op.out().shape(), 2);
  const int64_t offset_groups = op.integer("offset_group");
  op.spend(op.out().size(), 256 * element_count(filter));
  std::vector<ResizeTaps> axes(window.size());
  for_each_index(op.out().shape(), [&](const Index& index, int64_t offset) {
    const int64_t first_channel = index[1] / (op.out().shape()[1] / op.integer("group")) * filter[0];
    double total = op.has(3) ? op.in(3).real(index[1]) : 0;
    for_each_index(filter, [&](const Index& tap, int64_t at) {
      const int64_t channel = first_channel + tap[0];
      const int64_t shift =
          (index[0] * offset_groups + channel / (data.shape()[1] / offset_groups)) * taps + at % taps;
      for (int64_t axis = 0; axis < std::ssize(window); ++axis) {
        const double moved = op.in(2).real((shift * std::ssize(window) + axis) * windows + offset % windows);
        axes[axis] =
            Sampler().taps(static_cast<double>(window[axis].position(index[2 + axis], tap[1 + axis])) + moved,
                           data.shape()[2 + axis]);
      }
      const double weight = op.in(1).real(index[1] * filter[0] * taps + at) *
                            (op.has(4) ? op.in(4).real(shift * windows + offset % windows) : 1);
      total += weight * sampled(data, index[0] * data.shape()[1] + channel, axes);
    });
    op.out().set(offset, total);
  });
}

}  // namespace

OpList sampling_ops() {
  return {
      changed_in(
          20,
          {"GridSample", "T:any, float -> T",
           "align_corners:int=0 mode:string=bilinear@19- mode:string=linear@20+ padding_mode:string=zeros",
           grid_sample_shape, grid_sample, kRounds | kStep | kNeedsElements, 16}),
      {"AffineGrid", "T:float, i64! -> T", "align_corners:int=0", affine_grid_shape, affine_grid, kRounds,
       20},
      changed_in(16,
                 {"RoiAlign", "T:float, T, i64 -> T",
                  "coordinate_transformation_mode:string=half_pixel@16+ mode:string=avg output_height:int=1 "
                  "output_width:int=1 sampling_ratio:int=0 spatial_scale:float=1",
                  roi_align_shape, roi_align, kRounds | kNeedsElements, 10}),
      {"DeformConv", "T:float, T, T, T?, T? -> T",
       "dilations:ints? group:int=1 kernel_shape:ints? offset_group:int=1 pads:ints? strides:ints?",
       deform_conv_shape, deform_conv, kRounds | kUnchecked | kNeedsElements, 19},
  };
}

}  // namespace passproof
