// Says when a pass is wrong, from the neighbours of a finding on which it fires.
#pragma once

#include "harness/cases/check.h"

namespace passproof {

/// "wrong in 14 of 14 neighbours where ...; proved in the 60 others". Empty if nothing tells them apart.
/// `original` is the graph that it was reduced from, whose sizes still let a mistake show.
std::string observe_neighbours(const Finding& finding, const Graph& original, const CheckOptions& check);

}  // namespace passproof
