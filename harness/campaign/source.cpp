#include "harness/campaign/source.h"

#include <algorithm>

#include "core/ir/queries.h"
#include "generators/mutate/mutate.h"
#include "harness/triage/retrial.h"

namespace passproof {
namespace {

// Early feedback counts most. Later rounds are longer, since the solver of each new job starts cold.
constexpr int64_t kFirstRound = 64;
constexpr int64_t kLongestRound = 512;
// Enough graphs of each opset to fill a batch.
constexpr int64_t kBatchedRound = 1536;
constexpr int kMutantPercent = 40;
constexpr int kRivals = 4;
constexpr int kMostRedraws = 8;
// A known bug costs many calls to recognize, so even a pattern that seldom fails is worth avoiding. None is
// avoided always, since another bug may share it.
constexpr int64_t kShunFactor = 5;
constexpr int64_t kMostShunnedPercent = 85;

bool is_shunned(const Graph& graph, const std::vector<KnownBugs::Bug>& bugs, Choices& choices) {
  const Pattern pattern = bugs.empty() ? Pattern() : pattern_of(graph);
  int64_t percent = 0;
  for (const KnownBugs::Bug& bug : bugs) {
    if (bug.may_show_in(pattern)) percent = std::max(percent, kShunFactor * bug.failing_percent());
  }
  return choices.chance(static_cast<int>(std::min(percent, kMostShunnedPercent)));
}

Profile profile_for(const Pipeline& pipeline, Profile profile, int64_t number) {
  if (are_all_ours(pipeline) && profile.ops.empty() && profile.opset == 0)
    profile.mix = pipeline[number % std::ssize(pipeline)]->mix;
  return profile;
}

}  // namespace

Graph new_graph(const Pipeline& pipeline, const Profile& profile, uint64_t seed, int64_t number) {
  const auto outside = std::ranges::find_if_not(pipeline, &Pass::is_ours);
  Choices choices(seed, number);
  return outside != pipeline.end() ? (*outside)->dialect->generate(choices, profile)
                                   : generate_graph(choices, profile_for(pipeline, profile, number));
}

void Source::start_round(int64_t first_turn, const std::vector<KnownBugs::Bug>& bugs) {
  if (end_turn_ == 0) next_new_ = first_turn;
  first_turn_ = end_turn_ = first_turn;
  chosen_.clear();
  while (options_.is_model(end_turn_)) ++end_turn_;
  if (end_turn_ > first_turn) return;
  if (are_all_ours(pipeline_) && !options_.feedback) {
    end_turn_ = INT64_MAX;
    return;
  }
  end_turn_ += is_batched() ? kBatchedRound
                            : std::clamp(first_turn / 4, options_.jobs == 0 ? kFirstRound / 8 : kFirstRound,
                                         kLongestRound);
  for (int64_t turn = first_turn; has(turn); ++turn)
    chosen_.push_back(choose(options_.number_of(turn), bugs));
  if (is_batched()) std::ranges::stable_sort(chosen_, std::greater(), &Graph::opset);
}

Graph Source::graph_of(int64_t turn) const {
  const int64_t number = options_.number_of(turn);
  if (options_.is_model(turn)) return *options_.models[number].graph;
  return chosen_.empty() ? new_graph(pipeline_, options_.profile, options_.seed, number)
                         : chosen_[turn - first_turn_];
}

Graph Source::choose(int64_t number, const std::vector<KnownBugs::Bug>& bugs) {
  Choices choices(Random(Random(options_.seed).next(), number));
  Graph graph = draw(choices, number);
  for (int redraws = 0; options_.feedback && redraws < kMostRedraws && is_shunned(graph, bugs, choices);
       ++redraws)
    graph = draw(choices, number);
  return graph;
}

Graph Source::draw(Choices& choices, int64_t number) {
  const Profile profile = profile_for(pipeline_, options_.profile, number);
  if (!traits_.empty() && choices.chance(kMutantPercent)) {
    Trait* rarest = &traits_[choices.pick(std::ssize(traits_))];
    for (int rival = 1; rival < kRivals; ++rival) {
      Trait& other = traits_[choices.pick(std::ssize(traits_))];
      if (other.wear < rarest->wear) rarest = &other;
    }
    ++rarest->wear;
    return mutate_graph(*rarest->example, choices, profile);
  }
  if (options_.sequel == CampaignOptions::Sequel::Generated)
    return new_graph(pipeline_, options_.profile, options_.seed, options_.number_of(next_new_++));
  const Graph piece = piece_of(*choices.one_of(options_.models).graph, choices, profile);
  return choices.chance(75) ? mutate_graph(piece, choices, profile) : piece;
}

void Source::learn(int64_t turn, const Summary& summary, KnownBugs& bugs) {
  const bool is_model = options_.is_model(turn);
  if (!is_model && chosen_.empty()) return;
  const Graph& graph =
      is_model ? *options_.models[options_.number_of(turn)].graph : chosen_[turn - first_turn_];
  bugs.observe(graph);
  // The mutants of a failing graph would fail for the same reason, and those of a model cost as much as it
  // does.
  if (!options_.feedback || summary.verdict == Verdict::Refuted || summary.traits.empty() ||
      operator_count(graph) >= kSmallGraph)
    return;
  const auto example = std::make_shared<const Graph>(graph);
  for (const uint64_t hash : summary.traits) {
    const auto [position, is_new] = trait_positions_.emplace(hash, traits_.size());
    Trait& trait = is_new ? traits_.emplace_back() : traits_[position->second];
    ++trait.wear;
    // In a smaller graph, a mutation is likelier to hit the rewrite.
    if (is_new || operator_count(graph) <= operator_count(*trait.example)) trait.example = example;
  }
}

}  // namespace passproof
