// A finding, for people.
#pragma once

#include <string>
#include <string_view>

#include "harness/cases/check.h"

namespace passproof {

/// The pass, the property, the graphs, the witness and the first differing element.
std::string report(const Finding& finding, std::string_view remark = "");

/// "changes the values of an output".
std::string_view headline(FailureKind kind);
/// "rewrite changes the values of an output (value)", or "partition breaks P2 (property)".
std::string describe(const Symptom& symptom);
/// The name of the broken property, and what that says.
std::string claim_of(const Finding& finding);

/// An excerpt with its constants cut shorter still, since a model's weights would bury its operators.
std::string brief_listing(const Graph& graph);
/// A label, and beside it a text of any number of lines.
std::string section(std::string_view label, const std::string& text);
/// A line for each tensor of the witness.
std::string inputs_text(const Failure& failure, const Graph& before);
/// The sections for the witness and the first differing element.
std::string evidence(const Failure& failure, const Graph& before);

}  // namespace passproof
