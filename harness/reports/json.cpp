#include "harness/reports/json.h"

#include "core/ir/queries.h"
#include "core/ir/serialized.h"
#include "core/support/error.h"
#include "harness/reports/json_values.h"

namespace passproof {
namespace {

Json counts(const Ledger& ledger, double seconds) {
  Json json{{"cases", ledger.cases}, {"changed", ledger.changed}};
  for (size_t i = 0; i < kVerdictNames.size(); ++i) json[std::string(kVerdictNames[i])] = ledger.verdicts[i];
  json["seconds"] = seconds;
  json["generated"] = ledger.generated;
  json["declined"] = ledger.declined;
  json["hazards"] = ledger.hazards;
  json["neighbours"] = {{"graphs", ledger.neighbours},
                        {"changed", ledger.rewritten_neighbours},
                        {"proved", ledger.proved_neighbours}};
  json["unreached"] = ledger.unreached;
  json["gaps"] = ledger.gaps;
  json["given"] = Json::array();
  for (const GivenCase& one : ledger.given)
    json["given"].push_back({{"name", one.name},
                             {"verdict", to_string(one.verdict)},
                             {"changed", one.changed},
                             {"message", or_null(one.note)}});
  for (size_t i = 0; i < kVerdictNames.size(); ++i)
    json["rewrites"][std::string(kVerdictNames[i])] = ledger.rewrites[i];
  return json;
}

Json finding_json(const SavedFinding& saved) {
  const Finding& finding = saved.finding;
  return {{"pass", finding.symptom.pass},
          {"property", finding.symptom.property},
          {"kind", to_string(finding.symptom.kind)},
          {"nodes", operator_count(finding.before)},
          {"case", saved.case_file.string()},
          {"before", or_null(saved.before_file.string())},
          {"after", or_null(saved.after_file.string())},
          {"witness", witness(finding.failure, finding.before, saved.case_file.parent_path())},
          {"message", finding.failure.message},
          {"count", saved.count},
          {"model", or_null(saved.model)},
          {"observation", or_null(finding.observation)},
          {"version", or_null(finding.pass->version)},
          {"guilty", or_null(finding.cause.guilty)},
          {"referee", !finding.pass->has_postconditions
                          ? Json(kStanceNames[static_cast<size_t>(finding.opinion.stance)])
                          : Json()}};
}

}  // namespace

std::string to_json(const std::vector<std::pair<std::string, Ledger>>& ledgers, uint64_t seed,
                    double seconds) {
  Ledger total;
  Json passes = Json::object();
  for (const auto& [pass, ledger] : ledgers) {
    total += ledger;
    passes[pass] = counts(ledger, ledger.seconds);
  }
  Json json = counts(total, seconds);
  json["findings"] = Json::array();
  for (const SavedFinding& saved : total.findings) json["findings"].push_back(finding_json(saved));
  json["known"] = Json::array();
  for (const SavedFinding& saved : total.known) json["known"].push_back(finding_json(saved));
  json["unproved"] = Json::array();
  for (const SavedFinding& saved : total.unproved) {
    json["unproved"].push_back({{"pass", saved.finding.symptom.pass},
                                {"nodes", operator_count(saved.finding.before)},
                                {"case", saved.case_file.string()},
                                {"message", saved.finding.failure.message}});
  }
  json["seed"] = seed;
  json["passes"] = passes;
  return dump(json);
}

std::string to_json(const std::vector<std::pair<Path, Replayed>>& replays) {
  Json results = Json::array();
  int as_expected = 0;
  int fixed = 0;
  int unavailable = 0;
  for (const auto& [path, replay] : replays) {
    as_expected += replay.as_expected() ? 1 : 0;
    fixed += replay.is_fixed() ? 1 : 0;
    unavailable += replay.unavailable ? 1 : 0;
    results.push_back({{"case", path.string()},
                       {"expect", to_string(replay.saved.expect)},
                       {"verdict", replay.unavailable ? "unavailable" : to_string(replay.verdict)},
                       {"property", or_null(replay.finding ? replay.finding->symptom.property : "")},
                       {"as_expected", replay.as_expected()}});
  }
  return dump({{"cases", replays.size()},
               {"as_expected", as_expected},
               {"fixed", fixed},
               {"unavailable", unavailable},
               {"results", results}});
}

std::string outputs_to_json(const std::vector<std::string>& names, const std::vector<Tensor>& tensors,
                            const Path& folder) {
  Json outputs = Json::array();
  for (size_t i = 0; i < tensors.size(); ++i) {
    Json& output = outputs.emplace_back(described(tensors[i]));
    output["name"] = names[i];
    output["file"] = (folder / fmt::format("output_{}.pb", i)).string();
  }
  return dump({{"outputs", outputs}});
}

std::string table_to_json(const std::string& key, const std::vector<std::string>& columns,
                          const std::vector<std::vector<std::string>>& rows) {
  Json table = Json::array();
  for (const std::vector<std::string>& row : rows) {
    Json& entry = table.emplace_back(Json::object());
    for (size_t i = 0; i < columns.size(); ++i) entry[columns[i]] = row[i];
  }
  return dump({{key, table}});
}

std::string text_to_json(const std::string& key, const std::string& text) { return dump({{key, text}}); }

}  // namespace passproof
