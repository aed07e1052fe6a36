#include "properties/refuter/mask_kinds.h"

#include "core/support/strings.h"
#include "properties/refuter/compare.h"

namespace passproof {
namespace {

struct MaskKind {
  std::string_view words;
  int64_t least_length;
  int64_t (*element)(int64_t place, int64_t length);
};

constexpr auto kMaskKinds = std::to_array<MaskKind>({
    {"no padding", 1, [](int64_t, int64_t) -> int64_t { return 1; }},
    {"padding on the right", 2, [](int64_t place, int64_t length) -> int64_t { return place < length - 1; }},
    {"padding on the left", 2, [](int64_t place, int64_t) -> int64_t { return place > 0; }},
    {"a gap", 3, [](int64_t place, int64_t) -> int64_t { return place != 1; }},
    {"a wholly masked row", 1, [](int64_t, int64_t) -> int64_t { return 0; }},
    {"numbers above 1", 2, [](int64_t place, int64_t) -> int64_t { return 1 + place % 2; }},
});

}  // namespace

bool is_mask(const Value& input) {
  const DType dtype = input.declared.value_or(Type{}).dtype;
  return (is_integer(dtype) || dtype == DType::Bool) &&
         lower_case(input.name).find("mask") != std::string::npos;
}

std::string masks_that_differ(const Graph& before, const Graph& after, const std::vector<Tensor>& witness,
                              const Contract& contract) {
  const auto found = std::ranges::find_if(
      before.inputs, [&](const Input& input) { return is_mask(before.values[input.value]); });
  if (found == before.inputs.end()) return "";
  Sample sample{witness};
  Tensor& mask = sample.inputs[found - before.inputs.begin()];
  std::array<std::vector<std::string_view>, 2> kinds;
  for (const MaskKind& kind : kMaskKinds) {
    if (mask.rank() == 0 || mask.shape().back() < kind.least_length) continue;
    const int64_t length = mask.shape().back();
    mask = Tensor(mask.dtype(), mask.shape());
    for (int64_t at = 0; at < mask.size(); ++at)
      mask.set(at, static_cast<double>(kind.element(at % length, length)));
    if ((mask.dtype() == DType::Bool && &kind == &kMaskKinds.back()) ||
        !meets_assumptions(before, sample.inputs, contract.assumptions))
      continue;
    sample.result = run(before, sample.inputs, kComparableRun);
    if (sample.result.failure) continue;
    const bool differs = compare_on(before, after, sample, contract).failure.has_value();
    if (differs && kinds[0].empty()) return "";
    kinds[differs ? 1 : 0].push_back(kind.words);
  }
  if (kinds[1].empty()) return "";
  return fmt::format("they differ if '{}' has {};\nruns agreed with {}", before.values[found->value].name,
                     fmt::join(kinds[1], ", or "), fmt::join(kinds[0], ", "));
}

}  // namespace passproof
