// The fused operators that onnxruntime's optimizer writes, defined by the standard ones that they stand for.

#include <algorithm>
#include <array>
#include <map>

#include "dialects/onnxruntime/ops/vendor.h"

namespace passproof {
namespace {

/// `parameters` holds alpha, beta and gamma, as far as they are given.
ValueId activated(Parts& parts, ValueId value, Attributes parameters) {
  if (!parts.op().has("activation")) return value;
  const std::string& name = parts.op().text("activation");
  constexpr std::array kKnown{"Elu",     "HardSigmoid", "LeakyRelu", "Relu", "Selu",
                              "Sigmoid", "Softplus",    "Softsign",  "Tanh", "ThresholdedRelu"};
  if (std::ranges::find(kKnown, name) == kKnown.end()) throw Unsupported("the activation '{}'", name);
  return parts(name, {value}, std::move(parameters));
}

void fused_conv(Parts& parts) {
  OpCall& op = parts.op();
  ValueId result =
      parts("Conv", {parts.operand(0), parts.operand(1), parts.operand(2)}, op.handed_on("activation"));
  if (op.has(3)) {
    op.require_same_dims(op.dims(3), parts.dims(result), "the addend and the result");
    result = parts("Add", {result, parts.operand(3)});
  }
  parts.yield({after_conv_activation(parts, result)});
}

void fused_gemm(Parts& parts) {
  const OpCall& op = parts.op();
  op.dims(0, 2);
  Attributes parameters;
  for (const std::string name : {"alpha", "beta", "gamma"}) {
    if (const auto* number = op.given<float>("activation_" + name)) parameters[name] = *number;
  }
  static const std::map<std::string_view, std::string_view> kNeeded{{"Elu", "alpha"},
                                                                    {"HardSigmoid", "alpha beta"},
                                                                    {"LeakyRelu", "alpha"},
                                                                    {"Selu", "alpha gamma"},
                                                                    {"ThresholdedRelu", "alpha"}};
  check(op.has("activation"), "it needs an activation");
  const auto needed = kNeeded.find(op.text("activation"));
  const std::vector<std::string_view> names = split(needed == kNeeded.end() ? "" : needed->second, ' ');
  for (const std::string_view name : names)
    check(parameters.contains(name), "the activation {} needs activation_{}", op.text("activation"), name);
  std::erase_if(parameters, [&](const auto& entry) { return std::ranges::count(names, entry.first) == 0; });
  const ValueId product =
      parts("Gemm", {parts.operand(0), parts.operand(1), parts.operand(2)}, op.handed_on("activation"));
  parts.yield({activated(parts, product, std::move(parameters))});
}

// transBatch first moves the leading axis behind the batch axes.
void fused_matmul(Parts& parts) {
  const OpCall& op = parts.op();
  const auto matrix = [&](int slot, const std::string& letter) {
    Ints order = axes_between(0, op.rank(slot));
    if (op.flag("transBatch" + letter)) {
      OpCall::require(order.size() >= 3 && op.rank(0) == op.rank(1),
                      "transBatch needs equal ranks of 3 or more");
      std::rotate(order.begin(), order.begin() + 1, order.end() - 1);
    }
    op.contest_sizes(op.flag("trans" + letter) && std::min(op.rank(0), op.rank(1)) < 2,
                     "FusedMatMul: it transposes, and an operand is a vector"_contested);
    if (op.flag("trans" + letter) && order.size() > 1) std::swap(order.end()[-1], order.end()[-2]);
    return std::ranges::is_sorted(order) ? parts.operand(slot) : parts.transpose(parts.operand(slot), order);
  };
  const ValueId product = parts("MatMul", {matrix(0, "A"), matrix(1, "B")});
  parts.yield({parts("Mul", {product, parts.number(op.real("alpha"), product)})});
}

/// An operand with one entry for each position along the first operand's last axis.
ValueId per_feature(Parts& parts, int slot) {
  OpCall& op = parts.op();
  if (!op.has(slot)) return kNone;
  op.require(op.rank(0) >= 1, "the data is a scalar");
  op.require_equal(op.dims(slot, 1)[0], op.dims(0).back(), "a parameter's size and the last dimension");
  return parts.operand(slot);
}

ValueId biased(Parts& parts, ValueId value, int slot) {
  return parts.op().has(slot) ? parts("Add", {value, per_feature(parts, slot)}) : value;
}

void gelu(Parts& parts) { parts.yield({parts("Gelu", {biased(parts, parts.operand(0), 1)})}); }

void fast_gelu(Parts& parts) {
  parts.op().contest(parts.op().dtype(0) == DType::BF16,
                     "FastGelu: the data is of bf16, which onnxruntime takes only in some opsets"_contested);
  OpCall::require(parts.op().rank(0) > 0, "the data is a scalar");
  parts.yield({parts("Gelu", {biased(parts, parts.operand(0), 1)}, {{"approximate", std::string("tanh")}})});
}

void quick_gelu(Parts& parts) {
  parts.yield(
      {parts("Swish", {parts.operand(0)}, {{"alpha", static_cast<float>(parts.op().real("alpha"))}})});
}

ValueId skip_sum(Parts& parts, int bias_slot) {
  OpCall& op = parts.op();
  op.require(op.rank(0) == 2 || op.rank(0) == 3, "the data must have rank 2 or 3");
  op.require(op.real("epsilon") >= 0, "epsilon is negative");
  op.require(op.rank(1) >= 2, "the skipped input must have rank 2 or 3");
  op.require(op.rank(1) <= op.rank(0), "the skipped input has more dimensions than the data");
  if (op.rank(1) == 3 && op.dims(1)[0] != 1) {
    const Contested& point =
        "SkipLayerNormalization: the skipped input has another batch size, which onnxruntime does not check"_contested;
    op.leave_open(never_equal(op.dims(1)[0], op.dims(0)[0]) && never_equal(op.dims(1)[0], 1), point);
    op.contest_unequal(op.dims(1)[0], op.dims(0)[0], point);
  }
  for (const int axis : {-2, -1})
    op.require_equal(op.dims(1).end()[axis], op.dims(0).end()[axis],
                     "the last two dimensions of the data and the skipped input");
  return biased(parts, parts("Add", {parts.operand(0), parts.operand(1)}), bias_slot);
}

void skip_layer_normalization(Parts& parts) {
  parts.outgrow_its_type();
  const ValueId sum = skip_sum(parts, 4);
  const Attributes epsilon{{"epsilon", static_cast<float>(parts.op().real("epsilon"))}};
  const std::vector<ValueId> results =
      parts.several("LayerNormalization", {sum, per_feature(parts, 2), per_feature(parts, 3)},
                    parts.op().result_count() > 1 ? 3 : 1, epsilon);
  parts.yield({results.front(), results[results.size() / 2], results.back(), sum});
}

void skip_simplified_layer_normalization(Parts& parts) {
  parts.outgrow_its_type();
  const ValueId sum = skip_sum(parts, 3);
  const auto epsilon = static_cast<float>(parts.op().real("epsilon"));
  const ValueId result = parts("RMSNormalization", {sum, per_feature(parts, 2)}, {{"epsilon", epsilon}});
  if (parts.op().result_count() == 1) return parts.yield({result});
  const ValueId wide = parts.cast(sum, DType::F32);
  const ValueId square = parts.reduce("ReduceMean", parts("Mul", {wide, wide}), {-1});
  const ValueId spread = parts("Sqrt", {parts("Add", {square, parts.number(epsilon, square)})});
  // It centres nothing, and gives 0 for the mean.
  const ValueId mean = parts("ConstantOfShape", {parts("Shape", {square})});
  parts.yield({result, mean, parts("Reciprocal", {spread}), sum});
}

void embed_layer_normalization(Parts& parts) {
  enum Operand : uint8_t {
    kIds,
    kSegmentIds,
    kWords,
    kPositions,
    kSegments,
    kScale,
    kBias,
    kMask,
    kPositionIds
  };
  OpCall& op = parts.op();
  const Dims& tokens = op.dims(kIds, 2);
  op.require(op.has(kSegmentIds) == op.has(kSegments), "segment ids and their embedding come together");
  for (const int slot : {kSegmentIds, kMask}) {
    if (op.has(slot)) op.require_same_dims(op.dims(slot), tokens, "an operand and the token ids");
  }
  if (op.has(kPositionIds)) {
    op.require_stretches(op.dims(kPositionIds, 2), tokens, "the position ids");
    op.require_equal(op.dims(kPositionIds)[1], tokens[1], "the lengths of the positions and of the tokens");
  }
  op.require_same_dims(op.dims(kBias), op.dims(kScale), "the bias and the scale");
  const int64_t mask_type = op.has("mask_index_type") ? op.integer("mask_index_type") : 1;
  op.contest(
      op.real("epsilon") < 0 || (op.result_count() < 2 && mask_type > 0),
      "EmbedLayerNormalization: epsilon is negative, or the mask's index is asked for and is not among the results"_contested);
  const auto embedded = [&](int table, ValueId ids) {
    op.require_equal(op.dims(table, 2)[1], op.dims(kScale, 1)[0],
                     "the widths of an embedding and of the scale");
    // Its shape inference asks for that, and sees only what the file declares.
    op.contest(!op.dims(table)[1].is_constant() || !op.dims(kScale)[0].is_constant() ||
                   !op.dims(kBias)[0].is_constant(),
               "EmbedLayerNormalization: the width is symbolic, which onnxruntime does not load"_contested);
    return parts("Gather", {parts.operand(table), parts.without_wrapping(ids)});
  };
  const ValueId ids = parts.operand(kIds);
  const ValueId words = embedded(kWords, ids);
  ValueId sum = parts("Add", {words, embedded(kPositions, op.has(kPositionIds) ? parts.operand(kPositionIds)
                                                                               : parts.positions(ids, 1))});
  if (op.has(kSegments)) sum = parts("Add", {sum, embedded(kSegments, parts.operand(kSegmentIds))});
  const ValueId result = parts("LayerNormalization", {sum, parts.operand(kScale), parts.operand(kBias)},
                               {{"epsilon", static_cast<float>(op.real("epsilon"))}});
  const ValueId kept = op.has(kMask) ? parts("Equal", {parts.operand(kMask), parts.number(1, ids)})
                                     : parts("Less", {ids, ids});
  parts.yield({result, parts.reduce("ReduceSum", parts.cast(kept, DType::I32), {1}, false), sum});
}

void early_layer_normalization(Parts& parts) {
  parts.op().leave_open(parts.op().dtype(0) != parts.op().dtype(1) || parts.op().dtype(0) == DType::BF16 ||
                            (parts.op().result_count() > 1 && parts.op().integer("stash_type") != 1),
                        "LayerNormalization: before opset 17, it mixes types or is of bfloat16"_contested);
  const std::vector<ValueId> results =
      parts.several("LayerNormalization", {parts.operand(0), parts.operand(1), parts.operand(2)},
                    parts.op().result_count(), parts.op().handed_on());
  parts.yield({results.front(), results[results.size() / 2], results.back()});
}

void simplified_layer_normalization(Parts& parts) {
  if (parts.op().result_count() > 1) throw Unsupported("the statistics that only training uses");
  parts.yield({parts("RMSNormalization", {parts.operand(0), parts.operand(1)}, parts.op().handed_on())});
}

}  // namespace

ValueId after_conv_activation(Parts& parts, ValueId value) {
  const OpCall& op = parts.op();
  const auto* given = op.given<std::vector<float>>("activation_params");
  const std::vector<float> numbers = given != nullptr ? *given : std::vector<float>();
  const std::string name = op.has("activation") ? op.text("activation") : "";
  constexpr std::array kFused{"", "Clip", "HardSigmoid", "HardSwish", "LeakyRelu", "Relu", "Sigmoid", "Tanh"};
  check(std::ranges::count(kFused, name) > 0, "onnxruntime cannot fuse the activation '{}'", name);
  const size_t count = name == "Clip" || name == "HardSigmoid" ? 2 : name == "LeakyRelu" ? 1 : 0;
  check(count == 0 || numbers.size() == count, "the activation '{}' needs {} parameters", name, count);
  if (name == "HardSwish") return parts(name, {value});
  if (name == "Clip") {
    const ValueId low = parts.number(numbers[0], value);
    return parts("Clip", {value, low, parts.number(numbers[1], value)});
  }
  Attributes parameters;
  for (size_t i = 0; i < count; ++i) parameters[i == 0 ? "alpha" : "beta"] = numbers[i];
  return activated(parts, value, std::move(parameters));
}

OpList onnxruntime_fused_ops() {
  constexpr std::string_view kNormalization = "axis:int=-1 epsilon:float=1e-5 stash_type:int=1";
  // onnxruntime writes this one into ONNX's own domain, in opsets that do not have it yet.
  OpDef early = composite("LayerNormalization", "float, V:float, V? -> V, _?, _?", kNormalization,
                          early_layer_normalization, 1, kAnyAttribute);
  early.until = 16;
  return {
      vendor_op(
          "FusedConv", "T:float, T, T?, T? -> T",
          "auto_pad:string=NOTSET dilations:ints? group:int=1 kernel_shape:ints? pads:ints? strides:ints? "
          "activation:string? activation_params:floats?",
          fused_conv, 0),
      vendor_op(
          "FusedGemm", "T:float, T, T? -> T",
          "alpha:float=1 beta:float=1 transA:int=0 transB:int=0 activation:string? activation_alpha:float? "
          "activation_beta:float? activation_gamma:float?",
          fused_gemm, 0),
      checked(vendor_op("FusedMatMul", "T:float, T -> T",
                        "alpha:float=1 transA:int=0 transB:int=0 transBatchA:int=0 transBatchB:int=0",
                        fused_matmul, 0)),
      vendor_op("Gelu", "T:float -> T", "", gelu, 0),
      checked(vendor_op("BiasGelu", "T:float, T -> T", "", gelu, 0)),
      vendor_op("FastGelu", "T:float, T? -> T", "", fast_gelu),
      vendor_op("QuickGelu", "T:float -> T", "alpha:float=1.702", quick_gelu, 0),
      checked(vendor_op("SkipLayerNormalization", "T:float, T, T, T?, T? -> T, _?, _?, T?",
                        "epsilon:float=1e-12", skip_layer_normalization, kFused | kNeedsElements)),
      checked(vendor_op("SkipSimplifiedLayerNormalization", "T:float, T, T, T? -> T, f32?, f32?, T?",
                        "epsilon:float=1e-12", skip_simplified_layer_normalization, kFused | kNeedsElements)),
      vendor_op("EmbedLayerNormalization", "i32, i32?, T:float, T, T?, T, T, i32?, i32? -> T, i32?, T?",
                "epsilon:float=1e-12 mask_index_type:int?", embed_layer_normalization,
                kFused | kNeedsElements),
      early,
      composite("SimplifiedLayerNormalization", "float, V:float -> V, _?", kNormalization,
                simplified_layer_normalization, 1, kAnyAttribute),
  };
}

}  // namespace passproof
