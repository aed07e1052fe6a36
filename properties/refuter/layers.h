// Where a conversion loses its accuracy.
//
// AFTER without its roundings is run with any choice of them put back. A *layer* is an operator with the
// roundings of its weights, of its result, and of whatever is rounded on the way into it. All of this is
// measured, and bounds nothing.
#pragma once

#include "generators/inputs/inputs.h"
#include "properties/extensions/extensions.h"

namespace passproof {

struct LayerError {
  std::string name;  ///< The node's, or else its result's.
  std::string op;
  std::string result;
  std::string other_name;   ///< By which a converter knows it when it looks for the layers to leave alone.
  double added = 0;         ///< The relative error of its result, if what it reads is exact.
  double total = 0;         ///< The same with all roundings.
  int64_t saturated = 0;    ///< Elements that were beyond the range that they were rounded to.
  int64_t underflowed = 0;  ///< Elements of a narrow float that became zero.
  bool is_kept = false;     ///< It is one of those to keep in higher precision.
};

struct Accuracy {
  std::vector<LayerError> layers;  ///< Those that round, in order of execution.
  /// The error of a run in which the kept layers do not round. Nothing if none are named.
  std::optional<double> error_if_kept;
  bool is_confirmed = false;  ///< That error is of what the converter itself made.

  std::vector<std::string> kept_names() const;
};

/// Which layers to keep, and what that gains. Empty if none are named.
std::string to_string(const Accuracy& accuracy);

/// `samples` are runs of BEFORE, with the inputs as the erased graph takes them. The figures are of the
/// first. If there is a `target`, few layers are looked for whose keeping brings the error on all samples
/// under it, from what was `measured`.
Accuracy measure_layers(const kernel::Erased& after, const std::vector<Sample>& samples,
                        std::optional<double> target, double measured);

}  // namespace passproof
