// The Python in scripts/, which the build embeds so that the program needs no files beside it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace passproof {

/// The text of scripts/NAME.py.
std::string_view script_source(std::string_view name);

/// One script made of several. Their imports of one another are left out, since they now share a namespace.
std::string joined_script(const std::vector<std::string_view>& sources);

/// The part of an adapter that a reproducer needs, with its TARGET.
std::string reproducer_part(std::string_view adapter);

/// An adapter's text, after the definition of its TARGET.
std::string adapter_source(std::string_view name, const std::vector<std::string>& target);

/// Any text as a Python literal.
std::string python_literal(std::string_view text);

}  // namespace passproof
