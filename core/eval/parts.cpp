#include "core/eval/parts.h"

#include <algorithm>
#include <numeric>

#include "core/eval/evaluate.h"
#include "core/eval/plans.h"
#include "core/eval/registry.h"
#include "core/eval/shaking.h"
#include "core/eval/signature.h"

namespace passproof {
namespace {

bool is_short_float(DType dtype) { return is_float(dtype) && byte_width(dtype) == 2; }

void evaluate_in_f32(OpCall& op) {
  Facts widened(op.operand_count());
  std::vector<const Fact*> operands = op.operands();
  for (int slot = 0; slot < op.operand_count(); ++slot) {
    if (!op.has(slot) || !is_short_float(op.dtype(slot))) continue;
    // An optimizer that folds the operator may well do so in the short type.
    const Tensor operand = op.evaluation().jitter ? shaken_operand(op, slot) : op.in(slot);
    operands[slot] = &(widened[slot] = Fact::of(operand.converted(DType::F32)));
  }
  // An argument that repeats an operand's type widens with it.
  Node node = op.node();
  for (const Parameter& parameter : node.def->parsed->parameters) {
    const auto* type =
        parameter.kind == ParameterKind::DType ? node.attribute<int64_t>(parameter.name) : nullptr;
    const auto repeats = [&](const Fact* operand) {
      return operand != nullptr && is_short_float(operand->type.dtype) &&
             static_cast<int64_t>(operand->type.dtype) == *type;
    };
    if (type != nullptr && std::ranges::any_of(op.operands(), repeats))
      node.attributes[parameter.name] = static_cast<int64_t>(DType::F32);
  }
  OpCall wide(node, operands, op.evaluation());
  for (int index = 0; index < op.result_count(); ++index) wide.result(index).type = op.result(index).type;
  apply_shape_rule(wide);
  evaluate_parts(wide);
  for (int index = 0; index < op.result_count(); ++index) {
    Tensor& narrow = op.result(index).value;
    const Tensor& result = wide.result(index).value;
    if (narrow) narrow = result ? result.converted(narrow.dtype()) : result;
  }
}

}  // namespace

Parts::Parts(OpCall& whole) : whole_(whole) {
  expansion_.graph.opset = kNewestOpset;
  constexpr size_t kUsualParts = 16;
  expansion_.graph.nodes.reserve(kUsualParts);
  expansion_.graph.values.reserve(kUsualParts);
  expansion_.facts.reserve(kUsualParts);
  expansion_.graph.inputs.reserve(whole.operands().size());
  for (const Fact* operand : whole.operands()) {
    if (operand != nullptr) sources_.push_back(OpCall::bit_of(static_cast<int>(operands_.size())));
    operands_.push_back(operand != nullptr ? expansion_.add_input("", *operand) : kNone);
  }
  whole.take_seen_contents();
}

DType Parts::dtype(ValueId part) const {
  if (type(part).dtype == DType::Unknown) throw NotStatic();
  return type(part).dtype;
}

Dims Parts::dims(ValueId part) const {
  const std::optional<Dims>& dims = type(part).dims;
  if (!dims) throw NotStatic();
  return *dims;
}

NodeId Parts::add(std::string_view op, std::vector<ValueId> operands, int result_count,
                  Attributes attributes) {
  if (const auto mark = attributes.find(kOpenedMark); mark != attributes.end()) attributes.erase(mark);
  Node node = make_node(op, std::move(operands), std::move(attributes), kNewestOpset);
  node.is_borrowed = is_borrowing_;
  Evaluation& evaluation = whole_.evaluation();
  // It is the whole that a message should name.
  std::shared_ptr<const Absence> contested = std::exchange(evaluation.first_contested, nullptr);
  uint64_t read = 0;
  for (const ValueId operand : node.operands)
    read |= operand == kNone || only_measures(node) ? 0 : sources(operand);
  const int64_t work = evaluation.work;
  const NodeId id = expansion_.add(std::move(node), result_count, evaluation);
  work_.resize(id);
  work_.push_back(evaluation.work - work);
  sources_.resize(expansion_.facts.size() - result_count);
  sources_.resize(expansion_.facts.size(), read);
  contested.swap(evaluation.first_contested);
  if (contested) whole_.contest_part(contested->message.substr(contested->message.find(": ") + 2));
  for (const ValueId result : expansion_.graph.nodes[id].results) {
    const Fact& part = expansion_.facts[result];
    if (part.undefined) throw_absence(part.undefined);
    if (part.conditional) whole_.part_may_fail();
  }
  return id;
}

std::vector<ValueId> Parts::several(std::string_view op, std::vector<ValueId> operands, int result_count,
                                    Attributes attributes) {
  const NodeId id = add(op, std::move(operands), result_count, std::move(attributes));
  return expansion_.graph.nodes[id].results;
}

std::vector<ValueId> Parts::borrowed(std::string_view op, std::vector<ValueId> operands, int result_count,
                                     Attributes attributes) {
  const bool was_borrowing = std::exchange(is_borrowing_, true);
  std::vector<ValueId> results = several(op, std::move(operands), result_count, std::move(attributes));
  is_borrowing_ = was_borrowing;
  return results;
}

ValueId Parts::operator()(std::string_view op, std::vector<ValueId> operands, Attributes attributes) {
  const NodeId id = add(op, std::move(operands), 1, std::move(attributes));
  return expansion_.graph.nodes[id].results.front();
}

ValueId Parts::number(double value, ValueId like) {
  const ValueId part = constant(Tensor::scalar(dtype(like), value));
  numbers_.emplace_back(part, value);
  outgrows_its_type_ =
      outgrows_its_type_ || (is_short_float(dtype(like)) && round_to(dtype(like), value) != value);
  return part;
}

std::optional<double> Parts::unrounded(ValueId part) const {
  const auto found = std::ranges::find(numbers_, part, &std::pair<ValueId, double>::first);
  return found == numbers_.end() ? std::nullopt : std::optional(found->second);
}

ValueId Parts::cast(ValueId part, DType to) {
  return dtype(part) == to ? part : (*this)("Cast", {part}, {{"to", static_cast<int64_t>(to)}});
}

ValueId Parts::shape(ValueId part, int64_t first, int64_t last) {
  return (*this)("Shape", {part}, {{"start", first}, {"end", last}});
}

ValueId Parts::positions(ValueId part, int64_t axis) {
  const ValueId length = reshape(shape(part, axis, axis + 1), {list({})});
  return (*this)("Range", {number(0, length), length, number(1, length)});
}

ValueId Parts::reshape(ValueId part, std::vector<ValueId> pieces) {
  const ValueId target = pieces.size() == 1 ? pieces[0] : (*this)("Concat", std::move(pieces), {{"axis", 0}});
  return (*this)("Reshape", {part, target}, {{"allowzero", 1}});
}

ValueId Parts::unsqueeze(ValueId part, const Ints& axes) {
  return axes.empty() ? part : (*this)("Unsqueeze", {part, list(axes)});
}

ValueId Parts::slice(ValueId part, int64_t axis, int64_t start, int64_t end, int64_t step) {
  return (*this)("Slice", {part, list({start}), list({end}), list({axis}), list({step})});
}

ValueId Parts::reduce(std::string_view op, ValueId part, const Ints& axes, bool keep_dims) {
  return (*this)(op, {part, list(axes)}, {{"keepdims", keep_dims ? 1 : 0}, {"noop_with_empty_axes", 1}});
}

ValueId Parts::without_wrapping(ValueId indices) {
  const ValueId wide = cast(indices, DType::I64);
  // The check stands apart from the result, so that a proof of the values need not know that it has passed.
  (*this)(
      "Gather",
      {list({0}), (*this)("Where", {(*this)("Less", {wide, integer(0)}), integer(INT64_MAX), integer(0)})});
  return wide;
}

void Parts::yield(const std::vector<ValueId>& results) {
  for (const ValueId result : results) {
    if (std::ssize(expansion_.graph.outputs) < whole_.result_count()) expansion_.graph.add_output(result);
  }
  check(std::ssize(expansion_.graph.outputs) == whole_.result_count(), "it has too many results");
}

void expand(Parts& parts) {
  OpCall& op = parts.op();
  op.node().def->parts(parts);
  if (const std::string unread = op.unread(); !unread.empty()) {
    op.contest_part(
        fmt::format("{}, here {}",
                    "Any: the definition does not read all that the node is given"_contested.reason, unread));
    throw Unsupported("{}", op.contested());
  }
}

void evaluate_parts(OpCall& op) {
  std::optional<bool> outgrows_its_type = follow_plan(op);
  if (!outgrows_its_type) {
    Parts parts(op);
    const int64_t work = op.evaluation().work;
    expand(parts);
    for (int index = 0; index < op.result_count(); ++index)
      op.result(index) = parts.expansion().facts[parts.expansion().graph.outputs[index].value];
    outgrows_its_type = parts.outgrows_its_type();
    keep_plan(parts, op.evaluation().work - work);
  }
  const auto is_known = [](const Fact* operand) { return operand == nullptr || operand->value; };
  const auto is_short = [](const Fact* operand) {
    return operand != nullptr && is_short_float(operand->type.dtype);
  };
  if (*outgrows_its_type && std::ranges::all_of(op.operands(), is_known) &&
      std::ranges::any_of(op.operands(), is_short))
    evaluate_in_f32(op);
}

Ints axes_between(int64_t first, int64_t last) {
  Ints axes(std::max<int64_t>(last - first, 0));
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

Ints inverse_of(const Ints& order) {
  Ints inverse(order.size());
  for (size_t axis = 0; axis < order.size(); ++axis) inverse[order[axis]] = static_cast<int64_t>(axis);
  return inverse;
}

}  // namespace passproof
