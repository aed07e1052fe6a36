// The words of the command-line contract. docs/verdicts.md says what each guarantees.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/ir/tensor.h"
#include "properties/contract.h"

namespace passproof {

/// From the strongest to the weakest.
enum class Verdict : uint8_t { Proved, Approximates, Bounded, Tested, Unsupported, Refuted };
constexpr std::array<std::string_view, 6> kVerdictNames{"proved", "approximates", "bounded",
                                                        "tested", "unsupported",  "refuted"};

/// `approximates` is given only where it was asked for, and is then as good as a proof.
inline bool meets(Verdict verdict, Verdict required) {
  return verdict <= std::max(required, Verdict::Approximates);
}

enum class FailureKind : uint8_t {
  Value,
  Shape,
  Dtype,
  Interface,
  Invalid,
  Multiplicity,
  Crash,
  Timeout,
  Property,
  Hazard
};
constexpr std::array<std::string_view, 10> kKindNames{"value",    "shape",        "dtype", "interface",
                                                      "invalid",  "multiplicity", "crash", "timeout",
                                                      "property", "hazard"};

inline std::string to_string(Verdict verdict) {
  return std::string(kVerdictNames[static_cast<size_t>(verdict)]);
}
inline std::string to_string(FailureKind kind) { return std::string(kKindNames[static_cast<size_t>(kind)]); }

inline Verdict verdict_of(const kernel::Theorem& theorem) {
  const ProofSummary& proof = theorem.summary();
  return !proof.sizes.empty()         ? Verdict::Bounded
         : proof.is_without_roundings ? Verdict::Approximates
                                      : Verdict::Proved;
}

template <class Enum, size_t Count>
std::optional<Enum> parse_word(const std::array<std::string_view, Count>& names, std::string_view word) {
  for (size_t i = 0; i < Count; ++i) {
    if (names[i] == word) return static_cast<Enum>(i);
  }
  return std::nullopt;
}

/// A magnitude above the tolerances that people use. Nothing that simplifies a failure takes it below this.
constexpr double kClearDifference = 0.02;

/// A confirmed refutation.
struct Failure {
  FailureKind kind = FailureKind::Property;
  std::string message;
  /// One tensor for each input, if the failure shows in a run.
  std::optional<std::vector<Tensor>> witness;
  /// The first differing element, with both values.
  std::string detail;
  /// The largest difference, relative to the size of that output.
  double magnitude = 1;
  /// Of a wrong value: the output and the index of the element that `detail` shows.
  std::string output;
  Shape index;
  bool is_about_memory = false;  ///< It may show only in what a program writes to, or returns a view of.
  std::string remedy;            ///< Of a conversion whose error is too large: the layers to keep.
};

}  // namespace passproof
