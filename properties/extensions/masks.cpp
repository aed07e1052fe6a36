#include "properties/extensions/masks.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/eval/assumptions.h"
#include "core/eval/registry.h"
#include "core/eval/signature.h"
#include "core/prim/reduce.h"
#include "core/prim/softmax.h"

namespace passproof::kernel {
namespace {

constexpr int kFarthestMask = 64;
/// An assumed mask that has been scaled or shifted to above this hides too little.
constexpr double kWeakestMask = -500;

bool is_all(const Tensor& tensor, double number) {
  for (int64_t at = 0; at < tensor.size(); ++at) {
    if (tensor.real(at) != number || std::signbit(tensor.real(at)) != std::signbit(number)) return false;
  }
  return static_cast<bool>(tensor);
}

}  // namespace

double MaskSplitter::weakest_mask(const Tensor& tensor) const {
  double weakest = NAN;
  // Every weight of a model comes through here, and nearly all are done with by their peak.
  const double largest = is_float(tensor.dtype()) ? peak(tensor) : 0;
  for (int64_t at = 0; (std::isnan(largest) || is_mask(-largest)) && at < tensor.size(); ++at) {
    if (is_mask(tensor.real(at))) weakest = std::fmax(weakest, tensor.real(at));
  }
  return std::fmin(weakest, 0);
}

/// The operands whose masked elements are masked in the result too.
std::vector<int> MaskSplitter::carrying_slots(const Node& node) const {
  std::vector<int> slots;
  if (node.def == nullptr || node.results.size() != 1 || node.attributes.contains("value")) return slots;
  const bool scales =
      (node.is(prim::Mul) || node.is(prim::Div)) && fact(node.operands[1]).value.size() == 1 &&
      std::isnormal(fact(node.operands[1]).value.real(0)) && fact(node.operands[1]).value.real(0) > 0;
  if (scales || (node.is(prim::Sub) && !reached_.contains(node.operands[1])) ||
      ((node.is(prim::Cast) || node.is(prim::CastLike)) && !is_narrow(fact(node.results[0]).type.dtype)))
    return {0};
  if (!node.is(prim::Add) && !node.is(prim::Where) && !node.def->has(kMoves | kKeepsOrder)) return slots;
  for (int slot = 0; slot < std::ssize(node.operands); ++slot) {
    if (node.operands[slot] != kNone && shares_result_type(node, slot)) slots.push_back(slot);
  }
  return slots;
}

/// As in (1 - mask) * -10000.
bool MaskSplitter::scales_a_mask(const Node& node) const {
  return assumes_masks_ && node.is(prim::Mul) && std::ranges::count_if(node.operands, [&](ValueId operand) {
                                                   return fact(operand).value.size() == 1 &&
                                                          weakest_mask(fact(operand).value) < 0 &&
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
  const ValueId masked = part.masked != kNone ? part.masked : constant(Tensor(DType::Bool, {}));
  const std::optional<Dims>& dims = fact(part.rest).type.dims;
  return dims && fact(masked).type.dims == dims
             ? masked
             : make(prim::Expand, {masked, make(prim::Shape, {part.rest})});
}

ValueId MaskSplitter::either(ValueId a, ValueId b) {
  return a == kNone ? b : b == kNone ? a : make(prim::Or, {a, b});
}

MaskSplitter::Split MaskSplitter::split(ValueId value) {
  if (!reached_.contains(value)) return {value};
  if (!splits_.contains(value)) splits_.emplace(value, split_anew(value));
  return splits_.at(value);
}

MaskSplitter::Split MaskSplitter::split_anew(ValueId value) {
  if (weakest_mask(fact(value).value) < 0) {
    const auto [rest, masked] = split_tensor(fact(value).value);
    return {constant(rest), constant(masked)};
  }
  const Node original = graph().producer(value);
  if (original.is(prim::ConstantOfShape)) {
    const auto [rest, masked] = split_tensor(*original.attribute<Tensor>("value"));
    return {make(original.op, original.operands, {{"value", rest}}), constant(masked.reshaped({}))};
  }
  if (scales_a_mask(original)) {
    const ValueId factor = original.operands[weakest_mask(fact(original.operands[0]).value) < 0 &&
                                                     fact(original.operands[0]).value.size() == 1
                                                 ? 1
                                                 : 0];
    const DType type = fact(value).type.dtype;
    const ValueId masked = make(prim::Equal, {factor, constant(Tensor::scalar(type, 1))});
    return {make(prim::Where, {masked, constant(Tensor(type, {})), value}), masked};
  }
  Node rest = original;
  Node masked = original;
  ValueId any = kNone;
  const bool moves = original.def->has(kMoves | kKeepsOrder);
  for (const int slot : carrying_slots(original)) {
    const Split part = split(original.operands[slot]);
    rest.operands[slot] = part.rest;
    if (moves) masked.operands[slot] = in_full(part);
    if (original.is(prim::Where))
      masked.operands[slot] = part.masked != kNone ? part.masked : constant(Tensor(DType::Bool, {}));
    if (!moves && !original.is(prim::Where)) any = either(any, part.masked);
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
  const int64_t axis = node(softmax).is(prim::Softmax) ? call(softmax).integer("axis") : -1;
  return dims && !dims->empty() && (axis == -1 || axis == std::ssize(*dims) - 1);
}

ValueId MaskSplitter::masked_softmax(NodeId id) {
  const Node softmax = node(id);
  if (!runs_over_rows(id)) return kNone;
  Split scores = split(softmax.operands[0]);
  if (softmax.is(prim::Softmax) && scores.masked == kNone) return kNone;
  if (softmax.is(prim::MaskedSoftmax) && !is_all(fact(softmax.operands[1]).value, 0))
    scores.masked = either(scores.masked, softmax.operands[1]);
  if (scores.masked != kNone && is_all(fact(scores.masked).value, 0) && !may_be_infinite(scores.rest))
    scores.masked = kNone;
  if (scores.masked == kNone && may_be_infinite(scores.rest)) return kNone;
  if (scores.masked == kNone && softmax.is(prim::MaskedSoftmax)) unguarded_.push_back(scores.rest);
  if (constraints(id).empty()) replaced_.insert(id);
  if (scores.masked == kNone) return make(prim::Softmax, {scores.rest});
  // A masked score becomes 0, however the mask was applied. One that has no value still has none.
  const ValueId zero = constant(Tensor(fact(scores.rest).type.dtype, {}));
  const ValueId masked = in_full(scores);
  const ValueId level = make(prim::Where, {masked, make(prim::Mul, {scores.rest, zero}), scores.rest});
  const int64_t empty_rows = assumes_masks_              ? static_cast<int64_t>(EmptyRows::Excluded)
                             : softmax.is(prim::Softmax) ? 0
                                                         : call(id).integer("empty_rows");
  return make(prim::MaskedSoftmax, {level, masked}, {{"empty_rows", empty_rows}});
}

/// Where(IsNaN(p), 0, p) gives zeros for a wholly masked row, so p may as well.
ValueId MaskSplitter::guarded_softmax(NodeId id) {
  const std::vector<ValueId> operands = node(id).operands;
  const NodeId test = producer(operands[0]);
  const NodeId softmax = producer(operands[2]);
  if (!node(test).is(prim::IsNaN) || node(test).operands[0] != operands[2] ||
      !is_all(fact(operands[1]).value, 0) || !node(softmax).is(prim::MaskedSoftmax) ||
      call(softmax).integer("empty_rows") != static_cast<int64_t>(EmptyRows::NoValue))
    return kNone;
  replaced_.insert({id, test, softmax});
  const ValueId shares = make(prim::MaskedSoftmax, node(softmax).operands,
                              {{"empty_rows", static_cast<int64_t>(EmptyRows::Zeros)}});
  return make(prim::Where, {make(prim::IsNaN, {shares}), operands[1], shares});
}

bool MaskSplitter::is_filled_with(ValueId value, double number, std::set<NodeId>& passed) const {
  const Node& maker = graph().producer(value);
  const auto* filler = maker.is(prim::ConstantOfShape) ? maker.attribute<Tensor>("value") : nullptr;
  passed.insert(producer(value));
  if (filler != nullptr && graph().producer(maker.operands[0]).is(prim::Shape))
    passed.insert(producer(maker.operands[0]));
  return is_all(filler != nullptr ? *filler : fact(value).value, number);
}

/// The x of a test that says, for each row, whether all of x in it is minus infinity. Else kNone.
ValueId MaskSplitter::scores_in_test_for_empty_rows(ValueId test, std::set<NodeId>& passed) const {
  bool is_negated = false;
  const auto next = [&](ValueId value) {
    for (; graph().producer(value).is(prim::Not); is_negated = !is_negated) {
      passed.insert(producer(value));
      value = graph().producer(value).operands[0];
    }
    passed.insert(producer(value));
    return producer(value);
  };
  const NodeId rows = next(test);
  if (!node(rows).is(is_negated ? prim::ReduceMax : prim::ReduceMin) || !call(rows).flag("keepdims") ||
      !fact(node(rows).operands[0]).type.dims || !constraints(rows).empty())
    return kNone;
  const std::vector<bool> is_reduced = reduced_axes(call(rows));
  if (std::ranges::count(is_reduced, true) != 1 || !is_reduced.back()) return kNone;
  const Node& equality = node(next(node(rows).operands[0]));
  if (is_negated || !equality.is(prim::Equal) || fact(equality.operands[1]).type.dims != Dims{} ||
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
  const ValueId shares = make(prim::MaskedSoftmax, {scores->second, constant(Tensor(DType::Bool, {}))},
                              {{"empty_rows", static_cast<int64_t>(EmptyRows::Zeros)}});
  const ValueId without = masked_softmax(producer(shares));
  return without != kNone ? without : shares;
}

void MaskSplitter::follow_masks(const Node& added) {
  const auto* filler = added.is(prim::ConstantOfShape) ? added.attribute<Tensor>("value") : nullptr;
  const double own = weakest_mask(filler != nullptr ? *filler : fact(added.results[0]).value);
  if (own < 0 || scales_a_mask(added))
    return void(reached_[added.results[0]] = {1, std::min(own, kMaskLevel)});
  Reach reach;
  for (const int slot : carrying_slots(added)) {
    if (!reached_.contains(added.operands[slot])) continue;
    auto [distance, level] = reached_.at(added.operands[slot]);
    const Tensor& other = fact(added.operands[added.operands.size() == 2 ? 1 - slot : slot]).value;
    if (added.is(prim::Mul) || added.is(prim::Div))
      level *= added.is(prim::Mul) ? other.real(0) : 1 / other.real(0);
    if ((added.is(prim::Add) || added.is(prim::Sub)) && other && weakest_mask(other) == 0)
      level += peak(other);

    reach = {std::max(reach.distance, distance + 1), level <= reach.level ? reach.level : level};
  }
  if (reach.distance > 0 && reach.distance <= kFarthestMask && reach.level <= kWeakestMask)
    reached_[added.results[0]] = reach;
}

ValueId MaskSplitter::without_masks(NodeId id) {
  const Node& added = node(id);
  if (added.results.size() != 1 || !is_float(fact(added.results[0]).type.dtype) ||
      fact(added.results[0]).undefined)
    return kNone;
  const ValueId result = added.results[0];
  if (added.is(prim::MaskedSoftmax)) return masked_softmax(id);
  if (added.is(prim::Softmax)) {
    const ValueId scores = added.operands[0];
    const bool is_over_rows = runs_over_rows(id);
    const ValueId shares = masked_softmax(id);
    if (is_over_rows) scores_[shares != kNone ? shares : result] = scores;
    return shares;
  }
  follow_masks(added);
  if (!added.is(prim::Where)) return kNone;
  const ValueId guarded = guarded_softmax(id);
  return guarded != kNone ? guarded : safe_softmax(id);
}

}  // namespace passproof::kernel
