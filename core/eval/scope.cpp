#include "core/eval/scope.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/eval/parts.h"
#include "core/eval/signature.h"
#include "core/ir/queries.h"

namespace passproof {
namespace {

/// Over the reals, its results are finite if its operands are.
bool keeps_finite(const Node& node) {
  const auto is_finite_attribute = [](const auto& entry) {
    const auto is_finite_number = [](float number) { return std::isfinite(number); };
    const auto* number = std::get_if<float>(&entry.second);
    const auto* numbers = std::get_if<std::vector<float>>(&entry.second);
    const auto* tensor = std::get_if<Tensor>(&entry.second);
    return (number == nullptr || is_finite_number(*number)) && (tensor == nullptr || is_finite(*tensor)) &&
           (numbers == nullptr || std::ranges::all_of(*numbers, is_finite_number));
  };
  const auto in_body = [](const Body& body) { return std::ranges::all_of(body.graph->nodes, keeps_finite); };
  if (node.def == nullptr || !std::ranges::all_of(node.attributes, is_finite_attribute)) return false;
  const Slot* result = node.def->parsed->results.empty() ? nullptr : &node.def->parsed->result(0);
  if (!node.bodies.empty()) return std::ranges::all_of(node.bodies, in_body);
  return node.def->has(kFinite | kBounded | kRounds | kMoves | kKeepsOrder) ||
         (result != nullptr && !result->allows(DType::F32) && std::has_single_bit(result->dtypes));
}

bool may_have_pole(const Node& node) {
  const auto in_body = [](const Body& body) { return std::ranges::any_of(body.graph->nodes, may_have_pole); };
  return node.def == nullptr || node.def->parts != nullptr || std::ranges::any_of(node.bodies, in_body) ||
         (node.def->has(kElementwise) && node.def->has(kRounds) && !node.def->has(kTotal));
}

/// The identity of a Max or a Min, as in a Clip that is open on one side.
bool always_loses(const Node& reader, const Tensor& constant) {
  return (reader.is(prim::Max) || reader.is(prim::Min)) && reader.operands.size() == 2 &&
         constant.size() == 1 && constant.real(0) == (reader.is(prim::Max) ? -HUGE_VAL : HUGE_VAL);
}

}  // namespace

bool decides(const Node& node, const Facts& facts) {
  return node.def == nullptr || node.def->has(kStep | kWatchesNan) ||
         std::ranges::any_of(node.results,
                             [&](ValueId result) { return !is_float(facts[result].type.dtype); });
}

bool may_draw(const Node& node) {
  const bool is_inert = node.is(prim::Dropout) && node.operands.size() < 3;
  return (node.def != nullptr && node.def->draws != nullptr && !is_inert) ||
         std::ranges::any_of(
             node.bodies, [](const Body& body) { return std::ranges::any_of(body.graph->nodes, may_draw); });
}

OpCall Scope::call(NodeId id) const {
  std::vector<const Fact*> operands;
  operands.reserve(node(id).operands.size());
  for (const ValueId operand : node(id).operands)
    operands.push_back(operand == kNone ? nullptr : &fact(operand));
  OpCall op(node(id), std::move(operands), inference_);
  assign_result_types(op);
  return op;
}

/// A mask that is known is the definition's to judge, and one that is an input is taken to stay clear of the
/// end of its range.
bool Scope::may_hide_a_row(NodeId id, const OpCall::Mask& mask) const {
  if (assumes_masks_ || mask.slot == kNone) return !assumes_masks_;
  const ValueId operand = node(id).operands[mask.slot];
  if (fact(operand).value) return false;
  const DType type = fact(operand).type.dtype;
  std::set<ValueId> seen;
  for (std::vector waiting{operand}; !waiting.empty();) {
    const ValueId value = waiting.back();
    waiting.pop_back();
    if (value == kNone || !is_float(fact(value).type.dtype) || !seen.insert(value).second) continue;
    const Tensor& known = fact(value).value;
    for (int64_t at = 0; at < known.size(); ++at) {
      if (std::abs(known.real(at)) == largest_finite(type) ||
          (mask.minds_infinity && std::isinf(known.real(at))))
        return true;
    }
    if (!known) std::ranges::copy(node(producer(value)).operands, std::back_inserter(waiting));
  }
  return false;
}

const Scope* Scope::parts(NodeId id) const {
  if (node(id).def == nullptr || node(id).def->parts == nullptr || fact(node(id).results[0]).undefined ||
      fact(node(id).results[0]).contested)
    return nullptr;
  if (!parts_.contains(id)) parts_.emplace(id, expand(id));
  return parts_.at(id).get();
}

std::unique_ptr<Scope> Scope::expand(NodeId id) const {
  OpCall op = call(id);
  Parts parts(op);
  try {
    apply_shape_rule(op);
    passproof::expand(parts);
  } catch (const std::exception&) {
    return nullptr;
  }
  if (std::ranges::any_of(op.masks(), [&](const OpCall::Mask& mask) { return may_hide_a_row(id, mask); }))
    return nullptr;
  auto scope = std::make_unique<Scope>();
  for (ValueId part = 0; part < parts.expansion().graph.value_count(); ++part) {
    if (const std::optional<double> number = parts.unrounded(part)) scope->unrounded_[part] = *number;
  }
  for (int slot = 0; slot < op.operand_count(); ++slot) {
    if (op.has(slot)) scope->slots_.push_back(slot);
  }
  scope->typed_ = std::move(parts.expansion());
  scope->outer_ = this;
  scope->owner_ = id;
  scope->owner_constraints_ = op.constraints();
  return scope;
}

std::optional<double> Scope::unrounded(ValueId value) const {
  return unrounded_.contains(value) ? std::optional(unrounded_.at(value)) : std::nullopt;
}

std::vector<Constraint> Scope::constraints(NodeId id) const {
  const Node& asked = node(id);
  if (const Scope* inner = parts(id)) return inner->owner_constraints_;
  if (asked.def == nullptr || asked.def->shape == nullptr || asked.results.empty() ||
      fact(asked.results[0]).undefined || fact(asked.results[0]).contested || !asked.bodies.empty())
    return {Constraint()};
  if (!fact(asked.results[0]).conditional) return {};
  OpCall op = call(id);
  try {
    apply_shape_rule(op);
  } catch (const std::exception&) {
    op.may_fail();
  }
  // The kernel may have been what gave up.
  return op.constraints().empty() ? std::vector{Constraint()} : op.constraints();
}

bool Scope::may_be_infinite(ValueId value) const {
  while (std::ssize(infinite_) <= value)
    infinite_.push_back(find_infinite(static_cast<ValueId>(infinite_.size())));
  return infinite_[value];
}

bool Scope::varies(ValueId value) const {
  for (auto next = static_cast<ValueId>(varying_.size()); next <= value; ++next) {
    const Node& source = graph().producer(next);
    bool found = !source.is_parameter() ? has_identity(source)
                 : outer_ != nullptr    ? outer_->varies(outer_->node(owner_).operands[slot_of(next)])
                                        : inputs_.at(next).varies;
    for (size_t slot = 0; !found && slot < source.operands.size(); ++slot)
      found = source.operands[slot] != kNone && source.def->parsed->operand(slot).value_relevant &&
              varying_[source.operands[slot]];
    varying_.push_back(found);
  }
  return varying_[value];
}

bool Scope::has_pole(NodeId id) const {
  const Scope* inner = parts(id);
  for (NodeId part = 0; inner != nullptr && part < inner->graph().node_count(); ++part) {
    if (inner->has_pole(part)) return true;
  }
  return inner == nullptr && may_have_pole(node(id));
}

bool Scope::divides(NodeId id) const {
  const Node& own = node(id);
  const Scope* inner = parts(id);
  for (NodeId part = 0; inner != nullptr && part < inner->graph().node_count(); ++part) {
    if (inner->divides(part)) return true;
  }
  if (!own.is(prim::Div) && !own.is(prim::Pow))
    return own.is(prim::Reciprocal) || (!own.bodies.empty() && has_pole(id));
  const Tensor& second = fact(own.operands[1]).value;
  bool is_safe = static_cast<bool>(second);
  for (int64_t at = 0; is_safe && at < second.size(); ++at)
    is_safe = own.is(prim::Div) ? second.real(at) != 0 : second.real(at) > 0;
  return is_float(fact(own.results[0]).type.dtype) && !is_safe;
}

bool Scope::drops_signs(NodeId id) const {
  const Node& own = node(id);
  if (own.is(prim::Mul)) return own.operands[0] == own.operands[1];
  if (own.is(prim::Pow)) {
    const Tensor& exponent = fact(own.operands[1]).value;
    return exponent.size() == 1 && exponent.real(0) == 2;
  }
  if (const auto* idles = own.attribute<int64_t>("noop_with_empty_axes"); idles != nullptr && *idles != 0)
    return false;
  constexpr std::array kEven{
      prim::Abs,     prim::Exp,    prim::ReduceL1, prim::ReduceL2, prim::ReduceSumSquare,
      prim::Sigmoid, prim::Softmax};
  return std::ranges::any_of(kEven, [&](Op op) { return own.is(op); });
}

bool Scope::find_infinite(ValueId value) const {
  const Node& source = graph().producer(value);
  const DType type = fact(value).type.dtype;
  if (is_integer(type) || type == DType::Bool) return false;
  if (source.is_parameter()) {
    return outer_ != nullptr ? outer_->may_be_infinite(outer_->node(owner_).operands[slot_of(value)])
                             : inputs_.at(value).may_be_infinite;
  }
  if (source.is_constant())
    return unrounded(value) ? !std::isfinite(*unrounded(value)) : !is_finite(source.payload());
  if (source.def == nullptr || fact(value).contested ||
      (fact(value).value && outer_ == nullptr && !is_finite(fact(value).value)))
    return true;
  if (source.def->has(kBounded)) return false;
  if (const Scope* inner = parts(producer(value)))
    return inner->may_be_infinite(inner->graph().outputs[graph().values[value].index].value);
  const std::optional<Dims>& dims =
      source.def->has(kExtreme) ? fact(source.operands[0]).type.dims : std::nullopt;
  if (dims ? product(*dims).least() < 1 : !keeps_finite(source)) return true;
  int losers = 0;
  for (size_t slot = 0; slot < source.operands.size(); ++slot) {
    const ValueId operand = source.operands[slot];
    if (operand == kNone || !source.def->parsed->operand(slot).value_relevant || !infinite_[operand])
      continue;
    if (!always_loses(source, fact(operand).value) || ++losers > 1) return true;
  }
  return false;
}

}  // namespace passproof
