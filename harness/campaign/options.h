// What a campaign is asked to do. A turn is a case's position within this shard.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "harness/triage/findings.h"

namespace passproof {

struct Model {
  std::string name;
  std::shared_ptr<Graph> graph;
  InputHints hints;
  Path file;  ///< Empty for an example that is treated like a generated graph.
  /// Of a saved case, which is judged under that contract and on that witness. Its neighbours are not
  /// searched.
  std::optional<CheckOptions> as_saved;
};

/// Neighbours are no cases, and have turns of their own from here on.
constexpr int64_t kFirstNeighbour = int64_t{1} << 40;

/// For work that is about to end when its time is up.
constexpr double kGraceSeconds = 3;

struct CampaignOptions {
  enum class Sequel : uint8_t { None, Pieces, Generated };

  /// The first cases.
  std::vector<Model> models;
  /// What makes up the rest of the cases or the time.
  Sequel sequel = Sequel::Generated;
  int64_t cases = 100;
  double seconds = 0;               ///< If not 0, this bounds the campaign instead.
  double overtime = kGraceSeconds;  ///< Beyond those, for a finding that is under way.
  uint64_t seed = 0;
  Profile profile;
  bool feedback = true;
  int jobs = 1;  ///< 0: in this process.
  /// Shard `shard` of `shard_count` takes every case whose number leaves that remainder.
  int shard = 0;
  int shard_count = 1;
  bool keep_going = false;
  /// If there is one, the first rewrite that is weaker is shrunk and saved.
  std::optional<Verdict> required;
  CheckOptions check;
  double model_timeout = kSlowModelSeconds;  ///< In place of `check.call.timeout`.
  TriageOptions triage;
  Path baseline;  ///< Holds the cases of bugs that are known, and fail nothing.

  int64_t number_of(int64_t turn) const { return turn * shard_count + shard; }
  bool is_model(int64_t turn) const { return number_of(turn) < std::ssize(models); }
  std::string name_of(int64_t turn) const {
    if (turn >= kFirstNeighbour) return fmt::format("neighbour {}", turn - kFirstNeighbour);
    return is_model(turn) ? models[number_of(turn)].name : fmt::format("case {}", number_of(turn));
  }
  /// By the number of cases. The clock is the caller's to watch.
  bool has_turn(int64_t turn) const {
    return is_model(turn) || (sequel != Sequel::None && (seconds > 0 || number_of(turn) < cases));
  }
};

}  // namespace passproof
