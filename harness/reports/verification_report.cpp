#include "harness/reports/verification_report.h"

#include "core/support/error.h"
#include "core/support/strings.h"
#include "harness/cases/finding_text.h"
#include "harness/reports/brevity.h"
#include "harness/reports/json_values.h"

namespace passproof {
namespace {

constexpr size_t kMostListed = 4;

std::string level_of(const ProofSummary& proof) {
  return proof.is_without_roundings ? "lossy" : to_string(proof.level);
}

std::string out_of_range(const ProofSummary& proof) {
  std::vector<std::string> lines;
  for (const WeightCheck& weight : proof.weights) {
    if (weight.beyond > 0)
      lines.push_back(fmt::format("{} of the {} elements of '{}' were beyond the range, and are cut off",
                                  weight.beyond, weight.elements, weight.name));
    if (weight.moved > 0)
      lines.push_back(fmt::format("{} of the {} elements of '{}' have moved, by up to {:.3g} steps",
                                  weight.moved, weight.elements, weight.name, weight.most_steps));
  }
  return join(lines, "\n");
}

std::string worst_layers(std::vector<LayerError> layers) {
  std::ranges::stable_sort(layers, std::greater(), &LayerError::added);
  layers.resize(std::min(layers.size(), kMostListed));
  return join(layers, "\n", [](const LayerError& layer) {
    return fmt::format(
        "{} '{}' adds {:.2g}{}{}", layer.op, layer.name, layer.added,
        layer.saturated > 0 ? fmt::format("; saturated elements: {}", layer.saturated) : "",
        layer.underflowed > 0 ? fmt::format("; underflowed elements: {}", layer.underflowed) : "");
  });
}

/// JSON has no infinity.
Json number(double value) { return std::isfinite(value) ? Json(value) : Json("inf"); }

void add_accuracy(const Verification& verification, Json& json) {
  json["measured_on"] = or_null(verification.measured_on);
  json["layers"] = json["keep"] = json["weights"] = nullptr;
  for (const LayerError& layer : verification.accuracy.layers) {
    json["layers"].push_back({{"name", layer.name},
                              {"op", layer.op},
                              {"added", number(layer.added)},
                              {"total", number(layer.total)},
                              {"saturated", layer.saturated},
                              {"underflowed", layer.underflowed}});
  }
  if (verification.accuracy.error_if_kept)
    json["keep"] = {{"layers", verification.accuracy.kept_names()},
                    {"error", *verification.accuracy.error_if_kept}};
  for (const WeightCheck& weight : verification.proof.weights)
    json["weights"].push_back({{"name", weight.name},
                               {"original", or_null(weight.original)},
                               {"out_of_range", weight.beyond},
                               {"moved", weight.moved}});
}

std::string runtime_line(const std::optional<RuntimeOpinion>& opinion) {
  if (!opinion) return "none ran the pair, so this rests on passproof's definitions alone; see --runtime";
  const std::string said = !opinion->remark.empty() ? opinion->remark
                                                    : fmt::format("agrees on {} sample{}", opinion->samples,
                                                                  opinion->samples == 1 ? "" : "s");
  return fmt::format("{} {} {}{}", opinion->name, opinion->version, said,
                     opinion->partner.empty() ? "" : ", with " + opinion->partner);
}

/// Links by name go without saying.
std::string links_of(const Correspondence& all) {
  Correspondence other = all;
  for (std::vector<Correspondence::Link>* links : {&other.inputs, &other.outputs})
    std::erase_if(*links,
                  [](const Correspondence::Link& link) { return link.by == Correspondence::By::Name; });
  const std::vector<std::string> lines = other.lines();
  if (lines.size() == all.lines().size()) return join(lines, "\n");
  return lines.empty() ? "inputs and outputs by name" : join(lines, "\n") + "\nthe others by name";
}

Json to_json(const Correspondence& correspondence) {
  Json json{
      {"inputs", Json::array()}, {"outputs", Json::array()}, {"not_compared", correspondence.not_compared}};
  for (const auto& [key, links] :
       {std::pair("inputs", &correspondence.inputs), {"outputs", &correspondence.outputs}}) {
    for (const auto& [before, after, by] : *links)
      json[key].push_back({{"before", or_null(before)},
                           {"after", or_null(after)},
                           {"by", Correspondence::kWords[static_cast<size_t>(by)]}});
  }
  return json;
}

std::vector<std::pair<std::string, std::string>> common_notes(const Verification& verification) {
  std::vector<OutputError> worst = verification.errors;
  std::ranges::stable_sort(worst, std::greater(), &OutputError::relative);
  worst.resize(
      verification.failure && verification.measured_on.empty() ? 0 : std::min(worst.size(), kMostListed));
  const auto line = [](const OutputError& error) {
    return fmt::format("{}: at most {:.2g}, or {:.2g} of its largest element", error.name, error.absolute,
                       error.relative);
  };
  return {
      {"weight", verification.changed_weight},
      {"range", out_of_range(verification.proof)},
      {"measured", join(worst, "\n", line)},
      {"on", verification.measured_on},
      {"limit", verification.failure || verification.unmeasured.empty()
                    ? ""
                    : "not known to hold: " + verification.unmeasured},
      {"layers", worst_layers(verification.accuracy.layers)},
      {"keep", to_string(verification.accuracy)},
      {"hazard", verification.failure
                     ? ""
                     : join(verification.hazards, "\n", [](const Hazard& hazard) { return hazard.message; })},
      {"matched", verification.correspondence ? links_of(*verification.correspondence) : ""},
      {"left out", verification.correspondence ? join(verification.correspondence->not_compared, "\n") : ""},
      {"assumes", join(verification.assumptions, " ")},
      {"runtime", verification.failure && !verification.runtime ? "" : runtime_line(verification.runtime)},
      {"leaves", verification.runtime ? verification.runtime->departure : ""},
      {"next", verification.advice}};
}

/// What differs, where, and what to do, and then the evidence.
std::string refutation_report(const Verification& verification, const Failure& failure, const Graph& before,
                              bool is_verbose) {
  const auto brief = [&](const std::string& text) { return is_verbose ? text : narrowed(text); };
  const auto listing = [&](const Graph& graph) {
    return is_verbose ? brief_listing(graph) : narrowed(last_operators(brief_listing(graph)));
  };
  const std::optional<Location>& location = verification.location;
  const bool is_located = location && !location->after.outputs.empty();
  std::string text = fmt::format("REFUTED  {}\n", printable(headline(verification)));
  text += section("differs", brief(failure.detail)) + section("masks", verification.masks);
  if (is_located) {
    const bool is_renamed = location->old_name != location->new_name;
    text += section(
        "first",
        brief(fmt::format("'{}' is the first value that differs{}", location->old_name,
                          is_renamed ? fmt::format("; it is '{}' in AFTER", location->new_name) : "")));
    // The module's path stays whole, on a line of its own.
    std::string source = location->source;
    if (const size_t place = source.find(", at "); place != std::string::npos) source.replace(place, 2, "\n");
    text += section("source", brief(source));
    if (location->failure.detail != failure.detail) text += section("there", brief(location->failure.detail));
  }
  text += section("next", verification.advice);
  if (is_located)
    text += section("before", listing(location->before)) + section("after", listing(location->after));
  text += section("input", brief(inputs_text(failure, before)));
  for (const auto& [label, note] : common_notes(verification))
    text += label == "next" ? "" : section(label, note);
  return text;
}

std::string sizes_text(const Sizes& sizes) {
  return join(sizes, ", ", [](const auto& size) { return fmt::format("{} = {}", size.first, size.second); });
}

}  // namespace

std::string headline(const Verification& verification) {
  if (const std::optional<Failure>& failure = verification.failure)
    return fmt::format("{} ({})", failure->message, to_string(failure->kind));
  const std::string level = level_of(verification.proof);
  switch (verification.verdict) {
    case Verdict::Proved:
      return fmt::format("outputs, shapes and edge multiplicity are kept, for all inputs and sizes{} ({})",
                         verification.assumptions.empty() ? "" : " that the assumptions allow", level);
    case Verdict::Approximates:
      return "without its roundings AFTER is proved to compute the same; the error is measured, not bounded";
    case Verdict::Bounded:
      return fmt::format("proved for all inputs, but only at some {} ({})",
                         verification.ranks.empty() ? "sizes" : "ranks", level);
    case Verdict::Tested:
      return "no difference was found, but there is no proof";
    default:
      return verification.runtime && verification.runtime->samples > 0
                 ? "there is no proof, and only the runtime could run the pair"
                 : "the pair could be neither proved nor run";
  }
}

std::vector<std::pair<std::string, std::string>> notes_on(const Verification& verification) {
  if (verification.failure) {
    std::vector<std::pair<std::string, std::string>> notes = common_notes(verification);
    notes.insert(notes.begin(), {{"masks", verification.masks},
                                 {"source", verification.location ? verification.location->source : ""}});
    return notes;
  }
  const std::string& inexact_on = verification.inexact_on;
  const std::string progress = fmt::format("{} of AFTER's {} operators, for all sizes",
                                           verification.proved_operators, verification.operators);
  std::vector<std::pair<std::string, std::string>> notes{
      {"proof", verification.verdict <= Verdict::Bounded ? to_string(verification.proof) : ""},
      {"trusts", join(verification.proof.extensions, ", ")},
      {"ranks", verification.ranks.empty()
                    ? ""
                    : join(verification.ranks, ", ", [](int rank) { return std::to_string(rank); }) +
                          " leading dimensions"},
      {"sizes", join(verification.sizes, "\n", sizes_text)},
      {"note", inexact_on.empty() ? "" : "in IEEE 754 the graphs differ on " + inexact_on},
      {"because", verification.blocker},
      {"proved", verification.operators == 0 ? "" : progress}};
  std::ranges::copy(common_notes(verification), std::back_inserter(notes));
  return notes;
}

std::string report(const Verification& verification, const Graph& before, bool is_verbose) {
  if (verification.failure) return refutation_report(verification, *verification.failure, before, is_verbose);
  const std::string verdict =
      join(to_string(verification.verdict), "", [](char c) { return char(std::toupper(c)); });
  std::string text = fmt::format("{}  {}\n", verdict, headline(verification));
  for (const auto& [label, note] : notes_on(verification)) text += section(label, note);
  for (const Hazard& hazard : verification.hazards) text += evidence({.witness = hazard.witness}, before);
  return text;
}

std::string to_json(const Verification& verification, const Graph& before, double seconds,
                    const Path& witness_folder) {
  const std::optional<Failure>& failure = verification.failure;
  Json json{{"verdict", to_string(verification.verdict)},
            {"level", or_null(verification.verdict <= Verdict::Bounded ? level_of(verification.proof) : "")},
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
  json["runtime"] = nullptr;
  if (const std::optional<RuntimeOpinion>& opinion = verification.runtime) {
    json["runtime"] = {{"name", opinion->name},
                       {"version", opinion->version},
                       {"samples", opinion->samples},
                       {"agrees", opinion->agrees ? Json(*opinion->agrees) : Json()},
                       {"departure", or_null(opinion->departure)}};
  }
  json["ranks"] = verification.ranks;
  json["unmeasured"] = or_null(verification.unmeasured);
  json["hazards"] = Json::array();
  for (const Hazard& hazard : verification.hazards)
    json["hazards"].push_back({{"message", hazard.message},
                               {"location", hazard.location},
                               {"witness", witness({.witness = hazard.witness}, before, witness_folder)}});
  add_accuracy(verification, json);
  for (const OutputError& error : verification.errors)
    json["errors"][error.name] = {
        {"absolute", number(error.absolute)}, {"relative", number(error.relative)}, {"cosine", error.cosine}};
  if (const ProofSummary& proof = verification.proof; verification.verdict <= Verdict::Bounded) {
    json["proof"] = {{"steps", proof.steps},
                     {"queries", proof.queries},
                     {"folds", proof.folds},
                     {"extensions", proof.extensions},
                     {"largest_deviation", proof.largest_deviation.relative},
                     {"constant", or_null(proof.largest_deviation.constant)}};
  }
  if (const std::optional<Location>& location = verification.location)
    json["location"] = {{"before", location->old_name},
                        {"after", location->new_name},
                        {"differs", location->failure.detail},
                        {"source", or_null(location->source)}};
  json["correspondence"] = verification.correspondence ? to_json(*verification.correspondence) : Json();
  json["masks"] = or_null(verification.masks);
  if (!failure && verification.operators > 0)
    json["progress"] = {{"operators", verification.operators}, {"proved", verification.proved_operators}};
  return dump(json);
}

}  // namespace passproof
