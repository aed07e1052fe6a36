#include "harness/campaign/checkpoint.h"

#include <array>
#include <fstream>
#include <iomanip>
#include <nlohmann/json.hpp>
#include <string_view>
#include <vector>

#include "core/ir/queries.h"
#include "core/support/strings.h"

namespace passproof {
namespace {

using Fields = nlohmann::json;

constexpr int kCheckpointFormat = 2;
constexpr std::array kFirstVerdicts{Verdict::Proved, Verdict::Bounded, Verdict::Tested, Verdict::Unsupported,
                                    Verdict::Refuted};

/// In the order of the first form.
template <class Stored, class Visit>
void visit_counts(Stored& checkpoint, Visit visit) {
  auto& ledger = checkpoint.ledger;
  visit("pass", checkpoint.pipeline);
  visit("first_blocker", ledger.first_blocker);
  visit("first_refusal", ledger.first_refusal);
  visit("seed", checkpoint.seed);
  visit("shard", checkpoint.shard);
  visit("shard_count", checkpoint.shard_count);
  visit("cases", ledger.cases);
  visit("changed", ledger.changed);
  visit("declined", ledger.declined);
  for (const Verdict verdict : kFirstVerdicts)
    visit(to_string(verdict), ledger.verdicts[static_cast<size_t>(verdict)]);
  for (const Verdict verdict : kFirstVerdicts)
    visit(to_string(verdict) + " rewrites", ledger.rewrites[static_cast<size_t>(verdict)]);
  for (size_t i = 0; i < kFeatureNames.size(); ++i) visit(std::string(kFeatureNames[i]), ledger.features[i]);
  visit("seconds", ledger.seconds);
}

/// Those that a file may lack.
template <class Stored, class Visit>
void visit_later_counts(Stored& ledger, Visit visit) {
  visit("approximates", ledger.verdicts[static_cast<size_t>(Verdict::Approximates)]);
  visit("approximates rewrites", ledger.rewrites[static_cast<size_t>(Verdict::Approximates)]);
  visit("neighbours", ledger.neighbours);
  visit("rewritten neighbours", ledger.rewritten_neighbours);
  visit("proved neighbours", ledger.proved_neighbours);
  visit("hazards", ledger.hazards);
  visit("first_hazard", ledger.first_hazard);
  visit("gaps", ledger.gaps);
  visit("counts_rewrites", ledger.counts_rewrites);
  visit("may_rest", ledger.may_rest);
}

/// The first form has one field on each line, and a bit for each of that release's operators.
std::optional<Checkpoint> read_first_form(std::istream& in) {
  Checkpoint checkpoint;
  visit_counts(checkpoint, [&]<class Field>(const std::string&, Field& field) {
    if constexpr (std::is_same_v<Field, std::string>) {
      in >> std::quoted(field);
    } else {
      in >> field;
    }
  });
  std::bitset<256> ops;
  size_t bugs = 0;
  in >> ops >> bugs;
  const std::vector<std::string_view> names = split(
#include "harness/campaign/first_form_ops.inc"
      , ' ');
  for (size_t i = 0; i < names.size(); ++i) {
    if (ops[i]) checkpoint.ledger.op_kinds.emplace(names[i]);
  }
  for (Path case_file; bugs > 0 && in >> case_file; --bugs) {
    Checkpoint::Sightings& bug = checkpoint.bugs[case_file];
    in >> bug.count >> bug.first >> bug.original_nodes;
  }
  return in ? std::optional(checkpoint) : std::nullopt;
}

std::optional<Checkpoint> read_json_form(std::istream& in) try {
  const Fields fields = Fields::parse(in);
  if (fields.at("format") != kCheckpointFormat) return std::nullopt;
  Checkpoint checkpoint{.fingerprint = fields.at("fingerprint")};
  visit_counts(checkpoint, [&](const std::string& name, auto& field) { fields.at(name).get_to(field); });
  visit_later_counts(checkpoint.ledger,
                     [&](const char* name, auto& field) { field = fields.value(name, field); });
  fields.at("generated").get_to(checkpoint.ledger.generated);
  fields.at("ops").get_to(checkpoint.ledger.op_kinds);
  for (const Fields& one : fields.value("given", Fields::array()))
    checkpoint.ledger.given.push_back(
        {one.at("name"),
         parse_word<Verdict>(kVerdictNames, one.at("verdict").get<std::string>())
             .value_or(Verdict::Unsupported),
         one.at("changed"), one.at("note")});
  for (const Fields& bug : fields.at("bugs"))
    checkpoint.bugs[bug.at("case").get<std::string>()] = {bug.at("count"), bug.at("first"),
                                                          bug.at("original_nodes")};
  return checkpoint;
} catch (const Fields::exception&) {
  return std::nullopt;
}

/// With the weights, which may lie in other files.
size_t hash_of(const Graph& graph) {
  size_t hash = 0;
  for (const Node& node : graph.nodes) hash = hash * 31 + hash_operation(node);
  return hash;
}

std::string describe_hints(const InputHints& hints) {
  return fmt::format(
      "{} {} {} {}", hints.empty_dims == EmptyDims::Included,
      join(hints.shapes, ",", [](const auto& entry) { return entry.first + to_string(entry.second); }),
      join(hints.ranges, ",",
           [](const auto& entry) {
             return fmt::format("{} {} {}", entry.first, entry.second.first, entry.second.second);
           }),
      join(hints.given, ";", [](const std::vector<Tensor>& sample) {
        return join(sample, ",",
                    [](const Tensor& tensor) { return std::to_string(stable_hash(tensor.bytes())); });
      }));
}

}  // namespace

void Checkpoint::Sightings::copy_to(SavedFinding& saved) const {
  saved.count = count;
  saved.first = first;
  saved.original_nodes = original_nodes;
}

std::string campaign_id(const Pipeline& pipeline, const CampaignOptions& options) {
  const Contract& contract = options.check.contract;
  const std::string campaign = fmt::format(
      "{} {} {} {} {} {} {} {} {} {} {}", to_string(pipeline), options.profile.nodes,
      join(options.profile.ops, ","), options.profile.opset, options.shard_count,
      join(options.models, ",", [](const Model& model) { return model.name; }), options.baseline.string(),
      join(options.check.only, ","), contract.name(), contract.rtol, contract.atol);
  return fmt::format(
      "{:016x}",
      stable_hash(campaign + join(contract.assumptions.flags(), " ") +
                  join(contract.meanings.flags(contract.meanings.definitions), " ") +
                  (std::isfinite(contract.max_error) ? fmt::format("{}", contract.max_error) : "")));
}

Path checkpoint_file(const Pipeline& pipeline, const CampaignOptions& options) {
  return options.triage.out / fmt::format(".campaign-{}-{}", campaign_id(pipeline, options), options.shard);
}

std::optional<std::string> fingerprint_of(const Pipeline& pipeline, const CampaignOptions& options) {
  const CheckOptions& check = options.check;
  std::string text =
      fmt::format("{} {} {} {} {} {}", stamp_of("/proc/self/exe"), check.call.timeout, check.proof_seconds,
                  options.feedback, static_cast<int>(options.sequel), describe_hints(check.sampling.hints));
  for (const Pass* pass : pipeline) {
    if (!pass->fingerprint || options.triage.out.empty()) return std::nullopt;
    text += *pass->fingerprint;
  }
  for (const Model& model : options.models)
    text += fmt::format("{} {} {}", stamp_of(model.file), hash_of(*model.graph), describe_hints(model.hints));
  return fmt::format("{:016x}", stable_hash(text));
}

Checkpoint checkpoint_of(const Pipeline& pipeline, const CampaignOptions& options, const Ledger& ledger) {
  Checkpoint checkpoint{to_string(pipeline), options.seed, options.shard, options.shard_count};
  static_cast<Counts&>(checkpoint.ledger) = ledger;
  return checkpoint;
}

std::optional<Checkpoint> load_checkpoint(const Path& file) {
  std::ifstream in(file);
  std::optional<Checkpoint> checkpoint = in.peek() == '"' ? read_first_form(in) : read_json_form(in);
  return checkpoint && checkpoint->ledger.cases >= 0 ? checkpoint : std::nullopt;
}

void save_checkpoint(const Path& file, const Checkpoint& checkpoint) {
  Fields fields{{"format", kCheckpointFormat},
                {"fingerprint", checkpoint.fingerprint},
                {"generated", checkpoint.ledger.generated},
                {"ops", checkpoint.ledger.op_kinds},
                {"bugs", Fields::array()}};
  visit_counts(checkpoint, [&](const std::string& name, const auto& field) { fields[name] = field; });
  visit_later_counts(checkpoint.ledger, [&](const char* name, const auto& field) { fields[name] = field; });
  for (const GivenCase& one : checkpoint.ledger.given)
    fields["given"].push_back({{"name", one.name},
                               {"verdict", to_string(one.verdict)},
                               {"changed", one.changed},
                               {"note", one.note}});
  for (const auto& [case_file, bug] : checkpoint.bugs) {
    fields["bugs"].push_back({{"case", case_file.string()},
                              {"count", bug.count},
                              {"first", bug.first},
                              {"original_nodes", bug.original_nodes}});
  }
  write_file(file, fields.dump(1, ' ', false, Fields::error_handler_t::replace) + "\n");
}

}  // namespace passproof
