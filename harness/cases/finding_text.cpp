#include "harness/cases/finding_text.h"

#include <algorithm>

#include "core/ir/queries.h"
#include "core/support/error.h"
#include "core/support/strings.h"
#include "core/text/text.h"

namespace passproof {

constexpr size_t kMostLines = 40;

std::string section(std::string_view label, const std::string& text) {
  const std::string shown = printable(text);
  const std::vector<std::string_view> lines = split(shown, '\n');
  std::string result;
  for (size_t i = 0; i < std::min(lines.size(), kMostLines); ++i)
    result += fmt::format("  {:9}{}\n", i == 0 ? label : "", lines[i]);
  if (lines.size() > kMostLines)
    result += fmt::format("  {:9}... {} more lines\n", "", lines.size() - kMostLines);
  return result;
}

std::string brief_listing(const Graph& graph) {
  constexpr size_t kLongestElements = 48;
  const std::string text = to_excerpt(graph);
  return join(split(text, '\n'), "\n", [](std::string_view line) {
    const size_t start = line.find("] {");
    const size_t cut = start == std::string_view::npos || line.find('(') < start
                           ? line.size()
                           : line.find(", ", start + kLongestElements);
    return cut >= line.size() ? std::string(line) : fmt::format("{}, ...}}", line.substr(0, cut));
  });
}

std::string inputs_text(const Failure& failure, const Graph& before) {
  std::string inputs;
  for (size_t i = 0; failure.witness && i < failure.witness->size(); ++i) {
    const Input& input = before.inputs[i];
    const Tensor& tensor = (*failure.witness)[i];
    inputs +=
        fmt::format("{} = {}{}\n", before.values[input.value].name, to_string(tensor),
                    input.fallback && input.fallback != tensor ? ", which overrides its initializer" : "");
  }
  return inputs;
}

std::string evidence(const Failure& failure, const Graph& before) {
  return section("input", inputs_text(failure, before)) + section("differs", failure.detail);
}

std::string_view headline(FailureKind kind) {
  constexpr std::array<std::string_view, kKindNames.size()> kHeadlines{
      "changes the values of an output",
      "changes the shape of an output",
      "changes the element type of an output",
      "changes the model's inputs or outputs",
      "writes an invalid model",
      "merges, repeats or drops a random draw",
      "crashes on a valid model",
      "hangs on a valid model",
      "breaks a property",
      "ruins an output in floats"};
  return kHeadlines[static_cast<size_t>(kind)];
}

std::string describe(const Symptom& symptom) {
  if (symptom.kind == FailureKind::Property)
    return fmt::format("{} breaks {} (property)", symptom.pass, symptom.property);
  return fmt::format("{} {} ({})", symptom.pass, headline(symptom.kind), to_string(symptom.kind));
}

std::string claim_of(const Finding& finding) {
  const Pass& pass = *finding.pass;
  for (const auto* properties : {&pass.properties, &pass.essentials, &basic_properties()}) {
    const auto found = std::ranges::find(*properties, finding.symptom.property, &Property::name);
    if (found != properties->end() && !found->claim.empty()) return found->name + ": " + found->claim;
  }
  return "";
}

std::string report(const Finding& finding, std::string_view remark) {
  if (finding.expect != Verdict::Refuted) {
    return fmt::format("TOO WEAK  {} {}{}\n", finding.symptom.pass, finding.symptom.property, remark) +
           section("because", finding.failure.message) + section("before", to_excerpt(finding.before)) +
           section("after", finding.after ? to_excerpt(*finding.after) : "");
  }
  std::string text = fmt::format("REFUTED  {}{}\n", printable(describe(finding.symptom)), remark);
  if (finding.symptom.kind == FailureKind::Property) text += section("claim", claim_of(finding));
  text += section("cause", finding.failure.message) + section("before", to_excerpt(finding.before));
  const std::string after = finding.after ? to_excerpt(*finding.after) : "";
  if (after != to_excerpt(finding.before)) text += section("after", after);
  text += evidence(finding.failure, finding.before) + section("keep", finding.failure.remedy) +
          section("raised", finding.attempt.place);
  return text + section("observed", finding.observation) + section("guilty", finding.cause.guilty) +
         section("runtime", finding.opinion.remark);
}

}  // namespace passproof
