// Graphviz runs as a program, so that passproof works without it.
#pragma once

#include <string>
#include <string_view>

namespace passproof::reports {

/// Throws an InputError if `dot` is not installed, fails or takes longer than `seconds`.
std::string to_svg(std::string_view dot, double seconds);

}  // namespace passproof::reports
