// A walk that covers all ordered pairs of operators, cut into one stretch for each graph.
//
// With the operators on a ring of prime length, steps of one stride visit each operator once, and so pass
// through every pair at that distance. The strides in turn pass through every pair. Each operator of a
// stretch reads the one before it, so that a pair costs one node.
#pragma once

#include "generators/recipes/draft.h"

namespace passproof {

using Stretch = std::vector<const Operator*>;

/// The shorter covers come round sooner to the pairs that more rewrites match.
enum class Cover : uint8_t {
  All,
  Common,   ///< Without the rare operators.
  Hubs,     ///< Each rare operator before and after each of those that are everywhere.
  Repeats,  ///< Each operator twice in a row.
};

/// The stretch with this number, of a cover of the profile's operators.
Stretch stretch_of_cover(const Profile& profile, Cover cover, int64_t number);

/// Adds each pair of neighbours that can be made to fit.
void follow(Draft& draft, const Stretch& stretch);

}  // namespace passproof
