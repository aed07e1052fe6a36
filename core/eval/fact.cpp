#include "core/eval/fact.h"

#include <algorithm>

namespace passproof {

bool Fact::is_known() const {
  return items ? std::ranges::all_of(*items, &Fact::is_known) : static_cast<bool>(value);
}

std::optional<Dims> Fact::integers() const {
  if (elements) return *elements;
  const bool integral = is_integer(value.dtype()) || value.dtype() == DType::Bool;
  if (!integral || value.dtype() == DType::U64) return std::nullopt;
  const std::vector<int64_t> numbers = value.indices();
  return Dims(numbers.begin(), numbers.end());
}

Fact scratch_fact() { return Fact::of(Tensor(DType::U8, {0})); }

}  // namespace passproof
