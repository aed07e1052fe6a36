// Reports for people.
#pragma once

#include <string>

#include "properties/runner/findings.h"
#include "properties/verify.h"

namespace passproof {

/// The pass, the property, the graphs, the witness and the first differing element.
std::string report(const Finding& finding, std::string_view remark = "");
/// The same, ending with the command that replays it.
std::string report(const SavedFinding& saved, std::string_view program);

std::string report(const Verification& verification, const Graph& before);

/// A word as a shell needs it.
std::string shell_word(const std::string& word);

}  // namespace passproof
