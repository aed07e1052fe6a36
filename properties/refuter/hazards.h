// Rewrites that are right over the reals, and ruinous in floats.
//
// Where BEFORE is close to its exact result, AFTER overflows, gives NaN or keeps under half its digits. That
// happens at the ends of the ordinary range, or where terms cancel, so the inputs are moved there. Only what
// a run in the graphs' own types shows is reported.
#pragma once

#include "properties/refuter/samples.h"
#include "properties/verdict.h"

namespace passproof {

struct Hazard {
  std::string message;
  std::string location;  ///< The value of AFTER at which it starts.
  std::vector<Tensor> witness;
  /// No value of AFTER is far from exact, so the graphs differ over the reals too, unless a proof says
  /// otherwise.
  bool is_real = false;
  std::string effect;  ///< On the output, with which the message ends.
};

/// Tries the samples, and then other inputs until about this much work is done.
std::optional<Hazard> find_hazard(const Graph& before, const Graph& after, Samples& samples,
                                  const InputHints& hints, const Contract& contract, int64_t work);

}  // namespace passproof
