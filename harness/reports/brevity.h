// A real model's names and regions, cut down to fit a screen.
#pragma once

#include <string>

namespace passproof {

/// Long names keep their end, and long lines their start.
std::string narrowed(const std::string& text);

/// The last few operators of a listing, which is where a region's result is computed.
std::string last_operators(const std::string& listing);

}  // namespace passproof
