#include "harness/reports/verification_report.h"

#include "core/support/error.h"
#include "core/support/strings.h"
#include "harness/cases/finding_text.h"
#include "harness/reports/json_values.h"

namespace passproof {
namespace {

std::vector<std::pair<std::string, std::string>> common_notes(const Verification& verification) {
  constexpr size_t kMostErrorsShown = 4;
  std::vector<OutputError> worst = verification.errors;
  std::ranges::stable_sort(worst, std::greater(), &OutputError::relative);
  worst.resize(verification.failure ? 0 : std::min(worst.size(), kMostErrorsShown));
  const auto line = [](const OutputError& error) {
    return fmt::format("{}: at most {:.2g}, or {:.2g} of its largest element", error.name, error.absolute,
                       error.relative);
  };
  return {{"weight", verification.changed_weight},
          {"measured", join(worst, "\n", line)},
          {"assumes", join(verification.assumptions, " ")},
          {"next", verification.advice}};
}

std::string refutation_report(const Verification& verification, const Failure& failure, const Graph& before) {
  std::string text = fmt::format("REFUTED  {}\n", printable(headline(verification)));
  if (const std::optional<Location>& location = verification.location) {
    const bool is_renamed = location->old_name != location->new_name;
    text += section("first",
                    fmt::format("'{}' is the first value that differs{}", location->old_name,
                                is_renamed ? fmt::format("; it is '{}' in AFTER", location->new_name) : ""));
    text += section("before", brief_listing(location->before));
    text += section("after", brief_listing(location->after));
    if (location->failure.detail != failure.detail) text += section("there", location->failure.detail);
  }
  text += evidence(failure, before);
  for (const auto& [label, note] : common_notes(verification)) text += section(label, note);
  return text;
}

std::string sizes_text(const Sizes& sizes) {
  return join(sizes, ", ", [](const auto& size) { return fmt::format("{} = {}", size.first, size.second); });
}

}  // namespace

std::string headline(const Verification& verification) {
  if (const std::optional<Failure>& failure = verification.failure)
    return fmt::format("{} ({})", failure->message, to_string(failure->kind));
  const std::string level = to_string(verification.proof.level);
  switch (verification.verdict) {
    case Verdict::Proved:
      return fmt::format("outputs, shapes and edge multiplicity are kept, for all inputs and sizes{} ({})",
                         verification.assumptions.empty() ? "" : " that the assumptions allow", level);
    case Verdict::Bounded:
      return fmt::format("proved for all inputs, but only at some sizes ({})", level);
    case Verdict::Tested:
      return "no difference was found, but there is no proof";
    default:
      return "the pair could be neither proved nor run";
  }
}

std::vector<std::pair<std::string, std::string>> notes_on(const Verification& verification) {
  const std::string& inexact_on = verification.inexact_on;
  const std::string progress = fmt::format("{} of AFTER's {} operators, for all sizes",
                                           verification.proved_operators, verification.operators);
  std::vector<std::pair<std::string, std::string>> notes{
      {"proof", verification.verdict <= Verdict::Bounded ? to_string(verification.proof) : ""},
      {"sizes", join(verification.sizes, "\n", sizes_text)},
      {"note", inexact_on.empty() ? "" : "in IEEE 754 the graphs differ on " + inexact_on},
      {"because", verification.blocker},
      {"proved", verification.operators == 0 ? "" : progress}};
  std::ranges::copy(common_notes(verification), std::back_inserter(notes));
  return notes;
}

std::string report(const Verification& verification, const Graph& before) {
  if (verification.failure) return refutation_report(verification, *verification.failure, before);
  const std::string verdict =
      join(to_string(verification.verdict), "", [](char c) { return char(std::toupper(c)); });
  std::string text = fmt::format("{}  {}\n", verdict, headline(verification));
  for (const auto& [label, note] : notes_on(verification)) text += section(label, note);
  return text;
}

std::string to_json(const Verification& verification, const Graph& before, double seconds,
                    const Path& witness_folder) {
  const std::optional<Failure>& failure = verification.failure;
  Json json{
      {"verdict", to_string(verification.verdict)},
      {"level", or_null(verification.verdict <= Verdict::Bounded ? to_string(verification.proof.level) : "")},
      {"kind", or_null(failure ? to_string(failure->kind) : "")},
      {"seconds", seconds},
      {"witness", failure ? witness(*failure, before, witness_folder) : nullptr},
      {"message", or_null(failure ? failure->message : verification.blocker)},
      {"warnings", verification.warnings},
      {"inexact_on", or_null(verification.inexact_on)},
      {"sizes", verification.sizes},
      {"location", nullptr},
      {"progress", nullptr},
      {"proof", nullptr},
      {"errors", nullptr},
      {"assumptions", verification.assumptions},
      {"weight", or_null(verification.changed_weight)},
      {"next", or_null(verification.advice)}};
  const auto number = [](double value) { return std::isfinite(value) ? Json(value) : Json("inf"); };
  for (const OutputError& error : verification.errors)
    json["errors"][error.name] = {
        {"absolute", number(error.absolute)}, {"relative", number(error.relative)}, {"cosine", error.cosine}};
  if (const ProofSummary& proof = verification.proof; verification.verdict <= Verdict::Bounded) {
    json["proof"] = {{"steps", proof.steps},
                     {"queries", proof.queries},
                     {"folds", proof.folds},
                     {"largest_deviation", proof.largest_deviation.relative},
                     {"constant", or_null(proof.largest_deviation.constant)}};
  }
  if (const std::optional<Location>& location = verification.location)
    json["location"] = {
        {"before", location->old_name}, {"after", location->new_name}, {"differs", location->failure.detail}};
  if (!failure && verification.operators > 0)
    json["progress"] = {{"operators", verification.operators}, {"proved", verification.proved_operators}};
  return dump(json);
}

}  // namespace passproof
