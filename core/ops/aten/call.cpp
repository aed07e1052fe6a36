#include "core/ops/aten/call.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace passproof::aten {
namespace {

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
  if (const Attribute* number = given(name)) return parts_.constant(number_of(*number));
  const ValueId part = operand(parameter(name).slot);
  if (!is_computable(dtype(part)) || is_narrow(dtype(part)))
    throw Unsupported("PyTorch's operators are not modelled on {}", to_string(dtype(part)));
  check(!is_number(name) || rank(part) == 0, "'{}' must be a number", name);
  return part;
}

ValueId Call::scalar(double value, DType to) {
  const double held = to == DType::F64 || !is_float(to) ? value : round_to(DType::F32, value);
  if (is_float(to) && std::isfinite(round_to(to, held)))
    return parts_.number(held, parts_.constant(Tensor(to, {})));
  return parts_.constant(Tensor::scalar(to, held));
}

ValueId Call::number(double value, ValueId like) { return scalar(value, dtype(like)); }

ValueId Call::as(std::string_view name, DType to) {
  const Attribute* found = given(name);
  if (found == nullptr) return cast(tensor(name), to);
  const Tensor value = number_of(*found);
  if (is_float(to)) return scalar(value.real(0), to);
  return cast(parts_.constant(value), to);
}

std::vector<ValueId> Call::tensors(std::string_view name) const {
  std::vector<ValueId> all;
  for (int slot = parameter(name).slot; slot < op().operand_count(); ++slot) all.push_back(operand(slot));
  check(!all.empty(), "'{}' has no tensors", name);
  return all;
}

bool Call::equals(std::string_view name, double number) const {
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
  const DType chosen = has(name) ? dtype_from_onnx(integer(name)) : fallback;
  if (!is_computable(chosen) || is_narrow(chosen))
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
  return !has(name) || equals(name, 1) ? part : multiply(part, as(name, dtype(part)));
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
