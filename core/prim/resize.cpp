// Resize and Upsample. Interpolation is separable, so it is done one axis at a time.

#include <algorithm>

#include "core/eval/parts.h"
#include "core/prim/families.h"
#include "core/prim/loops.h"
#include "core/prim/resize.h"

namespace passproof {
namespace {

enum class Mode : uint8_t { Nearest, Linear, Cubic };
enum class Coordinates : uint8_t {
  HalfPixel,
  Symmetric,
  PyTorch,
  AlignCorners,
  Asymmetric,
  Crop,
  TensorFlowNearest
};
enum class Rounding : uint8_t { HalfDown, HalfUp, Floor, Ceil };

/// Upsample, and Resize in opset 10, have fewer operands and one fixed way of placing samples.
bool is_early(const OpCall& op) { return op.node().op == "Upsample" || op.opset() < 11; }

struct Method {
  Mode mode;
  Coordinates coordinates = Coordinates::Asymmetric;
  Rounding rounding = Rounding::Floor;

  explicit Method(const OpCall& op)
      : mode(static_cast<Mode>(op.choice("mode", {"nearest", "linear", "cubic"}))) {
    op.leave_open(is_early(op) && mode == Mode::Cubic,
                  "Resize, Upsample: it is cubic before opset 11"_contested);
    if (is_early(op)) return;
    coordinates = static_cast<Coordinates>(
        op.choice("coordinate_transformation_mode",
                  {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric",
                   "tf_crop_and_resize", "tf_half_pixel_for_nn"}));
    if (mode != Mode::Nearest) return;
    rounding = static_cast<Rounding>(
        op.choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}));
  }
};

struct Axis {
  Dim size;
  /// The scale is `grown / shrunk`, exactly. It is meaningful only where the sizes are numbers.
  double grown = 1;
  double shrunk = 1;
  double crop_start = 0;
  double crop_end = 1;

  double scale() const { return grown / shrunk; }
};

/// An empty operand stands for an omitted one.
bool is_given(const OpCall& op, int slot) {
  if (!op.has(slot)) return false;
  op.leave_open(op.rank(slot) != 1, "Any: an operand that should be a list has another rank"_contested);
  op.leave_open(slot == 3 && !op.dims(slot)[0].is_constant(),
                "Resize: the number of sizes is symbolic, which onnxruntime takes for 0"_contested);
  return fixed(op.dims(slot)[0]) > 0;
}

void apply_scales(OpCall& op, const std::vector<int>& axes, const Tensor& scales, std::vector<Axis>& plan) {
  op.require(scales.size() == std::ssize(axes), "it needs {} scales, not {}", axes.size(), scales.size());
  for (size_t i = 0; i < axes.size(); ++i) {
    Axis& axis = plan[axes[i]];
    const double scale = axis.grown = scales.real(static_cast<int64_t>(i));
    op.require(scale > 0 && scale <= kLargestDim &&
                   (scale >= 1 || op.evaluation().jitter || !op.node().is(prim::Upsample)),
               "{} is not a valid scale", scale);
    if (scale == std::trunc(scale)) {
      axis.size = axis.size * static_cast<int64_t>(scale);
    } else if (axis.size.is_constant() && axis.size.constant() <= kLargestDim) {
      const double length = scale * static_cast<double>(axis.size.constant());
      axis.size = static_cast<int64_t>(round_to(DType::F32, length));
      op.contest_sizes(axis.size != static_cast<int64_t>(length),
                       "Resize: a length hangs on whether it is rounded to f32"_contested);
    } else {
      axis.size = Dim::unknown();
    }
  }
}

void apply_sizes(OpCall& op, const std::vector<int>& axes, std::vector<Axis>& plan) {
  const Dims sizes = op.list(3, 0);
  op.require(sizes.size() == axes.size(), "it needs {} sizes, not {}", axes.size(), sizes.size());
  const int policy = op.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  Axis common;
  for (size_t i = 0; i < axes.size(); ++i) {
    Axis& axis = plan[axes[i]];
    op.require_at_least(axis.size, 1, "a resized dimension");
    op.require_at_least(sizes[i], 0, "a size");
    op.contest(sizes[i] == 0, "Resize: a size is 0"_contested);
    if (policy != 0 || (sizes[i].is_constant() && axis.size.is_constant())) {
      axis.grown = static_cast<double>(fixed(sizes[i]));
      axis.shrunk = static_cast<double>(fixed(axis.size));
    }
    if (i == 0 || (policy == 1) == (axis.scale() < common.scale())) common = axis;
    if (policy == 0) axis.size = sizes[i];
  }
  for (size_t i = 0; policy != 0 && i < axes.size(); ++i) {
    Axis& axis = plan[axes[i]];
    const auto size = static_cast<double>(fixed(axis.size));
    const double length = std::round(std::min(common.grown * size / common.shrunk, 0x1p62));
    op.contest_sizes(length != std::round(round_to(DType::F32, round_to(DType::F32, common.scale()) * size)),
                     "Resize: a length hangs on whether it is rounded to f32"_contested);
    axis = {static_cast<int64_t>(length), common.grown, common.shrunk};
  }
}

std::vector<int> resized_axes(const OpCall& op) {
  return normalize_axes(op.ints("axes", axes_between(0, op.rank(0))), op.rank(0));
}

std::vector<Axis> plan_axes(OpCall& op) {
  std::vector<Axis> plan;
  for (const Dim& size : op.dims(0)) plan.push_back({size});
  const std::vector<int> axes = resized_axes(op);
  if (const auto* scales = op.given<std::vector<float>>("scales")) {
    apply_scales(op, axes, Tensor::of(DType::F32, {std::ssize(*scales)}, {scales->begin(), scales->end()}),
                 plan);
  } else if (is_early(op)) {
    apply_scales(op, axes, op.in(1), plan);
  } else {
    op.require(is_given(op, 2) != is_given(op, 3), "it needs either scales or sizes");
    op.contest(is_given(op, 2) && op.has("keep_aspect_ratio_policy") &&
                   op.text("keep_aspect_ratio_policy") != "stretch",
               "Resize: a policy for the aspect ratio comes with scales"_contested);
    is_given(op, 2) ? apply_scales(op, axes, op.in(2), plan) : apply_sizes(op, axes, plan);
  }
  return plan;
}

/// onnxruntime interpolates only images, whose batch and channels it leaves as they are.
void contest_form(OpCall& op, const Method& method, const std::vector<Axis>& plan) {
  const Contested& form =
      "Resize, Upsample: onnxruntime does not interpolate along these axes of a tensor of this rank"_contested;
  const auto keeps = [&](size_t axis) {
    return plan[axis].size == op.dims(0)[axis] && plan[axis].scale() == 1;
  };
  const int rank = op.rank(0);
  const bool is_image =
      rank == 2 || (rank == 4 && keeps(0) && (keeps(1) || (keeps(3) && method.mode == Mode::Linear)));
  const bool is_volume = rank == 3 || (rank == 5 && keeps(0) && keeps(1));
  op.contest(
      rank == 0 || (method.mode != Mode::Nearest && !is_image && !(is_volume && method.mode == Mode::Linear)),
      form);
  op.contest_if_empty(0, "Resize, Upsample: the data has no elements"_contested);
  if (is_early(op)) return;
  op.contest(op.opset() < 19 && op.text("coordinate_transformation_mode") == "half_pixel_symmetric",
             "Resize: before opset 19, it is half_pixel_symmetric"_contested);
  const bool smooths = op.flag("antialias");
  op.contest((smooths && method.mode == Mode::Nearest) ||
                 (op.flag("exclude_outside") && method.mode != Mode::Cubic && !smooths),
             "Resize: antialias or exclude_outside is set in a mode that it does not concern"_contested);
  op.contest(op.has(3) && !is_given(op, 3), "Resize: the sizes are given as an empty list"_contested);
}

void resize_shape(OpCall& op) {
  const Method method(op);
  op.set_rank(0, op.rank(0));
  if (method.coordinates == Coordinates::Crop) {
    op.leave_open(is_given(op, 2) || !op.has(1) || op.dtype(1) != DType::F32,
                  "Resize: it crops by scales, or by a region that is missing or not of f32"_contested);
    op.leave_open(op.rank(1) != 1, "Any: an operand that should be a list has another rank"_contested);
    op.require_same_dims(op.dims(1), {2 * std::ssize(resized_axes(op))},
                         "the region and twice the number of axes");
  }
  const std::vector<Axis> plan = plan_axes(op);
  Dims dims;
  for (const Axis& axis : plan) dims.push_back(axis.size);
  op.set_dims(0, dims);
  contest_form(op, method, plan);
  // Where the positions are settled, and they are few, a contested one is known without a run.
  if (!op.evaluation().running && method.mode == Mode::Nearest && op.type(0).static_shape() &&
      op.result(0).type.static_shape() && (method.coordinates != Coordinates::Crop || op.operand(1).value))
    resized_axes_of(op);
}

/// Where result position `i` lies in the source. `length` may be fractional, when it comes from a scale.
double source_position(Coordinates coordinates, const Axis& axis, double i, double source) {
  // One division of whole numbers is exact wherever the position lies on a step.
  const double centre = (i + 0.5) * axis.shrunk / axis.grown;
  const auto length = static_cast<double>(axis.size.constant());
  switch (coordinates) {
    case Coordinates::HalfPixel:
      return centre - 0.5;
    case Coordinates::Symmetric:
      return (source - 1) / 2 + (i + 0.5 - length / 2) * axis.shrunk / axis.grown;
    case Coordinates::PyTorch:
      return length == 1 ? 0 : centre - 0.5;
    case Coordinates::AlignCorners:
      return length == 1 ? 0 : i * (source - 1) / (length - 1);
    case Coordinates::Asymmetric:
      return i * axis.shrunk / axis.grown;
    case Coordinates::TensorFlowNearest:
      return centre;
    default:
      return (source - 1) *
             (axis.crop_start + (axis.crop_end - axis.crop_start) * (length == 1 ? 0.5 : i / (length - 1)));
  }
}

/// The same, as a runtime works it out: with the scale and each step rounded to f32.
double rounded_position(Coordinates coordinates, const Axis& axis, float i, float source) {
  const auto scale = static_cast<float>(axis.scale());
  const auto length = static_cast<float>(axis.size.constant());
  const float half_pixel = (i + 0.5F) / scale - 0.5F;
  const auto [start, end] = std::pair(static_cast<float>(axis.crop_start), static_cast<float>(axis.crop_end));
  switch (coordinates) {
    case Coordinates::HalfPixel:
      return half_pixel;
    case Coordinates::Symmetric:
      return static_cast<float>(source / 2 * (1 - length / (scale * source)) + (i + 0.5) / scale - 0.5);
    case Coordinates::PyTorch:
      return length == 1 ? 0 : half_pixel;
    case Coordinates::AlignCorners:
      return length == 1 ? 0 : i * (source - 1) / (length - 1);
    case Coordinates::Asymmetric:
      return i / scale;
    case Coordinates::TensorFlowNearest:
      return (i + 0.5F) / scale;
    default:
      return length == 1 ? 0.5F * (start + end) * (source - 1)
                         : start * (source - 1) + i * (end - start) * (source - 1) / (length - 1);
  }
}

double nearest(double position, Rounding rounding) {
  switch (rounding) {
    case Rounding::HalfDown:
      return std::ceil(position - 0.5);
    case Rounding::HalfUp:
      return std::floor(position + 0.5);
    case Rounding::Floor:
      return std::floor(position);
    default:
      return std::ceil(position);
  }
}

double filter_weight(Mode mode, double distance, double a) {
  return mode == Mode::Linear ? std::max(1 - distance, 0.0) : cubic_weight(distance, a);
}

ResizeTaps taps_for(const OpCall& op, const Method& method, const Axis& axis, int64_t i, int64_t source) {
  const auto last = static_cast<double>(source - 1);
  const double position = source_position(method.coordinates, axis, static_cast<double>(i), last + 1);
  const double rounded =
      rounded_position(method.coordinates, axis, static_cast<float>(i), static_cast<float>(source));
  const auto is_outside = [&](double at) {
    return method.coordinates == Coordinates::Crop && !(at >= 0 && at <= last);
  };
  const auto clamped = [&](double at) { return static_cast<int64_t>(std::clamp(at, 0.0, last)); };
  const auto nearest_to = [&](double at) { return clamped(nearest(at, method.rounding)); };
  op.contest(is_outside(position) != is_outside(rounded) ||
                 (method.mode == Mode::Nearest && nearest_to(position) != nearest_to(rounded)),
             "Resize, Upsample: which element is read hangs on how a position is rounded"_contested);
  if (is_outside(position)) return {};
  if (method.mode == Mode::Nearest) return {{nearest_to(position), 1}};

  const double squeeze = !is_early(op) && op.flag("antialias") ? std::min(axis.scale(), 1.0) : 1;
  const double reach = (method.mode == Mode::Linear ? 1 : 2) / squeeze;
  const double coefficient = method.mode == Mode::Cubic ? op.real("cubic_coeff_a") : 0;
  const bool exclude_outside = !is_early(op) && op.flag("exclude_outside");
  ResizeTaps taps;
  double total = 0;
  for (auto tap = static_cast<int64_t>(std::ceil(position - reach));
       static_cast<double>(tap) <= position + reach; ++tap) {
    const auto at = static_cast<double>(tap);
    const double weight = filter_weight(method.mode, std::abs(at - position) * squeeze, coefficient);
    if (weight == 0 || (exclude_outside && (at < 0 || at > last))) continue;
    taps.emplace_back(clamped(at), weight);
    total += weight;
  }
  for (auto& tap : taps) tap.second /= total;
  return taps;
}

Tensor resize_axis(const Tensor& data, int axis, const std::vector<ResizeTaps>& taps, DType dtype) {
  Shape shape = data.shape();
  shape[axis] = std::ssize(taps);
  Tensor result(dtype, shape);
  const Rows from(data.shape(), axis);
  const Rows to(shape, axis);
  for (int64_t row = 0; row < to.count(); ++row) {
    for (int64_t i = 0; i < to.length; ++i) {
      if (taps[i].size() == 1 && dtype == data.dtype()) {
        result.copy(to.offset(row, i), data, from.offset(row, taps[i][0].first));
        continue;
      }
      double total = 0;
      for (const auto& [position, weight] : taps[i]) total += weight * data.real(from.offset(row, position));
      result.set(to.offset(row, i), total);
    }
  }
  return result;
}

int64_t repeats_of(const Method& method, const Axis& axis, const Dim& source) {
  const auto whole = static_cast<int64_t>(axis.scale());
  if (axis.scale() != static_cast<double>(whole) || axis.size != source * whole ||
      method.coordinates >= Coordinates::Crop)
    return 0;
  const bool floors = method.mode == Mode::Nearest && method.coordinates == Coordinates::Asymmetric &&
                      method.rounding == Rounding::Floor;
  return whole == 1 || floors ? whole : 0;
}

void resize(OpCall& op) {
  Tensor& out = op.out();
  if (out.size() == 0) return;
  const bool copies = Method(op).mode == Mode::Nearest;
  std::vector<ResizedAxis> axes = resized_axes_of(op);
  Tensor data = op.in(0);
  for (int axis = 0; axis < data.rank(); ++axis) {
    auto& [repeats, taps] = axes[axis];
    for (int64_t i = 0; repeats > 0 && i < out.shape()[axis]; ++i) taps.push_back({{i / repeats, 1}});
    if (repeats != 1) data = resize_axis(data, axis, taps, copies ? data.dtype() : DType::F64);
  }
  for_each_index(out.shape(), [&](const Index& index, int64_t offset) {
    for (size_t axis = 0; axis < axes.size(); ++axis) {
      if (axes[axis].taps[index[axis]].empty()) return out.set(offset, op.real("extrapolation_value"));
    }
    copies ? out.copy(offset, data, offset) : out.set(offset, data.real(offset));
  });
}

// A runtime works out positions in f32, so its weights are off by a rounding error of the source's length.
std::vector<double> slack_of_resize(OpCall& op) {
  const Tensor& data = op.in(0);
  double largest = 0;
  for (int64_t at = 0; at < data.size() && Method(op).mode != Mode::Nearest; ++at)
    largest = std::max(largest, std::abs(data.real(at)));
  double lengths = 0;
  for (int axis = 0; axis < data.rank(); ++axis)
    lengths += data.shape()[axis] != op.out().shape()[axis] ? static_cast<double>(data.shape()[axis] + 4) : 0;
  std::vector<double> slack(op.out().size(), 2 * unit_roundoff(DType::F32) * lengths * largest);
  return slack;
}

}  // namespace

double cubic_weight(double distance, double a) {
  if (distance <= 1) return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
  return distance < 2 ? ((distance - 5) * distance + 8) * distance * a - 4 * a : 0;
}

std::vector<ResizedAxis> resized_axes_of(OpCall& op) {
  const Method method(op);
  op.leave_open(
      method.mode != Mode::Nearest && !is_float(op.dtype(0)),
      "Resize, Upsample, GridSample: ONNX does not say how interpolated integers are rounded"_contested);
  std::vector<Axis> plan = plan_axes(op);
  const std::vector<int> named = resized_axes(op);
  std::vector<ResizedAxis> axes(plan.size(), {1});
  for (int64_t i = 0; i < std::ssize(named); ++i) {
    Axis& axis = plan[named[i]];
    const Dim& source = op.dims(0)[named[i]];
    // A run that measures noise shakes the scales, after the result's size has been settled.
    if (const std::optional<Dims>& settled = op.result(0).type.dims) axis.size = (*settled)[named[i]];
    if (method.coordinates == Coordinates::Crop)
      std::tie(axis.crop_start, axis.crop_end) =
          std::pair(op.in(1).real(i), op.in(1).real(std::ssize(named) + i));
    op.leave_open(is_early(op) && method.mode == Mode::Nearest && axis.scale() < 1 && !op.evaluation().jitter,
                  "Resize: before opset 11, it shrinks to the nearest element"_contested);
    auto& [repeats, taps] = axes[named[i]] = {repeats_of(method, axis, source)};
    if (repeats == 0) op.spend(fixed(axis.size), 256);
    for (int64_t at = 0; repeats == 0 && at < fixed(axis.size); ++at)
      taps.push_back(taps_for(op, method, axis, at, fixed(source)));
    for (int64_t at = 0; axis.size == source && source != 1 && at < std::ssize(taps); ++at) {
      op.contest(
          taps[at] != ResizeTaps{{at, 1}},
          "Resize, Upsample: an axis keeps its size although its samples move, and onnxruntime may copy it"_contested);
    }
  }
  return axes;
}

OpList resize_ops() {
  return {
      // In opset 10, the second operand holds the scales.
      with_slack(
          changed_in(11, {"Resize", "T:any, float?!, f32?!@11+, i64?!@11+ -> T",
                          "mode:string=nearest coordinate_transformation_mode:string=half_pixel@11+ "
                          "cubic_coeff_a:float=-0.75@11+ "
                          "exclude_outside:int=0@11+ extrapolation_value:float=0@11+ "
                          "nearest_mode:string=round_prefer_floor@11+ "
                          "antialias:int=0@18+ axes:ints?@18+ keep_aspect_ratio_policy:string=stretch@18+",
                          resize_shape, resize, kRounds, 10}),
          slack_of_resize),
      with_slack({"Upsample", "T:any, f32?!@9+ -> T", "mode:string=nearest scales:floats@8-", resize_shape,
                  resize, kRounds},
                 slack_of_resize),
  };
}

}  // namespace passproof
