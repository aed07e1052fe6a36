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
#include "core/ops/assumptions.h"
#include "properties/kernel/theorem.h"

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

/// What comes of a hazard that a run confirms. With `AreSought` it refutes too, after a longer search.
enum class Hazards : uint8_t { AreMentioned, Refute, AreSought };

constexpr double kRuinousError = 0.5;

/// When two float results count as the same, and on which inputs they must be.
struct Contract {
  Floats floats = Floats::Real;
  /// Under `Real`, allowed beyond what rounding explains.
  double rtol = 0;
  double atol = 0;
  Assumptions assumptions;
  bool is_lossy = false;  ///< Built on `Real`: AFTER may round where BEFORE does not.
  Hazards hazards = Hazards::Refute;
  double max_error = HUGE_VAL;  ///< Under `lossy`, a larger relative error refutes.
  bool must_measure = false;    ///< The user has set that limit, so it holds only where it was measured.

  /// The word of --floats, which is empty by default.
  std::string name() const {
    if (is_lossy) return "lossy";
    return hazards == Hazards::Refute ? "" : hazards == Hazards::AreSought ? "stable" : to_string(floats);
  }
  void set_name(std::string_view word) {
    floats = word == "exact" ? Floats::Exact : Floats::Real;
    is_lossy = word == "lossy";
    hazards = word.empty() ? Hazards::Refute : word == "stable" ? Hazards::AreSought : Hazards::AreMentioned;
  }
  void limit_error(std::optional<double> limit) {
    max_error = limit.value_or(HUGE_VAL);
    must_measure = limit.has_value();
  }
  /// A generated graph may amplify any error, but a model that somebody ships does not.
  Contract for_a_given_model() const {
    Contract contract = *this;
    if (!must_measure) contract.max_error = kRuinousError;
    return contract;
  }
};
constexpr std::array<std::string_view, 4> kContractNames{"real", "exact", "lossy", "stable"};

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
};

}  // namespace passproof
