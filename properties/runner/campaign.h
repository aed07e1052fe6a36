// Many cases for one pass, in worker processes. Results are taken in the order of the cases, so the findings
// do not depend on the number of workers.
#pragma once

#include <array>
#include <functional>
#include <vector>

#include "properties/runner/findings.h"
#include "properties/runner/isolated.h"

namespace passproof {

struct Model {
  std::string name;
  Graph graph;
  InputHints hints;
};

struct CampaignOptions {
  /// The cases. If there are none, graphs are generated.
  std::vector<Model> models;
  int64_t cases = 100;
  double seconds = 0;  ///< If not 0, this bounds the campaign instead.
  uint64_t seed = 0;
  int nodes = 10;
  int jobs = 1;
  /// Shard `shard` of `shard_count` takes every case whose number leaves that remainder.
  int shard = 0;
  int shard_count = 1;
  bool keep_going = false;
  CheckOptions check;
  TriageOptions triage;
};

struct Tally {
  int64_t cases = 0;
  int64_t changed = 0;
  std::array<int64_t, kVerdictNames.size()> verdicts{};
  std::array<int64_t, kFeatureNames.size()> features{};
  decltype(Features::op_kinds) op_kinds;
  double seconds = 0;  ///< Without the time spent on reducing.
  std::string first_blocker;
  /// One for each symptom.
  std::vector<SavedFinding> findings;

  int64_t count(Verdict verdict) const { return verdicts[static_cast<size_t>(verdict)]; }
  Tally& operator+=(const Tally& other);
};

/// `progress` is called after each case.
Tally run_campaign(const Pipeline& pipeline, const CampaignOptions& options,
                   const std::function<void(const Tally&)>& progress = nullptr);

/// The graph of one case of a campaign.
Graph generated_case(const Profile& profile, uint64_t seed, int64_t number);

}  // namespace passproof
