// Losses, defined by their parts.

#include "core/eval/parts.h"
#include "core/prim/families.h"

namespace passproof {
namespace {

ValueId likelihood_loss(Parts& parts, ValueId log_probabilities) {
  OpCall& op = parts.op();
  op.leave_open(
      op.text("reduction") != "none" && op.text("reduction") != "sum" && op.text("reduction") != "mean",
      "NegativeLogLikelihoodLoss, SoftmaxCrossEntropyLoss: the reduction is unknown"_contested);
  const int reduction = op.choice("reduction", {"none", "sum", "mean"});
  Dims samples = op.dims(0);
  op.require(samples.size() >= 2, "the scores need a batch and a class axis");
  if (op.has(2)) op.require_same_dims(op.dims(2), {samples[1]}, "the weights and the classes");
  samples.erase(samples.begin() + 1);
  op.require_same_dims(op.dims(1), samples, "the targets and the samples");

  ValueId target = parts.cast(parts.operand(1), DType::I64);
  ValueId ignored = parts("Less", {target, target});
  if (op.has("ignore_index")) {
    ignored =
        parts("Equal", {target, parts.constant(Tensor::list({op.integer("ignore_index")}).reshaped({}))});
    target = parts("Where", {ignored, parts.number(0, target), target});
  }
  const auto unless_ignored = [&](ValueId value) {
    return parts("Where", {ignored, parts.number(0, value), value});
  };
  const ValueId picked =
      parts("GatherElements", {log_probabilities, parts.unsqueeze(target, {1})}, {{"axis", 1}});
  const ValueId weight =
      unless_ignored(op.has(2) ? parts("Gather", {parts.operand(2), target}) : parts.number(1, picked));
  const ValueId loss =
      parts("Mul", {unless_ignored(parts("Neg", {parts("Squeeze", {picked, parts.list({1})})})), weight});
  if (reduction == 0) return loss;
  const auto total = [&](ValueId value) { return parts("ReduceSum", {value}, {{"keepdims", 0}}); };
  return reduction == 1 ? total(loss) : parts("Div", {total(loss), total(weight)});
}

void negative_log_likelihood(Parts& parts) { parts.yield({likelihood_loss(parts, parts.operand(0))}); }

void softmax_cross_entropy(Parts& parts) {
  const ValueId log_probabilities = parts("LogSoftmax", {parts.operand(0)}, {{"axis", 1}});
  parts.yield({likelihood_loss(parts, log_probabilities), log_probabilities});
}

}  // namespace

OpList loss_ops() {
  constexpr std::string_view kAttributes = "ignore_index:int? reduction:string=mean";
  return {
      composite("NegativeLogLikelihoodLoss", "T:float, index, T? -> T", kAttributes, negative_log_likelihood,
                12, kUnchecked | kNeedsElements),
      composite("SoftmaxCrossEntropyLoss", "T:float, index, T? -> T, T?", kAttributes, softmax_cross_entropy,
                12, kUnchecked | kNeedsElements),
  };
}

}  // namespace passproof
