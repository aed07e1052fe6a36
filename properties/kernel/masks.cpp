#include "properties/kernel/masks.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/ops/assumptions.h"
#include "core/ops/onnx/reduce.h"
#include "core/ops/onnx/softmax.h"
#include "core/ops/registry.h"
#include "core/ops/signature.h"

namespace passproof::kernel {
namespace {

constexpr int kFarthestMask = 64;

bool is_all(const Tensor& tensor, double number) {
  for (int64_t at = 0; at < tensor.size(); ++at) {
    if (tensor.real(at) != number) return false;
  }
  return static_cast<bool>(tensor);
}

}  // namespace

ValueId MaskSplitter::make(std::string_view op, std::vector<ValueId> operands, Attributes attributes) {
  return node(typed_.add(make_node(op, std::move(operands), std::move(attributes), kNewestOpset))).results[0];
}

bool MaskSplitter::is_mask(double number) const {
  return number <= (assumes_masks_ ? kMaskLevel : -HUGE_VAL);
}

bool MaskSplitter::holds_mask(const Tensor& tensor) const {
  // Every weight of a model comes through here, and nearly all are done with by their peak.
  if (!is_float(tensor.dtype())) return false;
  if (const double largest = peak(tensor); !std::isnan(largest) && !is_mask(-largest)) return false;
  for (int64_t at = 0; at < tensor.size(); ++at) {
    if (is_mask(tensor.real(at))) return true;
  }
  return false;
}

/// The operands whose masked elements are masked in the result too.
std::vector<int> MaskSplitter::carrying_slots(const Node& node) const {
  std::vector<int> slots;
  if (node.def == nullptr || node.results.size() != 1 || node.attributes.contains("value")) return slots;
  const bool scales = (node.is("Mul") || node.is("Div")) && fact(node.operands[1]).value.size() == 1 &&
                      std::isnormal(fact(node.operands[1]).value.real(0)) &&
                      fact(node.operands[1]).value.real(0) > 0;
  if (scales || node.is("Sub") || (node.is("Cast") && !is_narrow(fact(node.results[0]).type.dtype)) ||
      node.is("CastLike"))
    return {0};
  if (!node.is("Add") && !node.is("Where") && !node.def->has(kMoves | kKeepsOrder)) return slots;
  for (int slot = 0; slot < std::ssize(node.operands); ++slot) {
    if (node.operands[slot] != kNone && shares_result_type(node, slot)) slots.push_back(slot);
  }
  return slots;
}

/// As in (1 - mask) * -10000.
bool MaskSplitter::scales_a_mask(const Node& node) const {
  return assumes_masks_ && node.is("Mul") && std::ranges::count_if(node.operands, [&](ValueId operand) {
                                               return fact(operand).value.size() == 1 &&
                                                      holds_mask(fact(operand).value) &&
                                                      is_finite(fact(operand).value);
                                             }) == 1;
}

std::pair<Tensor, Tensor> MaskSplitter::split_tensor(const Tensor& tensor) const {
  std::pair parts(tensor.clone(), Tensor(DType::Bool, tensor.shape()));
  for (int64_t at = 0; at < tensor.size(); ++at) {
    parts.second.set(at, is_mask(tensor.real(at)));
    if (is_mask(tensor.real(at))) parts.first.set(at, 0);
  }
  return parts;
}

ValueId MaskSplitter::in_full(const Split& part) {
  const ValueId masked = part.masked != kNone ? part.masked : typed_.add_constant(Tensor(DType::Bool, {}));
  const std::optional<Dims>& dims = fact(part.rest).type.dims;
  return dims && fact(masked).type.dims == dims ? masked
                                                : make("Expand", {masked, make("Shape", {part.rest})});
}

ValueId MaskSplitter::either(ValueId a, ValueId b) {
  return a == kNone ? b : b == kNone ? a : make("Or", {a, b});
}

MaskSplitter::Split MaskSplitter::split(ValueId value) {
  if (distance_to_mask(value) == 0) return {value};
  if (!splits_.contains(value)) splits_.emplace(value, split_anew(value));
  return splits_.at(value);
}

MaskSplitter::Split MaskSplitter::split_anew(ValueId value) {
  if (holds_mask(fact(value).value)) {
    const auto [rest, masked] = split_tensor(fact(value).value);
    return {typed_.add_constant(rest), typed_.add_constant(masked)};
  }
  const Node original = graph().producer(value);
  if (original.is("ConstantOfShape")) {
    const auto [rest, masked] = split_tensor(*original.attribute<Tensor>("value"));
    return {make(original.op, original.operands, {{"value", rest}}),
            typed_.add_constant(masked.reshaped({}))};
  }
  if (scales_a_mask(original)) {
    const ValueId factor = original.operands[holds_mask(fact(original.operands[0]).value) &&
                                                     fact(original.operands[0]).value.size() == 1
                                                 ? 1
                                                 : 0];
    const DType type = fact(value).type.dtype;
    const ValueId masked = make("Equal", {factor, typed_.add_constant(Tensor::scalar(type, 1))});
    return {make("Where", {masked, typed_.add_constant(Tensor(type, {})), value}), masked};
  }
  Node rest = original;
  Node masked = original;
  ValueId any = kNone;
  const bool moves = original.def->has(kMoves | kKeepsOrder);
  for (const int slot : carrying_slots(original)) {
    const Split part = split(original.operands[slot]);
    rest.operands[slot] = part.rest;
    if (moves) masked.operands[slot] = in_full(part);
    if (original.is("Where"))
      masked.operands[slot] =
          part.masked != kNone ? part.masked : typed_.add_constant(Tensor(DType::Bool, {}));
    if (!moves && !original.is("Where")) any = either(any, part.masked);
  }
  replaced_.insert(producer(value));
  const auto added = [&](Node copy) {
    copy.results.clear();
    return node(typed_.add(std::move(copy))).results[0];
  };
  return {added(std::move(rest)), any != kNone ? any : added(std::move(masked))};
}

bool MaskSplitter::runs_over_rows(NodeId softmax) const {
  const std::optional<Dims>& dims = fact(node(softmax).operands[0]).type.dims;
  const int64_t axis = node(softmax).is("Softmax") ? call(softmax).integer("axis") : -1;
  return dims && !dims->empty() && (axis == -1 || axis == std::ssize(*dims) - 1);
}

ValueId MaskSplitter::masked_softmax(NodeId id) {
  const Node softmax = node(id);
  if (!runs_over_rows(id)) return kNone;
  Split scores = split(softmax.operands[0]);
  if (softmax.is("Softmax") && scores.masked == kNone) return kNone;
  if (softmax.is("MaskedSoftmax") && !is_all(fact(softmax.operands[1]).value, 0))
    scores.masked = either(scores.masked, softmax.operands[1]);
  if (scores.masked != kNone && is_all(fact(scores.masked).value, 0) && !may_be_infinite(scores.rest))
    scores.masked = kNone;
  if (scores.masked == kNone && may_be_infinite(scores.rest)) return kNone;
  if (constraints(id).empty()) replaced_.insert(id);
  if (scores.masked == kNone) return make("Softmax", {scores.rest});
  // A masked score becomes 0, however the mask was applied. One that has no value still has none.
  const ValueId zero = typed_.add_constant(Tensor(fact(scores.rest).type.dtype, {}));
  const ValueId masked = in_full(scores);
  const ValueId level = make("Where", {masked, make("Mul", {scores.rest, zero}), scores.rest});
  const int64_t empty_rows = assumes_masks_          ? static_cast<int64_t>(EmptyRows::Excluded)
                             : softmax.is("Softmax") ? 0
                                                     : call(id).integer("empty_rows");
  return make("MaskedSoftmax", {level, masked}, {{"empty_rows", empty_rows}});
}

/// Where(IsNaN(p), 0, p) gives zeros for a wholly masked row, so p may as well.
ValueId MaskSplitter::guarded_softmax(NodeId id) {
  const std::vector<ValueId> operands = node(id).operands;
  const NodeId test = producer(operands[0]);
  const NodeId softmax = producer(operands[2]);
  if (!node(test).is("IsNaN") || node(test).operands[0] != operands[2] ||
      !is_all(fact(operands[1]).value, 0) || !node(softmax).is("MaskedSoftmax") ||
      call(softmax).integer("empty_rows") != static_cast<int64_t>(EmptyRows::NoValue))
    return kNone;
  replaced_.insert({id, test, softmax});
  const ValueId shares =
      make("MaskedSoftmax", node(softmax).operands, {{"empty_rows", static_cast<int64_t>(EmptyRows::Zeros)}});
  return make("Where", {make("IsNaN", {shares}), operands[1], shares});
}

bool MaskSplitter::is_filled_with(ValueId value, double number, std::set<NodeId>& passed) const {
  const Node& maker = graph().producer(value);
  const auto* filler = maker.is("ConstantOfShape") ? maker.attribute<Tensor>("value") : nullptr;
  passed.insert(producer(value));
  if (filler != nullptr && graph().producer(maker.operands[0]).is("Shape"))
    passed.insert(producer(maker.operands[0]));
  return is_all(filler != nullptr ? *filler : fact(value).value, number);
}

/// The x of a test that says, for each row, whether all of x in it is minus infinity. Else kNone.
ValueId MaskSplitter::scores_in_test_for_empty_rows(ValueId test, std::set<NodeId>& passed) const {
  bool is_negated = false;
  const auto next = [&](ValueId value) {
    for (; graph().producer(value).is("Not"); is_negated = !is_negated) {
      passed.insert(producer(value));
      value = graph().producer(value).operands[0];
    }
    passed.insert(producer(value));
    return producer(value);
  };
  const NodeId rows = next(test);
  if (!node(rows).is(is_negated ? "ReduceMax" : "ReduceMin") || !call(rows).flag("keepdims") ||
      !fact(node(rows).operands[0]).type.dims || !constraints(rows).empty())
    return kNone;
  const std::vector<bool> is_reduced = reduced_axes(call(rows));
  if (std::ranges::count(is_reduced, true) != 1 || !is_reduced.back()) return kNone;
  const Node& equality = node(next(node(rows).operands[0]));
  if (is_negated || !equality.is("Equal") || fact(equality.operands[1]).type.dims != Dims{} ||
      !is_filled_with(equality.operands[1], -HUGE_VAL, passed))
    return kNone;
  return equality.operands[0];
}

/// Where(all of a row of x is minus infinity, 0, Softmax(x)) is what MaskedSoftmax does for zeros.
ValueId MaskSplitter::safe_softmax(NodeId id) {
  const std::vector<ValueId> operands = node(id).operands;
  std::set<NodeId> passed{id, producer(operands[2])};
  const auto scores = scores_.find(operands[2]);
  if (scores == scores_.end() || scores_in_test_for_empty_rows(operands[0], passed) != scores->second ||
      !is_filled_with(operands[1], 0, passed) ||
      fact(node(id).results[0]).type.dims != fact(scores->second).type.dims)
    return kNone;
  std::ranges::copy_if(passed, std::inserter(replaced_, replaced_.end()),
                       [&](NodeId one) { return constraints(one).empty(); });
  const ValueId shares = make("MaskedSoftmax", {scores->second, typed_.add_constant(Tensor(DType::Bool, {}))},
                              {{"empty_rows", static_cast<int64_t>(EmptyRows::Zeros)}});
  const ValueId without = masked_softmax(producer(shares));
  return without != kNone ? without : shares;
}

ValueId MaskSplitter::without_masks(NodeId id) {
  const Node& added = node(id);
  if (added.results.size() != 1 || !is_float(fact(added.results[0]).type.dtype) ||
      fact(added.results[0]).undefined)
    return kNone;
  const ValueId result = added.results[0];
  if (added.is("MaskedSoftmax")) return masked_softmax(id);
  if (added.is("Softmax")) {
    const ValueId scores = added.operands[0];
    const bool is_over_rows = runs_over_rows(id);
    const ValueId shares = masked_softmax(id);
    if (is_over_rows) scores_[shares != kNone ? shares : result] = scores;
    return shares;
  }
  const auto* filler = added.is("ConstantOfShape") ? added.attribute<Tensor>("value") : nullptr;
  int distance = holds_mask(filler != nullptr ? *filler : fact(result).value) || scales_a_mask(added) ? 1 : 0;
  for (const int slot : carrying_slots(added)) {
    if (const int earlier = distance_to_mask(added.operands[slot]); earlier > 0)
      distance = std::max(distance, earlier + 1);
  }
  if (distance > 0 && distance <= kFarthestMask) distances_[result] = distance;
  if (!added.is("Where")) return kNone;
  const ValueId guarded = guarded_softmax(id);
  return guarded != kNone ? guarded : safe_softmax(id);
}

}  // namespace passproof::kernel
