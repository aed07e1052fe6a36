#include "dialects/aten/ops/call.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

namespace passproof::aten {
namespace {

const Contested& beyond_its_type() {
  return "aten, many: a Python number does not fit the tensor's type, and kernels raise, wrap it or keep it wide"_contested;
}

/// Bools, integers and floats, in this order.
int category(DType dtype) { return is_float(dtype) ? 2 : dtype == DType::Bool ? 0 : 1; }

/// Operands of lower standing only count if they are of a higher category.
DType outranked(DType higher, DType lower) {
  if (higher == DType::Unknown || lower == DType::Unknown) return higher == DType::Unknown ? lower : higher;
  return category(lower) > category(higher) ? lower : higher;
}

}  // namespace

DType promote_types(DType a, DType b) {
  if (a == b || b == DType::Unknown) return a;
  if (a == DType::Unknown) return b;
  if (category(a) != category(b)) return category(a) > category(b) ? a : b;
  if (is_float(a)) return byte_width(a) == byte_width(b) ? DType::F32 : byte_width(a) > byte_width(b) ? a : b;
  for (const DType dtype : {a, b})
    check(!is_unsigned(dtype) || dtype == DType::U8, "PyTorch does not promote {}", to_string(dtype));
  return byte_width(a) == byte_width(b) ? DType::I16 : byte_width(a) > byte_width(b) ? a : b;
}

bool can_cast(DType from, DType to) { return category(from) <= category(to); }

const Parameter& Call::parameter(std::string_view name) const {
  const Parameter* found = entry_.parameter(name);
  if (found == nullptr) throw std::logic_error(fmt::format("{} has no parameter '{}'", entry_.name, name));
  return *found;
}

const Attribute* Call::given(std::string_view name) const {
  const Parameter& own = parameter(name);
  const auto found = op().node().attributes.find(name);
  if (own.slot != kNone && !own.is_list_of_tensors() && op().has(own.slot)) {
    check(found == op().node().attributes.end(), "'{}' is given both as an operand and as an attribute",
          name);
    return nullptr;
  }
  return found != op().node().attributes.end() ? &found->second : own.fallback ? &*own.fallback : nullptr;
}

const Attribute& Call::attribute(std::string_view name) const {
  op().note_read(name);
  const Attribute* found = given(name);
  check(found != nullptr, "the argument '{}' is missing", name);
  return *found;
}

bool Call::has(std::string_view name) const {
  const Parameter* own = entry_.parameter(name);
  return own != nullptr && (given(name) != nullptr || (own->slot != kNone && op().has(own->slot)));
}

ValueId Call::operand(int slot) const {
  check(op().has(slot), "operand {} is missing", slot);
  return parts_.operand(slot);
}

bool Call::is_number(std::string_view name) const {
  const auto* listed = op().node().attribute<std::vector<std::string>>(kNumbers);
  return parameter(name).kind != Kind::Tensor || given(name) != nullptr ||
         (listed != nullptr && std::ranges::count(*listed, name) > 0);
}

ValueId Call::tensor(std::string_view name) {
  check(has(name), "the argument '{}' is missing", name);
  if (given(name) != nullptr) return parts_.constant(number_of(attribute(name)));
  const ValueId part = operand(parameter(name).slot);
  if (!is_modelled(dtype(part)))
    throw Unsupported("PyTorch's operators are not modelled on {}", to_string(dtype(part)));
  check(!is_number(name) || rank(part) == 0, "'{}' must be a number", name);
  return part;
}

bool Call::is_modelled(DType type) const {
  static const std::set<std::string_view> kTakeEightBits{
      "clone",    "_to_copy", "prims::convert_element_type", "copy", "copy_", "_scaled_mm",
      "sym_size", "sym_numel"};
  if (!is_computable(type) || !is_narrow(type)) return is_computable(type);
  const std::string_view name = packet_of(entry_.name);
  const bool only_moves =
      (entry_.storage == Storage::View && name != "einsum" && !name.ends_with("dropout")) ||
      (name.ends_with("_copy") && !name.starts_with("index")) || entry_.leaves_uninitialized();
  return is_float8(type) && (only_moves || kTakeEightBits.contains(name));
}

ValueId Call::cast(ValueId part, DType to) {
  if (dtype(part) == to || (!is_float8(to) && !is_float8(dtype(part)))) return parts_.cast(part, to);
  const ValueId wide = parts_.cast(part, DType::F32);
  // Only the type that has no infinity and keeps its negative zero saturates.
  return is_float8(to) ? parts_("Cast", {wide},
                                {{"to", static_cast<int64_t>(to)}, {"saturate", to == DType::F8E4M3 ? 1 : 0}})
                       : parts_.cast(wide, to);
}

ValueId Call::scalar(double value, DType to) {
  const double held = to == DType::F64 || !is_float(to) ? value : round_to(DType::F32, value);
  if (is_float(to) && std::isfinite(held)) return parts_.number(held, parts_.constant(Tensor(to, {})));
  return parts_.constant(Tensor::scalar(to, held));
}

ValueId Call::number(double value, ValueId like) { return scalar(value, dtype(like)); }

bool Call::fits(std::string_view name, DType type) {
  if (!is_number(name) || !has(name) || type == DType::Bool) return true;
  const double most = is_float(type) ? largest_finite(type) : static_cast<double>(highest_integer(type));
  const double least = is_float(type) ? -most : static_cast<double>(lowest_integer(type));
  const auto holds = [&](double value) {
    return (is_float(type) && !std::isfinite(value)) || (value >= least && value <= most);
  };
  if (given(name) != nullptr) return holds(number_of(attribute(name)).real(0));
  // A size, or an item of a tensor, must fit whatever it is.
  const Fact& number = parts_.fact(tensor(name));
  if (number.value) return holds(number.value.real(0));
  if (number.elements)
    return holds(static_cast<double>(number.elements->front().least())) &&
           holds(static_cast<double>(number.elements->front().most()));
  return number.type.dtype == DType::Bool || type == DType::I64 || (is_float(type) && byte_width(type) > 2);
}

void Call::require_fits(std::string_view name, DType type) {
  OpCall::require(given(name) == nullptr || fits(name, type) || !is_float(type), "'{}' does not fit in {}",
                  name, to_string(type));
}

ValueId Call::unrounded(std::string_view name, DType to) {
  op().contest(!fits(name, is_float(to) && to != DType::F64 ? DType::F32 : to), beyond_its_type());
  if (given(name) == nullptr) return cast(tensor(name), to);
  const Tensor value = number_of(attribute(name));
  return is_float(to) ? scalar(value.real(0), to) : cast(parts_.constant(value), to);
}

ValueId Call::converted(std::string_view name, DType to) {
  if (!is_float(to) || byte_width(to) > 2) return unrounded(name, to);
  op().contest(!fits(name, to), beyond_its_type());
  if (given(name) == nullptr) return unrounded(name, to);
  return scalar(round_to(to, round_to(DType::F32, real(name))), to);
}

ValueId Call::as(std::string_view name, DType to) {
  if (!is_number(name))
    check(dtype(tensor(name)) == to, "'{}' must be {}, not {}", name, to_string(to),
          to_string(dtype(tensor(name))));
  return converted(name, to);
}

void Call::contest_types() {
  if (entry_.storage == Storage::View || entry_.name == "clone" || entry_.name == "_to_copy") return;
  const auto is_rare = [](DType type) { return is_unsigned(type) && type != DType::U8; };
  const auto* asked = op().node().attribute<int64_t>("dtype");
  bool has_rare_type = asked != nullptr && is_rare(dtype_numbered(*asked));
  for (int slot = 0; slot < op().operand_count(); ++slot)
    has_rare_type = has_rare_type || (op().has(slot) && is_rare(parts_.type_of_operand(slot).dtype));
  op().leave_open(
      has_rare_type,
      "aten, all but views and conversions: a tensor is of u16, u32 or u64, for which most kernels are missing"_contested);
}

void Call::contest_setting(const Parameter& own) {
  const bool must_be_finite = own.name == "alpha" || own.name == "correction" || own.name == "eps";
  if ((!must_be_finite && own.name != "ord" && own.name != "p") || given(own.name) == nullptr) return;
  const double value = number_of(attribute(own.name)).real(0);
  op().contest(
      std::isnan(value) || (must_be_finite && std::isinf(value)) ||
          (own.name == "eps" && value < 0 && entry_.name != "logit"),
      "aten, many: a setting such as alpha, ord or eps is NaN, is infinite where that has no meaning, or is a negative eps"_contested);
}

void Call::finish(const Results& results) {
  op().note_read(kNumbers);
  for (const Parameter& own : entry_.parameters) {
    if (own.is_immaterial) op().note_read(own.name);
    if (own.is_immaterial && own.slot != kNone) op().note_read(own.slot);
    contest_setting(own);
    if (own.kind != Kind::Format || !has(own.name)) continue;
    const std::string format = text(own.name);
    op().contest(format == "preserve" && entry_.name == "contiguous",
                 "aten.contiguous: it is asked to preserve the format"_contested);
    const bool is_moved = format.starts_with("channels_last");
    op().contest(is_moved && rank(results[0]) != (format.ends_with("3d") ? 5 : 4),
                 "aten, conversions: a channels-last format is asked of another rank"_contested);
  }
  if (entry_.name.starts_with("python::") || results.empty()) return;
  // An operator that overwrites has the kernels of the one that does not.
  const std::string_view name =
      packet_of(entry_.functional_name.empty() ? entry_.name : entry_.functional_name);
  static const std::set<std::string_view> kWithoutBools{
      "arange",    "argmax",         "argmin",   "ceil",   "clamp",
      "clamp_max", "clamp_min",      "cumprod",  "cumsum", "floor",
      "fmod",      "floor_divide",   "hardtanh", "pow",    "prims::iota",
      "relu6",     "remainder",      "round",    "topk",   "trunc",
      "threshold", "scatter_reduce", "addcmul",  "div",    "linalg_vector_norm"};
  const ValueId typed = name.starts_with("arg") || name == "topk" ? operand(0) : results[0];
  op().contest(kWithoutBools.contains(name) && dtype(typed) == DType::Bool,
               "aten, many: it computes on bools, for which the kernel is missing"_contested);
}

std::vector<ValueId> Call::tensors(std::string_view name) const {
  std::vector<ValueId> all;
  for (int slot = parameter(name).slot; slot < op().operand_count(); ++slot) all.push_back(operand(slot));
  check(!all.empty(), "'{}' has no tensors", name);
  return all;
}

bool Call::equals(std::string_view name, double number) const {
  op().note_read(name);
  const Attribute* found = given(name);
  return found != nullptr && number_of(*found).real(0) == number;
}

double Call::real(std::string_view name) {
  const Tensor& value = parts_.fact(tensor(name)).value;
  if (!value) throw NotStatic();
  return value.real(0);
}

int64_t Call::integer(std::string_view name) {
  if (!has(name) || given(name) != nullptr) return std::get<int64_t>(attribute(name));
  return fixed(elements(tensor(name)).front());
}

Ints Call::ints(std::string_view name) {
  if (!has(name) || given(name) != nullptr) return std::get<Ints>(attribute(name));
  Ints values;
  for (const Dim& element : elements(sizes(name))) values.push_back(fixed(element));
  return values;
}

Ints Call::ints(std::string_view name, int64_t count) {
  const Ints values = ints(name);
  check(values.size() == 1 || std::ssize(values) == count, "'{}' must have 1 or {} elements", name, count);
  return values.size() == 1 ? Ints(count, values[0]) : values;
}

std::vector<double> Call::reals(std::string_view name, int64_t count) const {
  const auto& given = std::get<Tensor>(attribute(name));
  check(given.size() == count && is_float(given.dtype()), "'{}' must have {} floats", name, count);
  std::vector<double> values(count);
  given.load(0, 1, count, values.data());
  return values;
}

DType Call::dtype_or(DType fallback, std::string_view name) {
  const DType chosen = has(name) ? dtype_numbered(integer(name)) : fallback;
  if (!is_modelled(chosen))
    throw Unsupported("PyTorch's operators are not modelled on {}", to_string(chosen));
  return chosen;
}

ValueId Call::sizes(std::string_view name) {
  const bool is_one = parameter(name).kind == Kind::Size;
  if (!has(name) || given(name) != nullptr) return list(is_one ? Ints{integer(name)} : ints(name));
  const ValueId part = operand(parameter(name).slot);
  check(rank(part) == (is_one ? 0 : 1), "'{}' must be {}", name, is_one ? "a number" : "a list");
  return at_least_1d(part);
}

int64_t Call::axis(std::string_view name, ValueId part) {
  return normalize_axis(integer(name), std::max(rank(part), 1));
}

Ints Call::axes(std::string_view name, ValueId part) {
  const std::vector<int> all = normalize_axes(ints(name), std::max(rank(part), 1));
  return {all.begin(), all.end()};
}

DType Call::result_type(Names names) {
  std::array<DType, 3> by_standing{};
  for (const std::string_view name : names) {
    if (!has(name)) continue;
    const ValueId part = tensor(name);
    const int standing = is_number(name) ? 2 : rank(part) == 0 ? 1 : 0;
    by_standing[standing] = promote_types(by_standing[standing],
                                          standing == 2 && is_float(dtype(part)) ? DType::F32 : dtype(part));
  }
  const DType result = outranked(by_standing[0], outranked(by_standing[1], by_standing[2]));
  check(result != DType::Unknown, "the argument '{}' is missing", *names.begin());
  // Python's own arithmetic is in doubles.
  return entry_.name.starts_with("python::") && is_float(result) ? DType::F64 : result;
}

DType Call::float_type(Names names) {
  const DType result = result_type(names);
  return is_float(result) ? result : entry_.name.starts_with("python::") ? DType::F64 : DType::F32;
}

Dims Call::elements(ValueId part) const {
  const std::optional<Dims> known = parts_.fact(part).integers();
  if (!known) throw NotStatic();
  return *known;
}

ValueId Call::expand_as(ValueId part, ValueId like) {
  if (dims(part) == dims(like)) return part;
  op().require_stretches(dims(part), dims(like), "the tensors");
  return parts_("Expand", {part, shape(like)});
}

ValueId Call::move_axis(ValueId part, int64_t from, int64_t to) {
  if (from == to) return part;
  Ints order = axes_between(0, rank(part));
  std::erase(order, from);
  order.insert(order.begin() + to, from);
  return parts_.transpose(part, order);
}

ValueId Call::concat(std::vector<ValueId> pieces, int64_t axis) {
  return pieces.size() == 1 ? pieces[0] : parts_("Concat", std::move(pieces), {{"axis", axis}});
}

ValueId Call::scaled(ValueId part, std::string_view name) {
  if (!is_float(dtype(part)) && has(name) && is_float(dtype(tensor(name))))
    throw Unsupported("'{}' is a float, but the tensors are {}", name, to_string(dtype(part)));
  if (!has(name)) return part;
  op().contest((dtype(tensor(name)) == DType::Bool && dtype(part) != DType::Bool) ||
                   (given(name) != nullptr && !std::isfinite(real(name))),
               "aten, many: a factor such as alpha is a bool, or is not finite"_contested);
  op().contest(!fits(name, dtype(part)), beyond_its_type());
  return equals(name, 1) ? part : multiply(part, unrounded(name, dtype(part)));
}

ValueId Call::floor_divide(ValueId a, ValueId b) {
  if (is_float(dtype(a))) return parts_("FloorDiv", {a, b});
  const auto at_least = [&](ValueId part, int64_t least) {
    const std::optional<Dims> known = parts_.fact(part).integers();
    return known && std::ranges::all_of(*known, [&](const Dim& element) { return element.least() >= least; });
  };
  if (is_unsigned(dtype(a)) || (at_least(a, 0) && at_least(b, 1))) return parts_("Div", {a, b});
  // Div truncates, so it is one too large where a remainder is left of a negative quotient.
  const ValueId quotient = parts_("Div", {a, b});
  const ValueId rest = parts_("Sub", {a, parts_("Mul", {quotient, b})});
  const ValueId is_floor = parts_("Equal", {rest, parts_("Mod", {a, b})});
  return parts_("Where", {is_floor, quotient, parts_("Sub", {quotient, number(1, a)})});
}

}  // namespace passproof::aten
