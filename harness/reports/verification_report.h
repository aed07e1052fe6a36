// The outcome of `verify`, for people and for programs.
#pragma once

#include <string>

#include "properties/verify/verify.h"

namespace passproof {

std::string report(const Verification& verification, const Graph& before, bool is_verbose = false);

/// The report's first line, after the verdict.
std::string headline(const Verification& verification);
/// The labels and texts that follow it. Some texts may be empty.
std::vector<std::pair<std::string, std::string>> notes_on(const Verification& verification);

/// A witness that is too large to list is written to `witness_folder`, and named by its file.
std::string to_json(const Verification& verification, const Graph& before, double seconds,
                    const Path& witness_folder);

}  // namespace passproof
