#include "core/eval/op_call.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <stdexcept>

#include "core/eval/parts.h"
#include "core/eval/signature.h"
#include "core/support/limits.h"
#include "core/support/strings.h"

namespace passproof {

int OpCall::opset() const {
  if (node_.def->changed == 0)
    throw std::logic_error(node_.op + " reads its opset, but does not say when it changed");
  return std::min(node_.opset, node_.def->changed);
}

const Type& OpCall::type(int slot) const {
  check(has(slot), "operand {} is missing", slot);
  note_read(slot);
  return operands_[slot]->type;
}

const Fact& OpCall::operand(int slot) const {
  type(slot);
  seen_contents_ |= bit_of(slot);
  return *operands_[slot];
}

const Dims& OpCall::dims(int slot) const {
  const std::optional<Dims>& dims = type(slot).dims;
  if (!dims) throw NotStatic();
  return *dims;
}

const Dims& OpCall::dims(int slot, int required_rank) const {
  require(rank(slot) == required_rank, "operand {} must have rank {}, not {}", slot, required_rank,
          rank(slot));
  return dims(slot);
}

const Tensor& OpCall::in(int slot) const {
  if (!operand(slot).value) throw NotStatic();
  return operand(slot).value;
}

Dims OpCall::list(int slot, int64_t least) {
  const int64_t length = fixed(dims(slot, 1)[0]);
  if (std::optional<Dims> elements = operand(slot).integers()) return *std::move(elements);
  if (length > kMostFollowedElements) throw NotStatic();
  may_fail();
  Dims elements(length);
  std::ranges::generate(elements, [&] { return Dim::unknown(least); });
  return elements;
}

void OpCall::require_single(int slot) {
  if (!type(slot).dims) return may_fail();
  if (node_.is_borrowed || node_.def->has(kNative)) {
    require_equal(product(dims(slot)), 1, "the size of a scalar operand");
    return;
  }
  const Contested& point =
      "Any: an operand that should be one number is neither a scalar nor a list of one"_contested;
  // The specification knows no such node, and some kernels take the first element.
  leave_open(never_equal(product(dims(slot)), 1), point);
  contest(rank(slot) > 1, point);
  contest_unequal(product(dims(slot)), 1, point);
}

void OpCall::require_scalar(int slot) {
  require_single(slot);
  contest(
      type(slot).dims && rank(slot) > 0,
      "Any: an operand that should be a scalar is a list of one, which onnxruntime or onnx.checker refuses"_contested);
}

Dim OpCall::scalar(int slot, int64_t least) {
  require_single(slot);
  if (const std::optional<Dims> elements = operand(slot).integers()) return elements->front();
  may_fail();
  return Dim::unknown(least);
}

const Attribute& OpCall::attribute(std::string_view name) const {
  if (const auto found = node_.attributes.find(name); found != node_.attributes.end()) {
    note_read(name);
    return found->second;
  }
  // An attribute that a later opset added has its default in the earlier ones too.
  const Signature& signature = *node_.def->parsed;
  const Parameter* spec = signature.parameter(name, std::min(node_.opset, node_.def->changed));
  if (spec == nullptr) spec = signature.parameter(name, INT32_MAX);
  if (spec == nullptr || !spec->fallback) throw InvalidGraph("attribute '{}' is missing", name);
  return *spec->fallback;
}

void OpCall::note_read(std::string_view attribute) const {
  if (node_.def->parts == nullptr) return;
  if (const auto found = node_.attributes.find(attribute); found != node_.attributes.end())
    read_attributes_ |= uint64_t{1} << std::distance(node_.attributes.begin(), found);
}

Attributes OpCall::handed_on(std::string_view left_out) const {
  Attributes kept = node_.attributes;
  std::erase_if(kept, [&](const auto& entry) { return entry.first.starts_with(left_out); });
  for (const auto& entry : kept) note_read(entry.first);
  return kept;
}

std::string OpCall::unread() const {
  for (int slot = 0; slot < std::min(operand_count(), 64); ++slot) {
    if (has(slot) && (read_operands_ >> slot & 1U) == 0) return fmt::format("operand {}", slot);
  }
  int position = 0;
  for (const auto& [name, value] : node_.attributes) {
    if ((read_attributes_ >> position++ & 1U) != 0) continue;
    const Parameter* spec = node_.def->parsed->parameter(name, node_.opset);
    if (spec == nullptr ? name != kOpenedMark : !(spec->fallback && identical(*spec->fallback, value)))
      return "'" + name + "'";
  }
  return "";
}

bool OpCall::flag(std::string_view name) const {
  const int64_t value = integer(name);
  leave_open(value != 0 && value != 1,
             "Any: a flag is neither 0 nor 1, which tools read differently"_contested);
  return value == 1;
}

int OpCall::choice(std::string_view name, std::initializer_list<std::string_view> options) const {
  const auto* found = std::ranges::find(options, text(name));
  if (found == options.end()) {
    leave_open(
        !node_.is_borrowed && (text(name).empty() || std::ranges::count(options, lower_case(text(name))) > 0),
        "Any: a word is blank or in capitals, which some of onnxruntime's kernels accept"_contested);
    throw InvalidGraph("attribute '{}' must be one of {}, not '{}'", name, join(options, ", "), text(name));
  }
  return static_cast<int>(found - options.begin());
}

Ints OpCall::ints(std::string_view name, Ints fallback) const {
  if (const Ints* list = given<Ints>(name)) return *list;
  return fallback;
}

std::optional<Ints> OpCall::attribute_or_operand(std::string_view name, int slot) const {
  if (has(name)) return ints(name);
  if (!has(slot)) return std::nullopt;
  // Released tools write an Unsqueeze so, and every runtime takes it.
  contest_sizes(rank(slot) != 1 && !(rank(slot) == 0 && node_.is(prim::Unsqueeze)),
                "Any: an operand that should be a list has another rank"_contested);
  return in(slot).indices();
}

void OpCall::set_dims(int index, Dims dims) {
  if (index >= result_count()) return;
  for (const Dim& dim : dims) require_at_least(dim, 0, "a dimension of the result");
  results_[index].type.dims = std::move(dims);
}

void OpCall::set_rank(int index, int64_t rank) {
  if (index >= result_count() || evaluation_.running) return;
  require(rank >= 0, "the result would have a negative rank");
  limits().rank.enforce(rank);
  Dims dims(rank);
  std::ranges::generate(dims, [] { return Dim::unknown(); });
  results_[index].type.dims = std::move(dims);
}

void OpCall::set_elements(int index, Dims elements) {
  if (!std::ranges::all_of(elements, &Dim::is_constant)) {
    results_[index].elements = std::make_shared<const Dims>(std::move(elements));
    return;
  }
  Tensor& tensor = out(index);
  for (int64_t i = 0; i < tensor.size(); ++i) tensor.set(i, elements[i].constant());
}

Tensor& OpCall::out(int index) {
  Fact& fact = results_[index];
  if (!fact.value) {
    std::optional<Shape> shape = fact.type.static_shape();
    if (!shape) throw NotStatic();
    fact.value = Tensor(fact.type.dtype, *std::move(shape));
  }
  return fact.value;
}

void OpCall::set(int index, Tensor tensor) {
  if (index < result_count()) results_[index] = Fact::of(std::move(tensor));
}

Dim OpCall::require_equal(const Dim& a, const Dim& b, std::string_view what) {
  if (a == b) return a;
  if (never_equal(a, b)) throw Undefined("{} must agree, but {} is not {}", what, to_string(a), to_string(b));
  may_fail({Constraint::Kind::Equal, a, b});
  return b.is_constant() || (a.has_unknown() && !b.has_unknown()) ? b : a;
}

void OpCall::require_same_dims(const Dims& a, const Dims& b, std::string_view what) {
  if (a == b) return;
  if (!std::ranges::equal(a, b, std::not_fn(never_equal))) {
    throw Undefined("{} must agree in shape, but {} is not {}", what, to_string(a), to_string(b));
  }
  for (size_t axis = 0; axis < a.size(); ++axis) require_equal(a[axis], b[axis], what);
}

void OpCall::require_at_least(const Dim& dim, int64_t least, std::string_view what) {
  if (dim.least() >= least) return;
  if (dim.most() < least) throw Undefined("{} must be at least {}, not {}", what, least, to_string(dim));
  may_fail({Constraint::Kind::AtLeast, dim, least});
}

Dims OpCall::broadcast(const Dims& a, const Dims& b) {
  if (a.size() < b.size()) return broadcast(b, a);
  Dims result = a;
  for (size_t axis = 0; axis < b.size(); ++axis) {
    Dim& dim = result[a.size() - b.size() + axis];
    const Dim& other = b[axis];
    if (dim != other && dim != 1 && other != 1) {
      if (never_equal(dim, other) && never_equal(dim, 1) && never_equal(other, 1)) {
        throw Undefined("the shapes {} and {} do not broadcast", to_string(a), to_string(b));
      }
      may_fail({Constraint::Kind::Broadcasts, dim, other});
    }
    dim = passproof::broadcast(dim, other);
  }
  return result;
}

void OpCall::require_stretches(const Dims& from, const Dims& to, std::string_view what) {
  bool possible = from.size() <= to.size();
  for (size_t axis = 0; possible && axis < from.size(); ++axis) {
    const Dim& target = to[to.size() - from.size() + axis];
    if (from[axis] == target || from[axis] == 1) continue;
    possible = !never_equal(from[axis], target) || !never_equal(from[axis], 1);
    may_fail({Constraint::Kind::Stretches, from[axis], target});
  }
  if (!possible)
    throw Undefined("{} of shape {} does not broadcast to {}", what, to_string(from), to_string(to));
}

void OpCall::contest(bool applies, const Contested& point) const {
  // A run that measures noise has shaken the very numbers that decide this.
  if (applies && !node_.is_borrowed && !evaluation_.jitter && contested_.empty()) contested_ = point.reason;
}

void OpCall::contest_sizes(bool applies, const Contested& point) const {
  contest(applies, point);
  are_sizes_contested_ = are_sizes_contested_ || (applies && !contested_.empty());
}

int OpCall::unspecified(const Contested& point) const {
  if (!evaluation_.filler) throw Unsupported("{}", point.reason);
  if (evaluation_.unspecified.empty())
    evaluation_.unspecified = fmt::format("{}: {}", node_.op, point.reason);
  return *evaluation_.filler;
}

void OpCall::leave_open(bool applies, const Contested& point) const {
  if (!applies) return;
  are_sizes_contested_ = true;
  contested_ = point.reason;
  throw Unsupported("{}", point.reason);
}

void OpCall::contest_below(const Dim& size, const Dim& least, const Contested& point) {
  if (node_.is_borrowed || size.least() >= least.most()) return;
  const Dim lead = size - least;
  contest(lead.most() < 0, point);
  if (lead.least() < 0) may_fail({Constraint::Kind::AtLeast, size, least, true});
}

void OpCall::contest_unequal(const Dim& a, const Dim& b, const Contested& point) {
  if (node_.is_borrowed || a == b) return;
  contest(never_equal(a, b), point);
  may_fail({Constraint::Kind::Equal, a, b, true});
}

void OpCall::contest_if_empty(int slot, const Contested& point) {
  if (!has(slot) || node_.is_borrowed) return;
  const std::optional<Dims>& dims = operands_[slot]->type.dims;
  if (!dims) return may_fail();
  for (const Dim& size : *dims) contest_below(size, 1, point);
  are_sizes_contested_ = are_sizes_contested_ || !contested_.empty();
}

Random OpCall::random() {
  if (evaluation_.draws == Draws::Refused) throw Unsupported("a random draw has no single right result");
  if (const auto* seed = node_.attribute<float>("seed"))
    return Random(std::bit_cast<uint32_t>(*seed) + evaluation_.turn);
  if (const auto* seed = node_.attribute<int64_t>("seed")) return Random(*seed + evaluation_.turn);
  return {evaluation_.draw_seed,
          evaluation_.draws == Draws::Shared ? 0U : ++evaluation_.draw_count + uint64_t{0}};
}

void OpCall::spend(int64_t elements, int64_t steps_each) const {
  const auto steps = static_cast<int64_t>(std::min<Wide>(Wide{elements} * steps_each, INT64_MAX));
  if (!evaluation_.running && steps > kFoldLimit * kFoldLimit * 16)
    throw Unsupported("too much work to fold");
  limits().steps.enforce(steps);
  // One step of a tight loop costs far less than producing an element does.
  evaluation_.work += steps / 16;
}

int normalize_axis(int64_t axis, int64_t rank) {
  OpCall::require(axis >= -rank && axis < rank, "axis {} is out of range for rank {}", axis, rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

std::vector<int> normalize_axes(const Ints& axes, int64_t rank) {
  std::vector<int> result;
  for (const int64_t axis : axes) {
    const int normalized = normalize_axis(axis, rank);
    OpCall::require(std::ranges::find(result, normalized) == result.end(), "axis {} is named twice",
                    normalized);
    result.push_back(normalized);
  }
  return result;
}

int64_t normalize_index(int64_t index, int64_t size) {
  OpCall::require(index >= -size && index < size, "index {} is out of range for size {}", index, size);
  return index < 0 ? index + size : index;
}

int64_t fixed(const Dim& dim) {
  if (!dim.is_constant()) throw NotStatic();
  return dim.constant();
}

void throw_absence(const std::shared_ptr<const Absence>& absence) {
  if (!absence) throw NotStatic();
  if (absence->unsupported) throw Unsupported("{}", absence->message);
  throw Undefined("{}", absence->message);
}

void apply_shape_rule(OpCall& op) {
  const OpDef& def = *op.node().def;
  for (int slot = 0; def.has(kNeedsElements) && slot < op.operand_count(); ++slot)
    op.contest_if_empty(
        slot,
        "Many: an operand has no elements, on which onnxruntime's kernel fails or gives another result"_contested);
  if (def.shape != nullptr) def.shape(op);
}

bool is_unchecked(const Node& node) { return node.def->has(kUnchecked) && !node.is_borrowed; }

void same_shape(OpCall& op) {
  for (Fact& result : op.results()) result.type.dims = op.type(0).dims;
}

}  // namespace passproof
