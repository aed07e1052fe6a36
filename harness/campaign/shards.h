// One campaign from the shards that ran it, perhaps on other machines.
#pragma once

#include "harness/campaign/campaign.h"

namespace passproof {

/// Leaves the counts of a shard that has ended beside its findings.
void save_shard(const Pipeline& pipeline, const CampaignOptions& options, const Ledger& ledger);
/// Records a gap until the shard ends, so that an earlier run cannot speak for it, in any folder.
void begin_shard(const Pipeline& pipeline, const CampaignOptions& options);

struct Merged {
  Pipeline pipeline;
  uint64_t seed = 0;
  Ledger ledger;
};

/// Reads every shard below the folders. Findings are grouped as in one process: each keeps its earliest case,
/// which is copied to `options.triage.out`. Throws InputError if the shards do not belong together.
std::vector<Merged> merge_shards(const std::vector<Path>& folders, const CampaignOptions& options,
                                 const OptimizerSettings& settings);

}  // namespace passproof
