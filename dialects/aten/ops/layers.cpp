// PyTorch's matrix products and normalizations.
#include <algorithm>
#include <cmath>

#include "dialects/aten/ops/call.h"

namespace passproof::aten {
namespace {

/// Sums of products wrap the same in any wider integer.
ValueId product_of(Call& call, ValueId a, ValueId b) {
  const DType type = call.dtype(a);
  call.op().leave_open(type == DType::Bool && product(call.dims(a)) * product(call.dims(b)) == 0,
                       "aten, products: they are of no bools"_contested);
  check(type == call.dtype(b) && type != DType::Bool, "it cannot multiply {} by {}", to_string(type),
        to_string(call.dtype(b)));
  if (is_float(type) || byte_width(type) >= 4) return call("MatMul", {a, b});
  return call.cast(call("MatMul", {call.cast(a, DType::I32), call.cast(b, DType::I32)}), type);
}

ValueId product_of(Call& call, std::string_view left, std::string_view right, int left_rank, int right_rank) {
  const ValueId a = call.tensor(left);
  const ValueId b = call.tensor(right);
  OpCall::require(call.rank(a) == left_rank && call.rank(b) == right_rank,
                  "'{}' and '{}' must have {} and {} dimensions", left, right, left_rank, right_rank);
  if (left_rank == 3) call.op().require_equal(call.dims(a)[0], call.dims(b)[0], "the batches");
  return product_of(call, a, b);
}

Meaning multiplying(std::string_view right, int left_rank, int right_rank) {
  return [=](Call& call) { return product_of(call, "self", right, left_rank, right_rank); };
}

/// With a `beta` of 0, not even a NaN in `self` counts.
Meaning accumulating_product(std::string_view left, std::string_view right, int left_rank, int right_rank) {
  return [=](Call& call) {
    const ValueId product = call.scaled(product_of(call, left, right, left_rank, right_rank), "alpha");
    call.op().require_stretches(call.dims(call.self()), call.dims(product), "'self' and the product");
    if (right_rank == 1) {
      const Contested& point = "aten.addmv: the matrix has no elements"_contested;
      call.op().leave_open(passproof::product(call.op().dims(1)) == 0, point);
      call.op().contest_if_empty(1, point);
    }
    check(call.dtype(call.self()) == call.dtype(product), "'self' and the product differ in type");
    return call.equals("beta", 0) ? product : call("Add", {product, call.scaled(call.self(), "beta")});
  };
}

Results linear(Call& call) {
  const ValueId weight = call.tensor("weight");
  OpCall::require(call.rank(weight) <= 2, "'weight' must be a matrix");
  const ValueId product = product_of(call, call.tensor("input"),
                                     call.rank(weight) == 2 ? call->transpose(weight, {1, 0}) : weight);
  if (!call.has("bias")) return product;
  call.op().contest(
      call.rank(weight) != 2 || call.rank(call.tensor("bias")) > 1,
      "aten.linear: a bias comes with a weight that is no matrix, or has several dimensions"_contested);
  call.op().leave_open(call.dtype(call.tensor("bias")) != call.dtype(product),
                       "aten.linear: the bias has another type, which only some layouts allow"_contested);
  call.op().require_stretches(call.dims(call.tensor("bias")), call.dims(product), "'bias' and the product");
  return call("Add", {product, call.tensor("bias")});
}

Results outer(Call& call) {
  const DType type = call.result_type({"self", "vec2"});
  OpCall::require(call.rank(call.self()) == 1 && call.rank(call.tensor("vec2")) == 1, "it takes two lists");
  return call.multiply(call->unsqueeze(call.converted("self", type), {1}), call.converted("vec2", type));
}

struct Moments {
  ValueId mean;
  ValueId variance;
};

/// A weight, a bias or a running statistic, in the type of `x`.
ValueId parameter_for(Call& call, std::string_view name, ValueId x) {
  const DType type = call.dtype(call.tensor(name));
  // Beside a short float they may all be of f32, as under autocast.
  const bool is_mixed =
      type == DType::F32 && byte_width(call.dtype(x)) == 2 && call.op().result_count() == 1 &&
      std::ranges::all_of(std::span(call.op().operands()).subspan(1),
                          [](const Fact* fact) { return fact == nullptr || fact->type.dtype == DType::F32; });
  call.op().contest(
      type != call.dtype(x) && !is_mixed,
      "aten, normalizations: the parameters have another type than the input, and not all are of f32"_contested);
  return call.converted(name, call.dtype(x));
}

Moments moments_of(Call& call, ValueId x, const Ints& axes) {
  call->outgrow_its_type();
  const ValueId mean = call->reduce("ReduceMean", x, axes);
  const ValueId offset = call("Sub", {x, mean});
  return {mean, call->reduce("ReduceMean", call("Mul", {offset, offset}), axes)};
}

ValueId inverse_deviation(Call& call, ValueId variance) {
  return call.rsqrt(call("Add", {variance, call.unrounded("eps", call.dtype(variance))}));
}

ValueId standardized(Call& call, ValueId x, const Moments& moments) {
  return call("Mul", {call("Sub", {x, moments.mean}), inverse_deviation(call, moments.variance)});
}

/// A list with an element for each channel of `x`, shaped to broadcast.
ValueId by_channel(Call& call, std::string_view name, ValueId x) {
  OpCall::require(call.rank(x) >= 2, "it needs a dimension for the channels");
  call.op().require_same_dims(call.dims(call.tensor(name)), {call.dims(x)[1]}, "the channels");
  return call->unsqueeze(parameter_for(call, name, x), axes_between(1, call.rank(x) - 1));
}

ValueId affine_by_channel(Call& call, ValueId x) {
  if (call.has("weight")) x = call("Mul", {x, by_channel(call, "weight", x)});
  return call.has("bias") ? call("Add", {x, by_channel(call, "bias", x)}) : x;
}

Ints normalized_axes(Call& call, ValueId x) {
  const Dims shape = call.elements(call.sizes("normalized_shape"));
  const int64_t first = call.rank(x) - std::ssize(shape);
  OpCall::require(first >= 0 && !shape.empty(), "'normalized_shape' does not fit the tensor");
  call.op().require_same_dims(call.elements(call->shape(x, first, call.rank(x))), shape,
                              "the tensor and 'normalized_shape'");
  for (const std::string_view name : {"weight", "bias"}) {
    if (call.has(name))
      call.op().require_same_dims(call.dims(call.tensor(name)), shape, "a parameter and 'normalized_shape'");
  }
  return axes_between(first, call.rank(x));
}

ValueId affine(Call& call, ValueId x) {
  if (call.has("weight")) x = call("Mul", {x, parameter_for(call, "weight", x)});
  return call.has("bias") ? call("Add", {x, parameter_for(call, "bias", x)}) : x;
}

Results layer_norm(Call& call) {
  const ValueId x = call.tensor("input");
  const Moments moments = moments_of(call, x, normalized_axes(call, x));
  return {affine(call, standardized(call, x, moments)), moments.mean,
          inverse_deviation(call, moments.variance)};
}

Results rms_norm(Call& call) {
  const ValueId x = call.tensor("input");
  const ValueId power = call->reduce("ReduceMean", call("Mul", {x, x}), normalized_axes(call, x));
  const double step = 2 * unit_roundoff(call.dtype(x) == DType::F64 ? DType::F64 : DType::F32);
  return affine(call,
                call("Mul", {x, call.has("eps") ? inverse_deviation(call, power)
                                                : call.rsqrt(call("Add", {power, call.number(step, x)}))}));
}

Results group_norm(Call& call) {
  const ValueId x = call.tensor("input");
  OpCall::require(call.rank(x) >= 2, "it needs a dimension for the channels");
  const int64_t count = call.integer(call.has("group") ? "group" : "num_groups");
  OpCall::require(count > 0, "there must be a group");
  if (call.has("HxW")) {
    const Dims told = {call.elements(call.tensor("N"))[0], call.elements(call.tensor("C"))[0],
                       call.elements(call.tensor("HxW"))[0]};
    call.op().require_same_dims(told, {call.dims(x)[0], call.dims(x)[1], product(call.dims(x), 2)},
                                "N, C and HxW, and the input,");
  }
  const ValueId groups = call.list({count});
  const ValueId members = call("Div", {call->shape(x, 1, 2), groups});
  const ValueId grouped =
      call.reshape(x, {call->shape(x, 0, 1), groups, members, call->shape(x, 2, call.rank(x))});
  const Ints axes = axes_between(2, call.rank(grouped));
  const Moments moments = moments_of(call, grouped, axes);
  return {affine_by_channel(call, call.reshape(standardized(call, grouped, moments), {call.shape(x)})),
          call.squeeze(moments.mean, axes), call.squeeze(inverse_deviation(call, moments.variance), axes)};
}

Moments running_moments(Call& call, ValueId x) {
  return {by_channel(call, "running_mean", x), by_channel(call, "running_var", x)};
}

/// The normalized tensor, the batch's mean and inverse deviation, and the new running mean and variance.
Results batch_norm(Call& call) {
  const ValueId x = call.tensor("input");
  check(call.has("running_mean") == call.has("running_var"),
        "'running_mean' and 'running_var' come together");
  // Only running statistics that are being trained have a use for it.
  call.op().note_read("momentum");
  if (!call.has("training") || !call.flag("training")) {
    const ValueId none = call->constant(Tensor(call.dtype(x), {0}));
    return {affine_by_channel(call, standardized(call, x, running_moments(call, x))), none, none,
            call.tensor("running_mean"), call.tensor("running_var")};
  }
  Ints axes = axes_between(0, call.rank(x));
  OpCall::require(std::erase(axes, 1) > 0, "it needs a dimension for the channels");
  call.op().contest(call.real("eps") <= 0, "aten.batch_norm: it is trained with an eps of 0"_contested);
  const Moments moments = moments_of(call, x, axes);
  Results results{affine_by_channel(call, standardized(call, x, moments)), call.squeeze(moments.mean, axes),
                  call.squeeze(inverse_deviation(call, moments.variance), axes)};
  if (!call.has("running_mean")) return results;
  running_moments(call, x);
  const ValueId count = call.cast(call("Div", {call("Size", {x}), call.size(x, 1)}), call.dtype(x));
  const ValueId unbiased =
      call("Mul", {moments.variance, call("Div", {count, call("Sub", {count, call.number(1, x)})})});
  for (const auto& [name, fresh] : {std::pair("running_mean", moments.mean), {"running_var", unbiased}}) {
    const ValueId old = call.tensor(name);
    const ValueId share = call("Mul", {call.cast(call.squeeze(fresh, axes), call.dtype(old)),
                                       call.number(call.real("momentum"), old)});
    results.push_back(call("Add", {share, call("Mul", {old, call.number(1 - call.real("momentum"), old)})}));
  }
  return results;
}

Results instance_norm(Call& call) {
  const ValueId x = call.tensor("input");
  call.op().note_read("momentum");
  check(call.has("running_mean") == call.has("running_var"),
        "'running_mean' and 'running_var' come together");
  OpCall::require(call.rank(x) >= 2, "it needs a dimension for the channels");
  if (call.has("running_mean")) running_moments(call, x);
  if (!call.flag("use_input_stats"))
    return affine_by_channel(call, standardized(call, x, running_moments(call, x)));
  return affine_by_channel(call, standardized(call, x, moments_of(call, x, axes_between(2, call.rank(x)))));
}

/// A `dim` of -1 stands for the norm of the whole tensor.
Results weight_norm(Call& call) {
  const ValueId v = call.tensor("v");
  const ValueId g = call.tensor("g");
  const int64_t kept = call.integer("dim");
  const Contested& point =
      "aten._weight_norm: its tensors are not as torch.nn's weight_norm makes them"_contested;
  call.op().leave_open(call.rank(v) < 2 || kept < -1 || kept >= call.rank(v) || !is_float(call.dtype(v)) ||
                           call.dtype(v) != call.dtype(g),
                       point);
  Ints axes = axes_between(0, call.rank(v));
  std::erase(axes, kept);
  call->outgrow_its_type();
  ValueId norm = call("Sqrt", {call->reduce("ReduceSum", call("Mul", {v, v}), axes)});
  if (kept == -1) norm = call.squeeze(norm, axes);
  call.op().leave_open(call.dims(g) != call.dims(norm), point);
  return call("Mul", {v, call("Div", {g, norm})});
}

Results gated(Call& call) {
  const int64_t axis = normalize_axis(call.integer("dim"), call.rank(call.self()));
  const ValueId half = call("Div", {call->shape(call.self(), axis, axis + 1), call.list({2})});
  const std::vector<ValueId> halves =
      call->several("Split", {call.self(), call.concat({half, half}, 0)}, 2, {{"axis", axis}});
  return call("Mul", {halves[0], call("Sigmoid", {halves[1]})});
}

Results prelu(Call& call) {
  const ValueId x = call.self();
  check(is_float(call.dtype(x)) && call.rank(call.as("weight", call.dtype(x))) <= 1,
        "it takes floats, and a list of slopes");
  const Dim count = product(call.dims(call.tensor("weight")));
  const bool is_shared = !never_equal(count, 1) && fixed(count) == 1;
  const ValueId slope =
      is_shared ? call.reshape(call.tensor("weight"), {call.list({})}) : by_channel(call, "weight", x);
  return call("Where", {call("Greater", {x, call.number(0, x)}), x, call("Mul", {slope, x})});
}

}  // namespace

Operators layer_operators() {
  const std::string factors = " beta:number=1 alpha:number=1";
  const std::string statistics = "input weight? bias? running_mean? running_var? ";
  const std::string decay = "momentum:number eps:number";
  Operators all{
      {"mm", "self mat2", multiplying("mat2", 2, 2), Storage::Contiguous},
      {"bmm", "self mat2", multiplying("mat2", 3, 3), Storage::Contiguous},
      {"mv", "self vec", multiplying("vec", 2, 1)},
      {"dot", "self tensor", multiplying("tensor", 1, 1)},
      {"matmul", "self other", [](Call& call) { return product_of(call, call.self(), call.tensor("other")); },
       Storage::Contiguous},
      {"addmm", "self mat1 mat2" + factors, accumulating_product("mat1", "mat2", 2, 2), Storage::Contiguous},
      {"addmv", "self mat vec" + factors, accumulating_product("mat", "vec", 2, 1)},
      {"baddbmm", "self batch1 batch2" + factors, accumulating_product("batch1", "batch2", 3, 3),
       Storage::Contiguous},
      {"linear", "input weight bias?", linear, Storage::Contiguous},
      {"outer", "self vec2", outer},
      {"einsum", "equation:string tensors:tensors path:ints?",
       [](Call& call) {
         call.op().leave_open(
             !std::ranges::all_of(call.op().operands(),
                                  [&](const Fact* fact) {
                                    return fact != nullptr && fact->type.dtype == call.op().dtype(0);
                                  }) ||
                 (!is_float(call.op().dtype(0)) && call.op().dtype(0) != DType::I64),
             "aten.einsum: the tensors differ in type, or are integers that a sum would widen"_contested);
         call.op().contest(
             call.has("path") && call.ints("path").size() != 2 * (call.tensors("tensors").size() - 1),
             "aten.einsum: the path does not fit the tensors"_contested);
         return call("Einsum", call.tensors("tensors"), {{"equation", call.text("equation")}});
       },
       Storage::View},
      {"layer_norm", "input normalized_shape:sizes weight? bias? eps:number=1e-05 ~cudnn_enable:bool=1",
       layer_norm, Storage::Contiguous},
      {"native_layer_norm", "input normalized_shape:sizes weight? bias? eps:number", layer_norm,
       Storage::Contiguous, 3},
      {"rms_norm", "input normalized_shape:sizes weight? eps:number?", rms_norm},
      {"group_norm", "input num_groups:int weight? bias? eps:number=1e-05 ~cudnn_enabled:bool=1", group_norm},
      {"native_group_norm", "input weight? bias? N:size C:size HxW:size group:int eps:number", group_norm,
       Storage::Own, 3},
      {"batch_norm", statistics + "training:bool " + decay + " ~cudnn_enabled:bool", batch_norm},
      {"native_batch_norm", statistics + "training:bool " + decay, batch_norm, Storage::Own, 3},
      {"_native_batch_norm_legit", statistics + "training:bool " + decay, batch_norm, Storage::Own, 3},
      {"_native_batch_norm_legit.no_stats", "input weight? bias? training:bool " + decay, batch_norm,
       Storage::Own, 3},
      {"_native_batch_norm_legit_no_training", statistics + decay, batch_norm, Storage::Own, 3},
      {"_native_batch_norm_legit_functional", statistics + "training:bool " + decay, batch_norm, Storage::Own,
       5},
      {"instance_norm", statistics + "use_input_stats:bool " + decay + " ~cudnn_enabled:bool", instance_norm},
      {"_weight_norm", "v g dim:int=0", weight_norm},
      {"glu", "self dim:int=-1", gated},
      {"prelu", "self weight", prelu},
  };
  for (Operator& entry : all) {
    if (entry.name.find("_norm") != std::string::npos || entry.name.find("attention") != std::string::npos)
      entry.traits |= kUnchecked | kNeedsElements;
  }
  return all;
}

}  // namespace passproof::aten
