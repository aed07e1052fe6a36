// How far a campaign has come. One that is killed goes on from there, and a shard leaves its last checkpoint
// for `merge`.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "harness/campaign/campaign.h"

namespace passproof {

struct Checkpoint {
  /// What a finding's folder does not say.
  struct Sightings {
    int64_t count = 0;
    int64_t first = 0;
    int original_nodes = 0;

    static Sightings of(const SavedFinding& saved) {
      return {saved.count, saved.first, saved.original_nodes};
    }
    void copy_to(SavedFinding& saved) const;
  };

  std::string pipeline;
  uint64_t seed = 0;
  int shard = 0;
  int shard_count = 1;
  Ledger ledger;  ///< Without its findings. The next turn is its number of cases.
  /// By the case file's path, from --out.
  std::map<Path, Sightings> bugs;
  std::string fingerprint;
};

/// A hash of the options that decide the cases, except for the seed and the shard. It is the same on any
/// machine.
std::string campaign_id(const Pipeline& pipeline, const CampaignOptions& options);
/// A hash of all else that the results depend on: this program, the passes' code, the models and the limits.
/// Nothing if some of that cannot be told. The passes must have started.
std::optional<std::string> fingerprint_of(const Pipeline& pipeline, const CampaignOptions& options);

/// Where a campaign that is under way keeps it, under --out.
Path checkpoint_file(const Pipeline& pipeline, const CampaignOptions& options);

/// Without bugs.
Checkpoint checkpoint_of(const Pipeline& pipeline, const CampaignOptions& options, const Ledger& ledger);
/// Nothing if there is none, or it is damaged: a campaign then starts over, and still keeps its findings.
std::optional<Checkpoint> load_checkpoint(const Path& file);
void save_checkpoint(const Path& file, const Checkpoint& checkpoint);

}  // namespace passproof
