// Chooses the graphs of a campaign.
//
// Some graphs are new. With feedback, the others are mutants of graphs on which the pass did something rare,
// or reached a rare place in its own code. Graphs that look like a bug already found are mostly passed over.
// Between the rounds of cases come rounds of *neighbours*: the graphs around its rewrites, and further
// mutants for as long as they reach new places. All of it follows from the seed and from the results so far,
// never from the clock.
#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "harness/campaign/neighbourhoods.h"
#include "harness/campaign/options.h"
#include "harness/cases/isolated.h"
#include "harness/triage/known_bugs.h"

namespace passproof {

/// The graph with this number that no feedback has chosen. Our passes take turns to get graphs that suit
/// them.
Graph new_graph(const Pipeline& pipeline, const Profile& profile, uint64_t seed, int64_t number);

class Source {
 public:
  Source(const Pipeline& pipeline, const CampaignOptions& options);

  /// A round is of models, of cases that we choose, or of neighbours. False if nothing is left.
  bool start_round(int64_t cases_done, const std::vector<KnownBugs::Bug>& bugs);
  int64_t first_turn() const { return first_turn_; }
  /// The first that `learn` has not been told of.
  int64_t next_turn() const { return next_turn_; }
  bool has(int64_t turn) const {
    return turn < end_turn_ && (turn >= kFirstNeighbour || options_.has_turn(turn));
  }
  Graph graph_of(int64_t turn) const;
  /// Takes note of a case that has been checked.
  void learn(int64_t turn, const Summary& summary, KnownBugs& bugs);
  /// The lines of a Python pass that no graph has reached, as "FILE:LINE".
  std::vector<std::string> unreached_lines() const;

  /// The pass gets many graphs at once, so those of one opset come in a row.
  bool is_batched() const { return pipeline_.size() == 1 && pipeline_[0]->starts_anew; }

 private:
  struct Trait {
    std::shared_ptr<const Graph> example;
    int64_t wear = 0;  ///< Cases that showed it, and mutants made for its sake.
  };

  Graph choose(int64_t number, const std::vector<KnownBugs::Bug>& bugs);
  Graph draw(Choices& choices, int64_t number);
  bool start_neighbours(int64_t cases_done);
  Graph mutant_for_a_rare_trait(Choices& choices, const Profile& profile);
  /// Mostly narrowed to the operators that the pass's code names.
  Profile profile_from_clues(Choices& choices, int64_t number) const;
  void learn_traits(const Graph& graph, const std::vector<uint64_t>& traits);

  const Pipeline& pipeline_;
  const CampaignOptions& options_;
  std::vector<Graph> examples_ = pipeline_.front()->clues.examples;
  size_t examples_shown_ = 0;
  int64_t first_turn_ = 0;
  int64_t next_turn_ = 0;
  int64_t end_turn_ = 0;
  std::vector<Graph> chosen_;  ///< Empty if the jobs can make the round's graphs themselves.
  /// New graphs have a series of their own, which goes through the pairs of operators without gaps.
  int64_t next_new_ = 0;
  std::vector<Trait> traits_;
  std::unordered_map<uint64_t, size_t> trait_positions_;
  std::set<uint64_t> reached_lines_;              ///< By any graph, a refuted or a large one too.
  std::set<std::string, std::less<>> asked_ops_;  ///< That a linked pass has looked for.

  std::optional<Neighbourhoods> neighbourhoods_;
  int64_t neighbours_ = 0;
  int64_t effort_ = 0;  ///< Spent on them.
  int64_t graphs_since_a_new_trait_ = 0;
  bool has_fired_ = false;
  bool can_be_steered_ = false;  ///< It shows traits even where it changes nothing.
};

}  // namespace passproof
