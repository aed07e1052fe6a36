// cmd:PROGRAM {in} {out}: a program that reads one ONNX file and writes another.
#pragma once

#include "harness/passes/optimizer.h"

namespace passproof {

/// Spaces separate the words, and quotes or a backslash keep them together. No shell is involved. Throws
/// InputError if a quote is left open, or if {in} or {out} is missing.
std::vector<std::string> command_words(std::string_view command);

std::unique_ptr<Optimizer> command_optimizer(std::string_view command, const OptimizerSettings& settings);

}  // namespace passproof
