// Reads what a converter meant by its scales.
#pragma once

#include "properties/extensions/extensions.h"

namespace passproof::search {

/// The `grids` of an Erasing: for constant codes that are moved or multiplied first, the scale that follows.
std::map<ValueId, kernel::Grid> guess_grids(const Graph& graph);

/// In an erased graph: a tensor that is read with another scale, zero point or axis than it was written with,
/// in words. Empty if there is none.
std::string misread_codes(const Graph& erased);

}  // namespace passproof::search
