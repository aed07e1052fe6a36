#include "core/ir/attribute.h"

#include <algorithm>
#include <bit>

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

}  // namespace passproof
