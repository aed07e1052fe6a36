// python/passproof/_worker, which the build embeds so that the program needs no files beside it.
#pragma once

#include <string>
#include <string_view>

namespace passproof {

/// The text of a module, such as "onnx_tools/onnxslim".
std::string_view python_source(std::string_view module);

/// An archive that Python runs as a program. Python then does not look for modules in the current folder.
const std::string& python_archive();

/// Any text as a Python literal.
std::string python_literal(std::string_view text);

}  // namespace passproof
