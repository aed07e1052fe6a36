#include "dialects/onnx/ops/machine_learning.h"
#include "core/eval/parts.h"

namespace passproof {
namespace {

const Contested& odd_form() {
  return "ai.onnx.ml: the data is no list or matrix, or the lists of numbers do not fit it"_contested;
}

std::vector<double> floats_of(const OpCall& op, std::string_view name) {
  const auto* numbers = op.given<std::vector<float>>(name);
  return numbers != nullptr ? std::vector<double>(numbers->begin(), numbers->end()) : std::vector<double>();
}

/// The length of its rows.
Dim features_of(const OpCall& op) {
  op.leave_open(op.rank(0) != 1 && op.rank(0) != 2, odd_form());
  return op.dims(0).back();
}

void scaler(Parts& parts) {
  OpCall& op = parts.op();
  const std::vector<double> offsets = floats_of(op, "offset");
  const std::vector<double> scales = floats_of(op, "scale");
  const int64_t count = std::ssize(scales);
  op.leave_open(count == 0 || offsets.size() != scales.size(), odd_form());
  if (const Dim features = features_of(op); count > 1)
    op.require_equal(features, count, "the features and the scales");
  const DType type = op.dtype(0) == DType::F64 ? DType::F64 : DType::F32;
  const ValueId centred =
      parts("Sub", {parts.cast(parts.operand(0), type), parts.constant(Tensor::of(type, {count}, offsets))});
  parts.yield(
      {parts.cast(parts("Mul", {centred, parts.constant(Tensor::of(type, {count}, scales))}), DType::F32)});
}

void normalizer(Parts& parts) {
  features_of(parts.op());
  constexpr std::array kMeasures{"ReduceMax", "ReduceL1", "ReduceL2"};
  const ValueId data = parts.cast(parts.operand(0), DType::F32);
  const ValueId norm = parts.reduce(kMeasures[parts.op().choice("norm", {"MAX", "L1", "L2"})], data, {-1});
  const ValueId is_zero = parts("Equal", {norm, parts.number(0, norm)});
  parts.yield({parts("Div", {data, parts("Where", {is_zero, parts.number(1, norm), norm})})});
}

ValueId linear_scores(Parts& parts, int64_t count) {
  OpCall& op = parts.op();
  const std::vector<double> weights = floats_of(op, "coefficients");
  const std::vector<double> intercepts = floats_of(op, "intercepts");
  op.leave_open(count < 1 || weights.empty() || std::ssize(weights) % count != 0 ||
                    (!intercepts.empty() && std::ssize(intercepts) != count),
                odd_form());
  const int64_t features = std::ssize(weights) / count;
  op.require_equal(features_of(op), features, "the features and the coefficients of a score");
  const ValueId data = parts.cast(parts.operand(0), DType::F32);
  const ValueId product =
      parts("MatMul",
            {op.rank(0) == 1 ? parts.unsqueeze(data, {0}) : data,
             parts.transpose(parts.constant(Tensor::of(DType::F32, {count, features}, weights)), {1, 0})});
  return intercepts.empty()
             ? product
             : parts("Add", {product, parts.constant(Tensor::of(DType::F32, {count}, intercepts))});
}

void linear_regressor(Parts& parts) {
  if (parts.op().text("post_transform") != "NONE") throw Unsupported("a regressor with a post_transform");
  parts.op().leave_open(!parts.op().has("targets"), odd_form());
  parts.yield({linear_scores(parts, parts.op().integer("targets"))});
}

void linear_classifier(Parts& parts) {
  OpCall& op = parts.op();
  const Ints labels = op.ints("classlabels_ints");
  const std::string& transform = op.text("post_transform");
  if (labels.size() < 2 || floats_of(op, "intercepts").size() != labels.size() ||
      (transform != "NONE" && transform != "SOFTMAX" && transform != "LOGISTIC"))
    throw Unsupported(
        "a classifier without a score and an integer for each class, or with this post_transform");
  op.integer("multi_class");  // It only tells how the model was trained.
  const ValueId scores = linear_scores(parts, std::ssize(labels));
  parts.yield(
      {parts("Gather", {parts.list(labels), parts("ArgMax", {scores}, {{"axis", 1}, {"keepdims", 0}})}),
       transform == "NONE" ? scores : parts(transform == "SOFTMAX" ? "Softmax" : "Sigmoid", {scores})});
}

void feature_extractor(Parts& parts) {
  OpCall::require(parts.op().rank(0) > 0, "the data is a scalar");
  const ValueId places = parts.without_wrapping(parts.reshape(parts.operand(1), {parts.list({-1})}));
  const ValueId picked = parts("Gather", {parts.operand(0), places}, {{"axis", -1}});
  parts.yield({parts.op().rank(0) == 1 ? parts.unsqueeze(picked, {0}) : picked});
}

}  // namespace

OpList machine_learning_ops() {
  constexpr std::string_view kToFloats = "f32|f64|i32|i64 -> f32";
  constexpr Traits kTraits = kUnchecked | kNeedsElements;
  OpList ops{
      composite("Scaler", kToFloats, "offset:floats? scale:floats?", scaler, 1, kTraits),
      composite("Normalizer", kToFloats, "norm:string=MAX", normalizer, 1, kTraits | kFused),
      composite("LinearRegressor", kToFloats,
                "coefficients:floats? intercepts:floats? post_transform:string=NONE targets:int?",
                linear_regressor, 1, kTraits),
      composite("LinearClassifier", "f32|f64|i32|i64 -> _, f32",
                "classlabels_ints:ints? classlabels_strings:strings? coefficients:floats intercepts:floats? "
                "multi_class:int=0 post_transform:string=NONE",
                linear_classifier, 1, kTraits),
      composite("ArrayFeatureExtractor", "T:any, i64 -> T", "", feature_extractor, 1, kTraits),
  };
  for (OpDef& def : ops) {
    def.domain = "ai.onnx.ml";
    def.until = 5;
  }
  return ops;
}

}  // namespace passproof
