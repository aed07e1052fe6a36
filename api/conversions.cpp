#include "api/conversions.h"

#include <array>
#include <cmath>

namespace passproof::v1 {
namespace {

template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

}  // namespace

Tensor to_public(const own::Tensor& tensor) {
  const DType dtype = tensor.dtype();
  if (!is_computable(dtype)) throw Unsupported("a tensor of {} cannot be read", to_string(dtype));
  Tensor result{to_string(dtype), tensor.shape(), std::vector<long double>(tensor.size())};
  for (int64_t i = 0; i < tensor.size(); ++i)
    result.values[i] = is_float(dtype) ? tensor.real(i) : static_cast<long double>(tensor.integer(i));
  return result;
}

own::Tensor to_own(const Tensor& tensor) {
  const DType dtype = parse_dtype(tensor.dtype).value_or(DType::Unknown);
  if (!is_computable(dtype))
    throw InputError("'{}' is no element type; they are written like f32, i64 and bool", tensor.dtype);
  if (element_count(tensor.shape) != std::ssize(tensor.values)) {
    throw InputError("a tensor of shape {} needs {} values, but has {}", own::to_string(tensor.shape),
                     element_count(tensor.shape), tensor.values.size());
  }
  own::Tensor result(dtype, tensor.shape);
  for (int64_t i = 0; i < result.size(); ++i) {
    const long double value = tensor.values[i];
    if (is_float(dtype)) {
      result.set(i, static_cast<double>(value));
    } else if (value == std::trunc(value) && value >= static_cast<long double>(lowest_integer(dtype)) &&
               value <= static_cast<long double>(highest_integer(dtype))) {
      result.set(i, static_cast<Wide>(value));
    } else {
      throw InputError("{} cannot hold {}", tensor.dtype, value);
    }
  }
  return result;
}

std::optional<Attribute> to_public(const own::Attribute& attribute) {
  using Found = std::optional<Attribute>;
  return std::visit(Overloaded{[](const own::Tensor& tensor) -> Found { return to_public(tensor); },
                               [](const std::vector<float>& list) -> Found {
                                 return std::vector<double>(list.begin(), list.end());
                               },
                               [](const OpaqueAttribute&) -> Found { return std::nullopt; },
                               [](const auto& plain) -> Found { return plain; }},
                    attribute);
}

own::Attribute to_own(const Attribute& attribute) {
  return std::visit(Overloaded{[](const Tensor& tensor) -> own::Attribute { return to_own(tensor); },
                               [](double number) -> own::Attribute { return static_cast<float>(number); },
                               [](const std::vector<double>& list) -> own::Attribute {
                                 return std::vector<float>(list.begin(), list.end());
                               },
                               [](const auto& plain) -> own::Attribute { return plain; }},
                    attribute);
}

std::string_view kind_of(const Attribute& attribute) {
  constexpr std::array<std::string_view, std::variant_size_v<Attribute>> kKinds{
      "int", "float", "string", "tensor", "ints", "floats", "strings"};
  return kKinds[attribute.index()];
}

std::pair<std::string, std::string> split_op(std::string_view op) {
  const size_t colons = op.rfind("::");
  if (colons == std::string_view::npos) return {"", std::string(op)};
  return {std::string(op.substr(0, colons)), std::string(op.substr(colons + 2))};
}

}  // namespace passproof::v1
