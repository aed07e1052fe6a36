// PyTorch's convolutions, pools and resampling.
#include <algorithm>
#include <array>
#include <cmath>

#include "dialects/aten/ops/call.h"

namespace passproof::aten {
namespace {

Ints both_sides(Ints padding) {
  padding.reserve(2 * padding.size());
  std::copy_n(padding.begin(), padding.size(), std::back_inserter(padding));
  return padding;
}

/// Applies `layer` to an image with `rank` positions, which may lack the dimension of the batch.
Results batched(Call& call, ValueId image, int rank, const std::function<Results(ValueId)>& layer) {
  OpCall::require(call.rank(image) == rank + 1 || call.rank(image) == rank + 2,
                  "the image must have {} or {} dimensions", rank + 1, rank + 2);
  if (call.rank(image) == rank + 2) return layer(image);
  Results results = layer(call->unsqueeze(image, {0}));
  for (ValueId& result : results) result = call.squeeze(result, {0});
  return results;
}

Ints padding_of_convolution(Call& call, ValueId weight, int rank) {
  if (call.op().node().op.ends_with(".padding")) {
    check(call.text("padding") == "same" || call.text("padding") == "valid",
          "'padding' must be same or valid");
    OpCall::require(call.text("padding") == "valid" || call.ints("stride", rank) == Ints(rank, 1),
                    "'same' allows no strides");
    Ints pads(2 * static_cast<size_t>(rank));
    for (int axis = 0; axis < rank && call.text("padding") == "same"; ++axis) {
      const int64_t reach = fixed(Dim(call.ints("dilation", rank)[axis]) * (call.dims(weight)[axis + 2] - 1));
      pads[axis] = reach / 2;
      pads[axis + rank] = reach - reach / 2;
    }
    return pads;
  }
  return both_sides(call.ints("padding", rank));
}

Meaning convolution(bool always_transposed) {
  return [always_transposed](Call& call) {
    const ValueId weight = call.tensor("weight");
    const int rank = call.rank(weight) - 2;
    const std::string_view name = packet_of(call.op().node().op);
    OpCall::require(rank >= 1 && rank <= 3 && (name == "convolution" || name[name.size() - 2] - '0' == rank),
                    "'weight' has the wrong number of dimensions");
    call.op().contest(name == "convolution" && call.rank(call.tensor("input")) != rank + 2,
                      "aten.convolution: the input has no batch"_contested);
    if (call.has("output_padding"))
      OpCall::require(std::ranges::min(call.ints("output_padding", rank)) >= 0,
                      "'output_padding' is negative");
    if (!is_float(call.dtype(weight))) throw Unsupported("a convolution of integers");
    const bool is_transposed = always_transposed || (call.has("transposed") && call.flag("transposed"));
    Attributes attributes{{"strides", call.ints("stride", rank)},
                          {"dilations", call.ints("dilation", rank)},
                          {"pads", padding_of_convolution(call, weight, rank)},
                          {"group", call.integer("groups")}};
    if (is_transposed) attributes.emplace("output_padding", call.ints("output_padding", rank));
    for (int axis = 0; is_transposed && axis < rank; ++axis) {
      OpCall::require(call.ints("output_padding", rank)[axis] <
                          std::max(call.ints("stride", rank)[axis], call.ints("dilation", rank)[axis]),
                      "'output_padding' must be less than the stride or the dilation");
    }
    return batched(call, call.tensor("input"), rank, [&](ValueId image) {
      std::vector operands{image, weight};
      if (call.has("bias")) operands.push_back(call.tensor("bias"));
      call.op().leave_open(call.dtype(operands.back()) != call.dtype(weight),
                           "aten, convolutions: the bias has another type than the weight"_contested);
      const ValueId result = call(is_transposed ? "ConvTranspose" : "Conv", operands, attributes);
      for (const Dim& size : is_transposed ? call.dims(result) : Dims{})
        call.op().contest_below(size, 1, "aten, convolutions: the result has no elements"_contested);
      return result;
    });
  };
}

Attributes window_of(Call& call, int rank) {
  const Ints kernel = call.ints("kernel_size", rank);
  for (int axis = 0; axis < rank; ++axis)
    OpCall::require(call.ints("padding", rank)[axis] <= kernel[axis] / 2 || call.has("dilation"),
                    "'padding' is more than half of the window");
  for (int axis = 0; axis < rank; ++axis)
    call.op().contest(call.ints("padding", rank)[axis] > kernel[axis] / 2,
                      "aten, pools: the padding is more than half of a kernel that may be dilated"_contested);
  return {{"kernel_shape", kernel},
          {"strides", call.ints("stride").empty() ? kernel : call.ints("stride", rank)},
          {"pads", both_sides(call.ints("padding", rank))},
          {"ceil_mode", call.flag("ceil_mode") ? 1 : 0}};
}

/// Without `fixed_rank`, the window says how many positions there are.
Meaning max_pool(int fixed_rank) {
  return [fixed_rank](Call& call) {
    const int rank = fixed_rank > 0 ? fixed_rank : static_cast<int>(call.ints("kernel_size").size());
    Attributes attributes = window_of(call, rank);
    attributes.emplace("dilations", call.ints("dilation", rank));
    const DType type = call.dtype(call.self());
    call.op().leave_open(!is_float(type), "aten, pools: the tensor is not of floats"_contested);
    return batched(call, call.self(), rank, [&](ValueId image) -> Results {
      const ValueId greatest = call("MaxPool", {image}, attributes);
      if (call.op().result_count() == 1) return greatest;
      const std::vector<ValueId> pooled = call->several("MaxPool", {image}, 2, attributes);
      // ONNX counts positions through the whole batch, and PyTorch through one channel.
      const ValueId area = call->reduce("ReduceProd", call->shape(image, 2, rank + 2), {0}, false);
      return {greatest, call("Mod", {pooled[1], area})};
    });
  };
}

Meaning average_pool(int rank) {
  return [rank](Call& call) {
    call.op().leave_open(!is_float(call.dtype(call.self())),
                         "aten, pools: the tensor is not of floats"_contested);
    if (rank == 3) {
      const Contested& point =
          "aten.avg_pool3d: the floats are short, or the image without its padding is smaller than the window"_contested;
      call.op().contest(byte_width(call.dtype(call.self())) < 4, point);
      for (int axis = 0; axis < rank && call.rank(call.self()) > rank; ++axis)
        call.op().contest_below(call.dims(call.self()).end()[axis - rank],
                                call.ints("kernel_size", rank)[axis], point);
    }
    const bool has_divisor = call.has("divisor_override");
    Attributes attributes = window_of(call, rank);
    attributes.emplace("count_include_pad", call.flag("count_include_pad") || has_divisor ? 1 : 0);
    OpCall::require(!has_divisor || call.integer("divisor_override") != 0, "'divisor_override' is 0");
    if (has_divisor && call.flag("ceil_mode"))
      throw Unsupported("'divisor_override' together with 'ceil_mode'");
    return batched(call, call.self(), rank, [&](ValueId image) {
      const ValueId mean = call("AveragePool", {image}, attributes);
      if (!has_divisor) return mean;
      double area = 1;
      for (const int64_t size : call.ints("kernel_size", rank)) area *= static_cast<double>(size);
      return call("Div", {call("Mul", {mean, call.number(area, mean)}),
                          call.number(static_cast<double>(call.integer("divisor_override")), mean)});
    });
  };
}

constexpr int64_t kMostAdaptiveWindows = 256;

ValueId averaged_to(Call& call, ValueId x, int64_t axis, int64_t count) {
  if (call.dims(x)[axis] == count) return x;
  if (count == 0) return call->slice(x, axis, 0, 0);
  const int64_t size = fixed(call.dims(x)[axis]);
  OpCall::require(count > 0, "'output_size' is negative");
  if (size % count == 0) {
    const ValueId blocks = call.reshape(x, {call->shape(x, 0, axis), call.list({count, size / count}),
                                            call->shape(x, axis + 1, call.rank(x))});
    return call->reduce("ReduceMean", blocks, {axis + 1}, false);
  }
  if (count > kMostAdaptiveWindows)
    throw Unsupported("more than {} windows of different sizes", kMostAdaptiveWindows);
  std::vector<ValueId> means;
  means.reserve(count);
  for (int64_t at = 0; at < count; ++at)
    means.push_back(
        call->reduce("ReduceMean",
                     call->slice(x, axis, at * size / count, ((at + 1) * size + count - 1) / count), {axis}));
  return call.concat(means, axis);
}

Meaning adaptive_average(int rank) {
  return [rank](Call& call) {
    ValueId x = call.self();
    const int64_t first = call.rank(x) - rank;
    call.op().leave_open(
        first != 1 && first != 2,
        "aten, adaptive pools: the image has another rank, which only an output size of 1 allows"_contested);
    const Ints sizes = call.ints("output_size");
    OpCall::require(std::ssize(sizes) == rank, "'output_size' must have {} elements", rank);
    call.op().leave_open(!is_float(call.dtype(x)), "aten, pools: the tensor is not of floats"_contested);
    if (sizes == Ints(rank, 1)) return call->reduce("ReduceMean", x, axes_between(first, call.rank(x)));
    for (int axis = 0; axis < rank; ++axis) x = averaged_to(call, x, first + axis, sizes[axis]);
    return x;
  };
}

/// PyTorch finds the source of a position in f32, and so does this.
Meaning upsampling(int rank, bool is_linear) {
  return [=](Call& call) {
    ValueId x = call.tensor("input");
    OpCall::require(call.rank(x) == rank + 2, "the image must have {} dimensions", rank + 2);
    check(call.has("output_size") != call.has("scale_factors"),
          "it needs either 'output_size' or 'scale_factors'");
    call.op().leave_open(!is_float(call.dtype(x)) && (is_linear || call.dtype(x) != DType::U8),
                         "aten, upsampling: the tensor is not of floats"_contested);
    OpCall::require(!call.has("output_size") || std::ssize(call.ints("output_size")) == rank,
                    "'output_size' must have {} elements", rank);
    for (int own = 0; own < rank; ++own) {
      const int64_t axis = own + 2;
      const int64_t size = fixed(call.dims(x)[axis]);
      const double factor = call.has("scale_factors") ? call.reals("scale_factors", rank)[own] : 0;
      const double wanted = call.has("output_size") ? static_cast<double>(call.ints("output_size", rank)[own])
                                                    : std::floor(static_cast<double>(size) * factor);
      OpCall::require(wanted >= 1 && wanted <= INT32_MAX && size >= 1, "the sizes must be positive");
      const auto count = static_cast<int64_t>(wanted);
      if (count == size && factor != 0 && factor != 1)
        throw Unsupported("a factor that leaves the size as it is");
      const bool aligns = is_linear && call.flag("align_corners");
      const DType precision = is_linear && call.dtype(x) == DType::F64 ? DType::F64 : DType::F32;
      const auto rounded = [&](double value) { return round_to(precision, value); };
      const double step = rounded(aligns ? (count > 1 ? static_cast<double>(size - 1) / (wanted - 1) : 0)
                                  : factor > 0 ? 1 / factor
                                               : static_cast<double>(size) / wanted);
      Tensor lower(DType::I64, {count});
      Tensor upper(DType::I64, {count});
      Tensor share(call.dtype(x), {count});
      for (int64_t at = 0; at < count; ++at) {
        const auto place = static_cast<double>(at);
        const double wide_step = factor > 0 ? 1 / factor : static_cast<double>(size) / wanted;
        call.op().contest(
            !is_linear && call.dtype(x) == DType::F64 &&
                (std::floor(place * wide_step) != std::floor(rounded(place * step)) ||
                 std::floor(rounded(place * wide_step)) != std::floor(rounded(place * step))),
            "aten, upsampling: which element of f64 is nearest hangs on how a position is rounded"_contested);
        const double source = is_linear && !aligns
                                  ? std::max(rounded(rounded(step * (place + 0.5)) - 0.5), 0.0)
                                  : rounded(step * place);
        const int64_t whole = !is_linear && count == 2 * size && factor != 2 && factor != 0
                                  ? kNone
                                  : std::min(static_cast<int64_t>(source), size - 1);
        if (whole == kNone) throw Unsupported("a factor that nearly doubles the size");
        lower.set(at, whole);
        upper.set(at, std::min(whole + 1, size - 1));
        if (is_linear) share.set(at, std::min(source - static_cast<double>(whole), 1.0));
      }
      const ValueId near = call("Gather", {x, call->constant(lower)}, {{"axis", axis}});
      const ValueId far = is_linear ? call("Gather", {x, call->constant(upper)}, {{"axis", axis}}) : kNone;
      x = !is_linear ? near
                     : call("Add", {near, call("Mul", {call("Sub", {far, near}),
                                                       call->unsqueeze(call->constant(share),
                                                                       axes_between(1, rank - own))})});
    }
    return x;
  };
}

/// With antialiasing PyTorch follows Pillow, whose cubic is another and whose filters stop at the edge.
Meaning filtering(std::string mode, bool antialiases) {
  return [mode = std::move(mode), antialiases](Call& call) {
    const ValueId x = call.tensor("input");
    OpCall::require(call.rank(x) == 4, "the image must have 4 dimensions");
    check(call.has("output_size") != call.has("scale_factors"),
          "it needs either 'output_size' or 'scale_factors'");
    call.op().leave_open(call.dtype(x) != DType::F32 || (antialiases && call.flag("align_corners")),
                         "aten, filtered upsampling: it is not of f32, or aligns the corners while it "
                         "antialiases"_contested);
    ValueId scales = kNone;
    ValueId sizes = kNone;
    if (call.has("output_size")) {
      const Dims wanted = call.elements(call.sizes("output_size"));
      OpCall::require(wanted.size() == 2, "'output_size' must have 2 elements");
      for (const Dim& size : wanted) call.op().require_at_least(size, 1, "a size");
      sizes = call.concat({call->shape(x, 0, 2), call.sizes("output_size")}, 0);
    } else {
      const std::vector<double> factors = call.reals("scale_factors", 2);
      for (const int own : {0, 1}) {
        if (factors[own] >= 1 && factors[own] <= INT16_MAX && factors[own] == std::floor(factors[own]))
          continue;
        const auto size = static_cast<double>(fixed(call.dims(x)[own + 2]));
        OpCall::require(size * factors[own] >= 1, "the sizes must be positive");
        if (std::floor(size * factors[own]) == size || round_to(DType::F32, factors[own]) != factors[own])
          throw Unsupported("a factor that leaves the size as it is, or that f32 does not hold");
      }
      scales = call->constant(Tensor::of(DType::F32, {4}, {1, 1, factors[0], factors[1]}));
    }
    Attributes method{{"mode", mode},
                      {"coordinate_transformation_mode",
                       std::string(call.flag("align_corners") ? "align_corners" : "half_pixel")}};
    if (antialiases) method.insert({{"antialias", 1}, {"exclude_outside", 1}});
    if (antialiases && mode == "cubic") method["cubic_coeff_a"] = -0.5F;
    return call("Resize", {x, kNone, scales, sizes}, method);
  };
}

Results grid_sample(Call& call) {
  const Contested& point =
      "aten.grid_sampler: it is cubic or of an unknown mode, or its tensors are not of f32 or f64"_contested;
  const DType type = call.dtype(call.tensor("input"));
  call.op().leave_open(type != DType::F32 && type != DType::F64, point);
  call.as("grid", type);
  const int rank = call.rank(call.tensor("input"));
  OpCall::require(rank == 4 || (rank == 5 && call.op().node().is(Op("aten::grid_sampler"))),
                  "the input cannot have {} dimensions", rank);
  const auto named = [&](std::string_view name, std::array<const char*, 3> words) {
    call.op().leave_open(call.integer(name) < 0 || call.integer(name) > 2, point);
    return std::string(words[call.integer(name)]);
  };
  // The two specifications pad the points of a cubic differently.
  call.op().leave_open(call.integer("interpolation_mode") == 2, point);
  return call("GridSample", {call.tensor("input"), call.tensor("grid")},
              {{"mode", named("interpolation_mode", {"linear", "nearest", "cubic"})},
               {"padding_mode", named("padding_mode", {"zeros", "border", "reflection"})},
               {"align_corners", call.flag("align_corners") ? 1 : 0}});
}

}  // namespace

Operators window_operators() {
  const std::string grid = "input grid interpolation_mode:int padding_mode:int align_corners:bool";
  const std::string resized = "input output_size:sizes? align_corners:bool scale_factors:tensor?";
  Operators all{
      {"convolution",
       "input weight bias? stride:ints padding:ints dilation:ints transposed:bool output_padding:ints "
       "groups:int",
       convolution(false)},
      // Its second result serves the backward pass alone, and is not modelled.
      {"prims::_low_memory_max_pool_with_offsets",
       "self kernel_size:ints stride:ints padding:ints dilation:ints ceil_mode:bool", max_pool(0)},
      {"upsample_bicubic2d.vec", resized, filtering("cubic", false)},
      {"_upsample_bicubic2d_aa.vec", resized, filtering("cubic", true)},
      {"_upsample_bilinear2d_aa.vec", resized, filtering("linear", true)},
      {"grid_sampler", grid, grid_sample},
      {"grid_sampler_2d", grid, grid_sample},
  };
  for (const int rank : {1, 2, 3}) {
    const auto named = [rank](std::string_view head, std::string_view tail = "") {
      return fmt::format("{}{}d{}", head, rank, tail);
    };
    const std::string filter = "input weight bias? stride:ints=1 ";
    const std::string window = "self kernel_size:ints stride:ints= padding:ints=0 ";
    const std::string largest = window + "dilation:ints=1 ceil_mode:bool=0";
    all.insert(
        all.end(),
        {
            {named("conv"), filter + "padding:ints=0 dilation:ints=1 groups:int=1", convolution(false)},
            {named("conv", ".padding"), filter + "padding:string=valid dilation:ints=1 groups:int=1",
             convolution(false)},
            {named("conv_transpose", rank == 1 ? "" : ".input"),
             filter + "padding:ints=0 output_padding:ints=0 groups:int=1 dilation:ints=1", convolution(true)},
            {named("max_pool"), largest, max_pool(rank)},
            {named("max_pool", "_with_indices"), largest, max_pool(rank), Storage::Own, 2},
            {named("avg_pool"),
             window + "ceil_mode:bool=0 count_include_pad:bool=1" +
                 (rank == 1 ? "" : " divisor_override:int?"),
             average_pool(rank)},
            {named("adaptive_avg_pool"), "self output_size:sizes", adaptive_average(rank)},
            {named("upsample_nearest", ".vec"), "input output_size:sizes? scale_factors:tensor?",
             upsampling(rank, false)},
            {named(rank == 1   ? "upsample_linear"
                   : rank == 2 ? "upsample_bilinear"
                               : "upsample_trilinear",
                   ".vec"),
             resized, upsampling(rank, true)},
        });
    if (rank > 1)
      all.push_back({named("_adaptive_avg_pool"), "self output_size:sizes", adaptive_average(rank)});
  }
  return all;
}

}  // namespace passproof::aten
