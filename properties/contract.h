// What is asked of a pair, by `verify`, a campaign, a saved case and `passproof-recheck` alike.
#pragma once

#include <cmath>
#include "core/eval/assumptions.h"
#include "core/eval/meanings.h"
#include "properties/kernel/theorem.h"

namespace passproof {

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

  EmptyDims empty_dims = EmptyDims::Excluded;
  Meanings meanings;

  /// As a command line has it, with a space before each flag. The limit on the error and the definitions are
  /// left out.
  std::string flags() const;
  /// The word of --floats, which is empty by default.
  std::string name() const {
    if (is_lossy || floats == Floats::Exact) return is_lossy ? "lossy" : "exact";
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

}  // namespace passproof
