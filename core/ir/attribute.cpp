#include "core/ir/attribute.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include "core/support/error.h"

namespace passproof {
namespace {

bool same_bits(float a, float b) { return std::bit_cast<uint32_t>(a) == std::bit_cast<uint32_t>(b); }

}  // namespace

bool identical(const Attribute& a, const Attribute& b) {
  if (a.index() != b.index()) return false;
  if (const auto* number = std::get_if<float>(&a)) return same_bits(*number, std::get<float>(b));
  if (const auto* list = std::get_if<std::vector<float>>(&a)) {
    return std::ranges::equal(*list, std::get<std::vector<float>>(b), same_bits);
  }
  return a == b;
}

bool identical(const Attributes& a, const Attributes& b) {
  return std::ranges::equal(
      a, b, [](const auto& x, const auto& y) { return x.first == y.first && identical(x.second, y.second); });
}

size_t hash_attributes(const Attributes& attributes) {
  size_t hash = 0;
  for (const auto& [name, attribute] : attributes) {
    hash = hash * 31 + std::hash<std::string>()(name);
    if (const auto* number = std::get_if<int64_t>(&attribute)) hash += *number;
    if (const auto* number = std::get_if<float>(&attribute)) hash += std::bit_cast<uint32_t>(*number);
    if (const auto* tensor = std::get_if<Tensor>(&attribute)) hash += tensor->hash();
    if (const auto* list = std::get_if<std::vector<int64_t>>(&attribute)) {
      for (const int64_t number : *list) hash = hash * 31 + number;
    }
  }
  return hash;
}

Attribute float_attribute(double value) {
  const auto narrow = static_cast<float>(round_to(DType::F32, value));
  if (!std::isfinite(value) || number_of(narrow).real(0) == value) return narrow;
  return Tensor::scalar(DType::F64, value);
}

Tensor number_of(const Attribute& attribute) {
  if (const auto* whole = std::get_if<int64_t>(&attribute)) return Tensor::list({*whole}).reshaped({});
  if (const auto* real = std::get_if<float>(&attribute))
    return Tensor::scalar(DType::F64, std::strtod(fmt::format("{}", *real).c_str(), nullptr));
  const auto* tensor = std::get_if<Tensor>(&attribute);
  if (tensor == nullptr || tensor->size() != 1 || !is_computable(tensor->dtype()))
    throw InvalidGraph("a number is expected");
  const DType dtype = tensor->dtype();
  return tensor->reshaped({}).converted(is_float(dtype)     ? DType::F64
                                        : is_integer(dtype) ? DType::I64
                                                            : dtype);
}

}  // namespace passproof
