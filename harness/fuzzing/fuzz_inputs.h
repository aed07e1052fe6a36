// What the libFuzzer targets do with one input. Ordinary tests call these too.
#pragma once

#include <span>
#include <string>

#include "harness/cases/check.h"

namespace passproof {

using FuzzBytes = std::span<const uint8_t>;

/// The target that also draws its passes from the bytes.
constexpr std::string_view kPipelinesTarget = "pipelines";

/// Stands between the parts of an input that is several files.
constexpr char kPartSeparator = '\f';

struct FuzzCase {
  Pipeline pipeline;
  Graph graph;
  CheckOptions options;
};

/// The bytes are choices, so every input is a valid graph. `target` is a pass, or kPipelinesTarget.
FuzzCase decode_fuzz_case(std::string_view target, FuzzBytes bytes);

/// Each returns what went wrong, or nothing. Rejecting a damaged file with an error is right.
std::optional<std::string> fuzz_passes(std::string_view target, FuzzBytes bytes);
std::optional<std::string> fuzz_text_parser(FuzzBytes bytes);
std::optional<std::string> fuzz_reader(const Dialect& dialect, std::string_view bytes);
/// The parts are BEFORE, AFTER and a certificate. If its steps hold, no run may tell the graphs apart.
std::optional<std::string> fuzz_certificate(FuzzBytes bytes);
/// The bytes are an ONNX model, which is verified against a mutant, or else against itself.
std::optional<std::string> fuzz_verifier(FuzzBytes bytes);

/// Makes libFuzzer save the input if there is a problem. Returns what libFuzzer wants back.
int abort_on(const std::optional<std::string>& problem);

}  // namespace passproof
