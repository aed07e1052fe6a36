// The backward operators of common layers. Autograd gives them what the forward call has made, so their
// kernels check little, and they are defined only for that.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "dialects/aten/ops/call.h"

namespace passproof::aten {
namespace {

const Contested& kUnlikeForward =
    "aten, backward operators: the arguments are unlike those that a forward call leaves"_contested;

void expect(Call& call, bool holds) { call.op().leave_open(!holds, kUnlikeForward); }

/// A tensor with these sizes, of the gradient's type.
ValueId alike(Call& call, std::string_view name, const Dims& dims) {
  const ValueId tensor = call.tensor(name);
  expect(call, !call.is_number(name) && is_float(call.dtype(tensor)) &&
                   call.dtype(tensor) == call.dtype(call.operand(0)) &&
                   call.dims(tensor).size() == dims.size());
  call->outgrow_its_type();
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    expect(call, !never_equal(call.dims(tensor)[axis], dims[axis]));
    call.op().contest_unequal(call.dims(tensor)[axis], dims[axis], kUnlikeForward);
  }
  return tensor;
}

using Slope = ValueId (*)(Call&, ValueId gradient, ValueId saved);

Operator backward(std::string name, const std::string& saved, const std::string& more, Slope slope) {
  const Meaning meaning = [saved, slope](Call& call) {
    return slope(call, call.operand(0), alike(call, saved, call.dims(call.operand(0))));
  };
  return {std::move(name), "grad_output " + saved + more, meaning, Storage::Pointwise, 1, kElementwise};
}

ValueId complement(Call& call, ValueId x) { return call("Sub", {call.number(1, x), x}); }
ValueId times(Call& call, double factor, ValueId x) { return call("Mul", {call.number(factor, x), x}); }
ValueId one_plus(Call& call, ValueId x) { return call("Add", {call.number(1, x), x}); }
ValueId zero_where(Call& call, ValueId condition, ValueId x) {
  return call("Where", {condition, call.number(0, x), x});
}

ValueId bound(Call& call, std::string_view name, ValueId x) {
  // Kernels differ in whether they round it.
  expect(call, round_to(call.dtype(x), call.real(name)) == call.real(name) ||
                   (byte_width(call.dtype(x)) > 2 && !std::isnan(call.real(name))));
  return call.as(name, call.dtype(x));
}

ValueId of_gelu(Call& call, ValueId gradient, ValueId x) {
  const ValueId square = call("Mul", {x, x});
  ValueId share = kNone;
  ValueId density = kNone;
  if (call.text("approximate") == "tanh") {
    constexpr double kScale = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
    constexpr double kCubic = 0.044715;
    const ValueId tanh =
        call("Tanh", {times(call, kScale, call("Mul", {x, one_plus(call, times(call, kCubic, square))}))});
    share = one_plus(call, tanh);
    density = times(call, kScale / 2,
                    call("Mul", {complement(call, call("Mul", {tanh, tanh})),
                                 one_plus(call, times(call, 3 * kCubic, square))}));
  } else {
    expect(call, call.text("approximate") == "none");
    share = one_plus(call, call("Erf", {times(call, 1 / std::numbers::sqrt2, x)}));
    density =
        times(call, std::numbers::inv_sqrtpi / std::numbers::sqrt2, call("Exp", {times(call, -0.5, square)}));
  }
  return call("Mul", {gradient, call("Add", {times(call, 0.5, share), call("Mul", {x, density})})});
}

Meaning of_softmax(bool is_logarithm) {
  return [is_logarithm](Call& call) {
    const ValueId gradient = call.operand(0);
    const ValueId y = alike(call, "output", call.dims(gradient));
    expect(call, call.rank(y) > 0 && call.dtype_or(DType::Unknown, "input_dtype") == call.dtype(y));
    const Ints axis{call.axis("dim", y)};
    if (is_logarithm)
      return call("Sub",
                  {gradient, call("Mul", {call("Exp", {y}), call->reduce("ReduceSum", gradient, axis)})});
    return call("Mul",
                {y, call("Sub", {gradient, call->reduce("ReduceSum", call("Mul", {gradient, y}), axis)})});
  };
}

Results of_dropout(Call& call) {
  const ValueId mask = call.tensor("mask");
  expect(call, call.dtype(mask) == DType::Bool && std::isfinite(call.real("scale")));
  const ValueId gradient = alike(call, "grad_output", call.dims(mask));
  return call("Mul", {call("Mul", {gradient, call.cast(mask, call.dtype(gradient))}),
                      call.unrounded("scale", call.dtype(gradient))});
}

/// Those of the three gradients that `output_mask` asks for. The others are not built.
Results wanted(Call& call, const std::array<std::function<ValueId()>, 3>& gradients) {
  const Ints mask = call.ints("output_mask");
  expect(call, mask.size() == 3 && std::ranges::count(mask, 0) < 3);
  Results results;
  for (size_t i = 0; i < 3; ++i) {
    if (mask[i] != 0) results.push_back(gradients[i]());
  }
  return results;
}

Results of_layer_norm(Call& call) {
  const ValueId gradient = call.operand(0);
  const Dims dims = call.dims(gradient);
  const Dims inner = call.elements(call.sizes("normalized_shape"));
  const int64_t outer = std::ssize(dims) - std::ssize(inner);
  expect(call, !inner.empty() && outer >= 0 && std::ranges::equal(inner, std::span(dims).subspan(outer)));
  Dims kept = dims;
  std::fill(kept.begin() + outer, kept.end(), 1);
  const ValueId inverse = alike(call, "rstd", kept);
  const ValueId standard =
      call("Mul", {call("Sub", {alike(call, "input", dims), alike(call, "mean", kept)}), inverse});
  const ValueId weight = call.has("weight") ? alike(call, "weight", inner) : kNone;
  if (call.has("bias")) alike(call, "bias", inner);
  const auto of_input = [&] {
    const auto mean = [&](ValueId x) {
      return call->reduce("ReduceMean", x, axes_between(outer, std::ssize(dims)));
    };
    const ValueId scaled = weight == kNone ? gradient : call("Mul", {gradient, weight});
    const ValueId along = call("Mul", {standard, mean(call("Mul", {scaled, standard}))});
    return call("Mul", {inverse, call("Sub", {call("Sub", {scaled, mean(scaled)}), along})});
  };
  const auto summed = [&](std::string_view parameter, ValueId x) {
    expect(call, call.has(parameter));
    return call->reduce("ReduceSum", x, axes_between(0, outer), false);
  };
  return wanted(call, {of_input, [&] { return summed("weight", call("Mul", {gradient, standard})); },
                       [&] { return summed("bias", gradient); }});
}

/// The gradients of a convolution that is not transposed, from `image` to `features`.
class ConvolutionGradients {
 public:
  ConvolutionGradients(Call& call, ValueId image, ValueId features, ValueId weight)
      : call_(call), image_(image), features_(features), weight_(weight) {
    expect(call, groups_ > 0 && std::ranges::min(strides_) > 0 && std::ranges::min(dilations_) > 0 &&
                     std::ranges::min(pads_) >= 0);
    for (int axis = 0; axis < rank_; ++axis) pads_.push_back(pads_[axis]);
  }

  ValueId forward() const { return call_("Conv", {image_, weight_}, window(strides_, dilations_)); }

  ValueId of_image() const {
    Attributes attributes = window(strides_, dilations_);
    Ints rest;
    for (int axis = 0; axis < rank_; ++axis) {
      const auto size = [&](ValueId x) { return call_.dims(x)[axis + 2]; };
      rest.push_back(strides_[axis] == 1
                         ? 0
                         : fixed(size(image_) + 2 * pads_[axis] - (size(features_) - 1) * strides_[axis] -
                                 (size(weight_) - 1) * dilations_[axis] - 1));
    }
    attributes["output_padding"] = rest;
    return call_("ConvTranspose", {features_, weight_}, attributes);
  }

  /// A convolution that sums over the batch, and whose window is the features.
  ValueId of_weight() const {
    Call& call = call_;
    const ValueId positions = call->shape(image_, 2, rank_ + 2);
    const ValueId per_group = call->shape(weight_, 1, 2);
    const ValueId batch = call->shape(image_, 0, 1);
    const ValueId grouped = call.reshape(image_, {batch, call.list({groups_}), per_group, positions});
    const ValueId images = call.reshape(call.move_axis(call.move_axis(grouped, 2, 0), 1, 2),
                                        {per_group, call("Mul", {batch, call.list({groups_})}), positions});
    const ValueId sums =
        call("Conv", {images, call.move_axis(features_, 1, 0)}, window(dilations_, strides_));
    return call("Slice", {call.move_axis(sums, 1, 0), call.list(Ints(rank_ + 2, 0)), call.shape(weight_)});
  }

 private:
  Attributes window(const Ints& strides, const Ints& dilations) const {
    return {{"strides", strides}, {"dilations", dilations}, {"pads", pads_}, {"group", groups_}};
  }

  Call& call_;
  ValueId image_, features_, weight_;
  int rank_ = call_.rank(weight_) - 2;
  Ints strides_ = call_.ints("stride", rank_);
  Ints dilations_ = call_.ints("dilation", rank_);
  Ints pads_ = call_.ints("padding", rank_);
  int64_t groups_ = call_.integer("groups");
};

Results of_convolution(Call& call) try {
  // Some kernels then return the weight's gradient unasked.
  expect(call, call.ints("output_mask") != Ints{0, 0, 1} && call.ints("output_mask") != Ints{1, 0, 1});
  const ValueId gradient = call.operand(0);
  const ValueId input = alike(call, "input", call.dims(call.tensor("input")));
  const ValueId weight = alike(call, "weight", call.dims(call.tensor("weight")));
  const int rank = call.rank(weight);
  expect(call, rank >= 3 && rank <= 5 && call.rank(input) == rank && call.rank(gradient) == rank);
  const bool is_transposed = call.flag("transposed");
  const ConvolutionGradients plain(call, is_transposed ? gradient : input, is_transposed ? input : gradient,
                                   weight);
  const ValueId features = plain.forward();
  alike(call, is_transposed ? "input" : "grad_output", call.dims(features));
  for (int axis = 0; axis < rank - 2; ++axis) {
    const int64_t stride = call.ints("stride", rank - 2)[axis];
    const Dim reach = (call.dims(input)[axis + 2] - 1) * stride +
                      (call.dims(weight)[axis + 2] - 1) * call.ints("dilation", rank - 2)[axis] + 1;
    const Dim rest =
        is_transposed ? call.dims(gradient)[axis + 2] + 2 * call.ints("padding", rank - 2)[axis] - reach : 0;
    expect(call, rest == call.ints("output_padding", rank - 2)[axis]);
  }
  Ints others = axes_between(0, rank);
  std::erase(others, 1);
  return wanted(
      call, {[&] { return is_transposed ? features : plain.of_image(); }, [&] { return plain.of_weight(); },
             [&] { return call->reduce("ReduceSum", gradient, others, false); }});
} catch (const Undefined&) {
  expect(call, false);
  throw;
}

Results of_embedding(Call& call) {
  const ValueId indices = call.tensor("indices");
  Dims dims = call.dims(indices);
  expect(call, call.dtype(indices) == DType::I64 && call.rank(call.operand(0)) > 0 &&
                   !call.flag("scale_grad_by_freq") && call.integer("num_weights") > 0);
  dims.push_back(call.dims(call.operand(0)).back());
  const ValueId gradient = alike(call, "grad_output", dims);
  // An index that is out of range is skipped, as the padding is.
  const ValueId rows =
      call("Range", {call->integer(0), call->integer(call.integer("num_weights")), call->integer(1)});
  const ValueId list = call.reshape(indices, {call.list({-1})});
  const ValueId hits =
      call("And", {call("Equal", {call->unsqueeze(rows, {1}), list}),
                   call("Not", {call("Equal", {list, call->integer(call.integer("padding_idx"))})})});
  return call("MatMul", {call.cast(hits, call.dtype(gradient)),
                         call.reshape(gradient, {call.shape(list), call->shape(gradient, call.rank(indices),
                                                                               call.rank(gradient))})});
}

Results of_squared_error(Call& call) {
  const ValueId x = alike(call, "self", call.dims(call.self()));
  const int64_t reduction = call.integer("reduction");
  expect(call, reduction >= 0 && reduction <= 2);
  const ValueId gradient = alike(call, "grad_output", reduction == 0 ? call.dims(x) : Dims{});
  const ValueId each =
      call("Mul", {times(call, 2, call("Sub", {x, alike(call, "target", call.dims(x))})), gradient});
  return reduction == 1 ? call("Div", {each, call.cast(call("Size", {x}), call.dtype(x))}) : each;
}

}  // namespace

Operators gradient_operators() {
  const std::string softmax = "grad_output output dim:int input_dtype:dtype";
  return {
      backward("threshold_backward", "self", " threshold:number",
               [](Call& call, ValueId gradient, ValueId x) {
                 return zero_where(call, call("LessOrEqual", {x, bound(call, "threshold", x)}), gradient);
               }),
      backward("hardtanh_backward", "self", " min_val:number max_val:number",
               [](Call& call, ValueId gradient, ValueId x) {
                 return zero_where(call,
                                   call("Or", {call("LessOrEqual", {x, bound(call, "min_val", x)}),
                                               call("GreaterOrEqual", {x, bound(call, "max_val", x)})}),
                                   gradient);
               }),
      backward("leaky_relu_backward", "self", " negative_slope:number self_is_result:bool",
               [](Call& call, ValueId gradient, ValueId x) {
                 expect(call, (!call.flag("self_is_result") || call.real("negative_slope") >= 0) &&
                                  std::isfinite(call.real("negative_slope")));
                 return call("Where",
                             {call("Greater", {x, call.number(0, x)}), gradient,
                              call("Mul", {gradient, call.unrounded("negative_slope", call.dtype(x))})});
               }),
      backward("sigmoid_backward", "output", "",
               [](Call& call, ValueId gradient, ValueId y) {
                 return call("Mul", {call("Mul", {gradient, complement(call, y)}), y});
               }),
      backward("tanh_backward", "output", "",
               [](Call& call, ValueId gradient, ValueId y) {
                 return call("Mul", {gradient, complement(call, call("Mul", {y, y}))});
               }),
      backward("silu_backward", "self", "",
               [](Call& call, ValueId gradient, ValueId x) {
                 const ValueId gate = call("Sigmoid", {x});
                 return call("Mul", {call("Mul", {gradient, gate}),
                                     one_plus(call, call("Mul", {x, complement(call, gate)}))});
               }),
      backward("gelu_backward", "self", " approximate:string=none", of_gelu),
      {"native_dropout_backward", "grad_output mask scale:number", of_dropout, Storage::Pointwise, 1,
       kElementwise},
      {"_softmax_backward_data", softmax, of_softmax(false), Storage::Own, 1, kUnchecked | kNeedsElements},
      {"_log_softmax_backward_data", softmax, of_softmax(true), Storage::Own, 1, kUnchecked | kNeedsElements},
      {"native_layer_norm_backward",
       "grad_out input normalized_shape:sizes mean rstd weight? bias? output_mask:ints", of_layer_norm,
       Storage::Own, kNone, kNeedsElements},
      {"convolution_backward",
       "grad_output input weight ~bias_sizes:sizes? stride:ints padding:ints dilation:ints transposed:bool "
       "output_padding:ints groups:int output_mask:ints",
       of_convolution, Storage::Own, kNone, kNeedsElements},
      {"embedding_dense_backward",
       "grad_output indices num_weights:size padding_idx:size scale_grad_by_freq:bool", of_embedding,
       Storage::Contiguous, 1, kNeedsElements},
      {"mse_loss_backward", "grad_output self target reduction:int", of_squared_error, Storage::Own, 1,
       kNeedsElements},
  };
}

}  // namespace passproof::aten
