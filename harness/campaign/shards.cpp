#include "harness/campaign/shards.h"

#include <algorithm>

#include "core/support/strings.h"
#include "harness/campaign/checkpoint.h"
#include "harness/cases/replay.h"
#include "harness/passes/catalog.h"
#include "harness/triage/diagnosis.h"
#include "harness/triage/known_bugs.h"

namespace passproof {
namespace {

struct Shard {
  Path file;
  Checkpoint checkpoint;
  bool has_an_idle_copy = false;  ///< In which the pass changed no graph.
};

/// By their numbers.
using Shards = std::map<int, Shard>;

Path shard_file(const Pipeline& pipeline, const CampaignOptions& options) {
  return options.triage.out /
         fmt::format("{}.{}-of-{}.shard", campaign_id(pipeline, options), options.shard, options.shard_count);
}

auto badness_of(const Checkpoint& checkpoint) {
  const Ledger& ledger = checkpoint.ledger;
  return std::tuple(checkpoint.bugs.size(), ledger.gaps.size(), ledger.weakest(), -ledger.changed);
}

void read_shard(const Path& file, Shards& shards) {
  const std::optional<Checkpoint> checkpoint = load_checkpoint(file);
  if (!checkpoint || checkpoint->shard < 0 || checkpoint->shard >= checkpoint->shard_count)
    throw InputError("{}: it is damaged, or from another version of passproof", file.string());
  const Shard& first = shards.empty() ? Shard{file, *checkpoint} : shards.begin()->second;
  if (first.checkpoint.seed != checkpoint->seed) {
    throw InputError("{} has the seed {}, and {} has {}; give every shard the same --seed", file.string(),
                     checkpoint->seed, first.file.string(), first.checkpoint.seed);
  }
  // A shard that was run twice counts once. Nothing tells which copy is the newer, so the worse one stands.
  Shard& kept = shards.try_emplace(checkpoint->shard, file, *checkpoint).first->second;
  if (badness_of(*checkpoint) > badness_of(kept.checkpoint))
    kept = {file, *checkpoint, kept.has_an_idle_copy};
  kept.has_an_idle_copy = kept.has_an_idle_copy || checkpoint->ledger.changed == 0;
}

/// By the campaign's id.
std::map<std::string, Shards> shards_below(const std::vector<Path>& folders) {
  std::map<std::string, Shards> campaigns;
  for (const Path& folder : folders) {
    if (!is_directory(folder)) throw InputError("{}: there is no such folder", folder.string());
    std::set<Path> files;
    for (const Path& file : std::filesystem::recursive_directory_iterator(folder)) {
      if (file.extension() == ".shard") files.insert(file);
    }
    if (files.empty())
      throw InputError("{}: no shard has ended here; 'check --shard I/N --out DIR' leaves one",
                       folder.string());
    for (const Path& file : files) read_shard(file, campaigns[file.stem().stem()]);
  }
  return campaigns;
}

/// All that its case file says of a finding that does not show on this machine.
Finding as_saved(const Case& saved, Pass* pass) {
  Finding finding{.symptom = saved.symptom, .before = saved.graph, .pass = pass, .contract = saved.contract};
  finding.failure = {saved.symptom.kind, saved.note};
  finding.failure.witness = saved.witness;
  finding.cause = {.kind = saved.symptom.kind, .complaint = gist_of(saved.note, saved.graph)};
  for (const Node& node : saved.graph.nodes) finding.cause.complaint += " " + node.op;
  return finding;
}

void group_findings(const Shards& shards, const CampaignOptions& options, const OptimizerSettings& settings,
                    Merged& merged) {
  std::multimap<int64_t, std::pair<Path, Checkpoint::Sightings>> in_order;
  for (const auto& [number, shard] : shards) {
    for (const auto& [case_file, sightings] : shard.checkpoint.bugs)
      in_order.emplace(sightings.first, std::pair(shard.file.parent_path() / case_file, sightings));
  }
  KnownBugs bugs;
  if (!options.baseline.empty()) bugs.load(options.baseline, true, merged.pipeline, options.check.call);
  for (const auto& [first, bug] : in_order) {
    Replayed again = replay(load_case(bug.first), options.model_timeout, settings);
    Pass* pass = parse_pipeline(again.saved.symptom.pass, settings).front();
    CheckOptions check = options_for(again.saved);
    check.call = options.check.call;
    SavedFinding saved = saved_at(
        bug.first, again.finding ? explain(*std::move(again.finding), check) : as_saved(again.saved, pass));
    bug.second.copy_to(saved);
    bugs.adopt(std::move(saved), check, options.triage.out);
  }
  merged.ledger.findings = bugs.met(false);
  merged.ledger.known = bugs.met(true);
}

}  // namespace

void save_shard(const Pipeline& pipeline, const CampaignOptions& options, const Ledger& ledger) {
  Checkpoint checkpoint = checkpoint_of(pipeline, options, ledger);
  // The baseline's files stay behind on this machine.
  for (const SavedFinding& saved : ledger.findings)
    checkpoint.bugs[saved.case_file.lexically_proximate(options.triage.out)] =
        Checkpoint::Sightings::of(saved);
  save_checkpoint(shard_file(pipeline, options), checkpoint);
}

void begin_shard(const Pipeline& pipeline, const CampaignOptions& options) {
  Ledger unfinished;
  unfinished.gaps.push_back(fmt::format("a run of the shard {}/{} in {} did not end", options.shard,
                                        options.shard_count, options.triage.out.string()));
  save_shard(pipeline, options, unfinished);
}

std::vector<Merged> merge_shards(const std::vector<Path>& folders, const CampaignOptions& options,
                                 const OptimizerSettings& settings) {
  std::vector<Merged> campaigns;
  for (const auto& [id, shards] : shards_below(folders)) {
    const Checkpoint& first = shards.begin()->second.checkpoint;
    Merged& merged = campaigns.emplace_back(Merged{parse_pipeline(first.pipeline, settings), first.seed});
    for (const auto& [number, shard] : shards) merged.ledger += shard.checkpoint.ledger;
    merged.ledger +=
        ledger_for(merged.pipeline, merged.ledger.cases > 0 && merged.ledger.generated == 0, false);
    std::vector<std::string> missing;
    for (int number = 0; number < first.shard_count; ++number) {
      if (!shards.contains(number)) missing.push_back(fmt::format("{}/{}", number, first.shard_count));
    }
    if (!missing.empty()) merged.ledger.gaps.push_back("these shards are missing: " + join(missing, ", "));
    if (merged.ledger.changed > 0 &&
        std::ranges::all_of(shards, [](const auto& entry) { return entry.second.has_an_idle_copy; }))
      merged.ledger.gaps.emplace_back(
          "each shard has a copy in which the pass changed no graph; delete the copies that are out of date");
    group_findings(shards, options, settings, merged);
  }
  std::ranges::stable_sort(campaigns, {}, [](const Merged& merged) { return to_string(merged.pipeline); });
  return campaigns;
}

}  // namespace passproof
