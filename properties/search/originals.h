// Guesses which constant of BEFORE each weight of AFTER was made from, and which activations a quantizer has
// swallowed.
#pragma once

#include "properties/extensions/extensions.h"

namespace passproof::search {

struct Guesses {
  std::map<int, kernel::Erasing::Source> fitting;
  std::map<int, kernel::Erasing::Source> misfits;  ///< The constant that each is most like.
  bool is_complete = true;                         ///< Each weight is in one of the two.
};

Guesses guess_originals(const kernel::Erased& after, const std::vector<Original>& originals);

/// The `clips` of an Erasing: wherever a quantizer gets what BEFORE gives to an activation. Both graphs are
/// erased.
std::map<int, std::pair<double, double>> guess_swallowed(const Graph& before, const kernel::Erased& after,
                                                         const std::vector<Tensor>& sample);

}  // namespace passproof::search
