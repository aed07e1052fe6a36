#include "harness/campaign/source.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/eval/validate.h"
#include "core/eval/wiring.h"
#include "core/ir/edit.h"
#include "core/ir/queries.h"
#include "generators/generate.h"
#include "generators/motifs/sketch.h"
#include "generators/mutate/mutate.h"
#include "generators/phrases/recipes.h"
#include "generators/recipes/table.h"
#include "harness/triage/retrial.h"

namespace passproof {
namespace {

// Early feedback counts most. Later rounds are longer, since the solver of each new job starts cold.
constexpr int64_t kFirstRound = 64;
constexpr int64_t kLongestRound = 512;
// Enough graphs of each opset to fill a batch.
constexpr int64_t kBatchedRound = 1536;
constexpr int kMutantPercent = 40;

// Neighbours may take this much effort for each case, and some to start with. One that the pass rewrites has
// to be verified, so it costs the most.
constexpr int64_t kEffortForAUsersCase = 16;
constexpr int64_t kEffortForAHuntsCase = 4;
constexpr int64_t kFirstEffort = 4000;
constexpr int64_t kEffortOfARewrite = 8;
constexpr int64_t kNeighboursInARound = 192;
/// Steering is given up after this many graphs that reached nothing new, or ten times as many while the pass
/// has never fired.
constexpr int64_t kPatience = 500;
constexpr int kSketchPercent = 30;
constexpr int kExamplePercent = 20;
constexpr int kLargestExample = 1000;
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

/// What a definition leaves open is a small matrix of floats, or the argument's default.
std::optional<Graph> example_of(const Graph& body) try {
  Graph example{.opset = body.opset};
  std::vector<ValueId> arguments;
  for (const Input& input : body.inputs) {
    const Value& value = body.values[input.value];
    arguments.push_back(input.fallback ? example.add_constant(input.fallback)
                                       : example.add_input(value.name, value.declared.value_or(
                                                                           Type{DType::F32, Dims{4, 4}})));
  }
  for (const ValueId result : spliced(body, arguments, example)) example.add_output(result);
  validate(example = compact(std::move(example)));
  return example;
} catch (const Error&) {
  return std::nullopt;
}

Profile profile_for(const Pipeline& pipeline, Profile profile, int64_t number) {
  if (all_have(pipeline, &Pass::has_postconditions) && profile.ops.empty() && profile.opset == 0)
    profile.mix = pipeline[number % std::ssize(pipeline)]->mix;
  return profile;
}

}  // namespace

Graph new_graph(const Pipeline& pipeline, const Profile& profile, uint64_t seed, int64_t number) {
  const auto outside = std::ranges::find_if(pipeline, &Pass::tools);
  Choices choices(seed, number);
  return outside != pipeline.end() ? recipes_for((*outside)->tools->dialect).generate(choices, profile)
                                   : generate_graph(choices, profile_for(pipeline, profile, number));
}

Source::Source(const Pipeline& pipeline, const CampaignOptions& options)
    : pipeline_(pipeline), options_(options) {
  Pass& pass = *pipeline.front();
  const bool is_hunt = options.seconds > 0 && !pass.runs_inside;
  for (const Definition& definition : options.check.contract.meanings.definitions) {
    if (!definition.graph || pass.tools == nullptr || &dialect_of(*definition.graph) != &pass.tools->dialect)
      continue;
    if (std::optional<Graph> example = example_of(*definition.graph))
      examples_.push_back(*std::move(example));
  }
  // A command pays for its start-up on each call, so only the user's examples are worth that.
  if (pipeline.size() == 1 && options.feedback && (pass.is_the_users || is_hunt) &&
      (!pass.starts_anew || !options.models.empty()))
    neighbourhoods_.emplace(pass, Call{.timeout = options.check.call.timeout,
                                       .lane = options.jobs,
                                       .is_quiet = true,
                                       .is_watched = true});
}

bool Source::start_neighbours(int64_t cases_done) {
  const bool is_aimed = pipeline_.front()->is_the_users || !options_.models.empty();
  const int64_t allowed =
      is_aimed ? kFirstEffort + kEffortForAUsersCase * cases_done : kEffortForAHuntsCase * cases_done;
  if (!neighbourhoods_ || effort_ >= allowed) return false;
  Choices choices(Random(~options_.seed, kFirstNeighbour + neighbours_));
  const bool steers = can_be_steered_ && options_.sequel == CampaignOptions::Sequel::Generated &&
                      graphs_since_a_new_trait_ < kPatience * (has_fired_ ? 1 : 10);
  Profile near = options_.profile;
  near.numbers = pipeline_.front()->clues.numbers;
  while (std::ssize(chosen_) < (has_fired_ ? kNeighboursInARound : kFirstRound) && !is_out_of_time()) {
    std::optional<Graph> graph =
        steers && choices.chance(25) ? std::nullopt : neighbourhoods_->next(choices, near);
    if (!graph && !steers) break;
    chosen_.push_back(graph ? *std::move(graph)
                            : mutant_for_a_rare_trait(choices, profile_from_clues(choices, 0)));
  }
  first_turn_ = next_turn_ = kFirstNeighbour + neighbours_;
  neighbours_ += std::ssize(chosen_);
  end_turn_ = kFirstNeighbour + neighbours_;
  return !chosen_.empty();
}

bool Source::start_round(int64_t cases_done, const std::vector<KnownBugs::Bug>& bugs) {
  if (end_turn_ == 0) next_new_ = cases_done;
  chosen_.clear();
  if (!options_.is_model(cases_done) && start_neighbours(cases_done)) return true;
  if (!options_.has_turn(cases_done)) return false;
  const int64_t first_turn = next_turn_ = cases_done;
  first_turn_ = end_turn_ = first_turn;
  while (options_.is_model(end_turn_)) ++end_turn_;
  if (end_turn_ > first_turn) return true;
  if (all_have(pipeline_, &Pass::runs_inside) && !options_.feedback) {
    end_turn_ = kFirstNeighbour;
    return true;
  }
  end_turn_ += is_batched() ? kBatchedRound
                            : std::clamp(first_turn / 4, options_.jobs == 0 ? kFirstRound / 8 : kFirstRound,
                                         kLongestRound);
  for (int64_t turn = first_turn; has(turn); ++turn)
    chosen_.push_back(choose(options_.number_of(turn), bugs));
  if (is_batched()) std::ranges::stable_sort(chosen_, std::greater(), &Graph::opset);
  return true;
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

Profile Source::profile_from_clues(Choices& choices, int64_t number) const {
  Profile profile = profile_for(pipeline_, options_.profile, number);
  const Clues& clues = pipeline_.front()->clues;
  if (!options_.feedback) return profile;
  profile.numbers = clues.numbers;
  const auto is_generated = [&](std::string_view name) {
    const Tools* tools = pipeline_.front()->tools;
    return recipes_for(tools != nullptr ? tools->dialect : usual_dialect()).generates(name, profile.opset);
  };
  std::set<std::string, std::less<>> named;
  for (const auto* words : {&clues.words, &asked_ops_})
    std::ranges::copy_if(*words, std::inserter(named, named.end()), is_generated);
  if (!profile.ops.empty() || named.empty() || choices.chance(15)) return profile;
  // The pass may also match what it does not name, such as any operator of a kind.
  for (int others = choices.chance(clues.words.empty() ? 80 : 25) ? 3 : 0; others > 0; --others) {
    if (const std::string_view other = choices.one_of(operator_tickets())->name; is_generated(other))
      named.emplace(other);
  }
  profile.ops = std::move(named);
  return profile;
}

Graph Source::mutant_for_a_rare_trait(Choices& choices, const Profile& profile) {
  std::vector<double> shares(traits_.size());
  std::transform_inclusive_scan(traits_.begin(), traits_.end(), shares.begin(), std::plus(),
                                [](const Trait& trait) { return 1 / std::pow(trait.wear, 2); });
  constexpr int kSteps = 1 << 16;
  Trait& rare = traits_[std::ranges::lower_bound(shares, shares.back() * choices.pick(kSteps) / kSteps) -
                        shares.begin()];
  ++rare.wear;
  if (!can_be_steered_) return mutate_graph(*rare.example, choices, profile);
  // A piece that gets as far becomes the example, and in a small one a mutation is likelier to hit the
  // pattern.
  const int operators = operator_count(*rare.example);
  if (operators > 3 && choices.chance(15)) return piece_of(*rare.example, choices, {.nodes = operators - 1});
  Profile steering = profile;
  steering.favours_growth = choices.chance(50);
  // A linked pass names only the operators that its patterns end in.
  if (pipeline_.front()->clues.words.empty()) steering.ops = options_.profile.ops;
  return mutate_graph(*rare.example, choices, steering);
}

Graph Source::draw(Choices& choices, int64_t number) {
  const Profile profile = profile_from_clues(choices, number);
  const std::vector<Graph>& sketches = pipeline_.front()->clues.sketches;
  if (options_.feedback && !sketches.empty() && choices.chance(kSketchPercent)) {
    if (std::optional<Graph> graph = graph_of_sketch(choices.one_of(sketches), choices, profile))
      return *std::move(graph);
  }
  if (options_.feedback && !examples_.empty() &&
      (examples_shown_ < examples_.size() || choices.chance(kExamplePercent)))
    return examples_shown_ < examples_.size() ? examples_[examples_shown_++]
                                              : mutate_graph(choices.one_of(examples_), choices, profile);
  if (!traits_.empty() && choices.chance(kMutantPercent)) return mutant_for_a_rare_trait(choices, profile);
  if (options_.sequel == CampaignOptions::Sequel::Generated)
    return new_graph(pipeline_, profile.mix ? options_.profile : profile, options_.seed,
                     options_.number_of(next_new_++));
  const Graph piece = piece_of(*choices.one_of(options_.models).graph, choices, profile);
  return choices.chance(75) ? mutate_graph(piece, choices, profile) : piece;
}

void Source::learn(int64_t turn, const Summary& summary, KnownBugs& bugs) {
  next_turn_ = turn + 1;
  const bool is_model = options_.is_model(turn);
  if (!is_model && chosen_.empty()) return;
  const Model* model = is_model ? &options_.models[options_.number_of(turn)] : nullptr;
  const Graph& graph = is_model ? *model->graph : chosen_[turn - first_turn_];
  bugs.observe(graph);
  const bool is_neighbour = turn >= kFirstNeighbour;
  if (is_neighbour) effort_ += summary.changed ? kEffortOfARewrite : has_fired_ ? 2 : 1;
  has_fired_ = has_fired_ || summary.changed;
  can_be_steered_ = can_be_steered_ || (!summary.changed && !summary.traits.empty());
  ++graphs_since_a_new_trait_;
  for (const uint64_t trait : summary.traits) {
    if (trait < pipeline_.front()->clues.lines.size()) reached_lines_.insert(trait);
  }
  // The mutants of a failing graph would fail for the same reason, and those of a model cost as much as it
  // does.
  if (!options_.feedback || summary.verdict == Verdict::Refuted) return;
  if (neighbourhoods_ && summary.changed && !(is_model && model->as_saved) &&
      (is_model || !pipeline_.front()->starts_anew) && operator_count(graph) < kLargestExample)
    neighbourhoods_->offer(graph, summary.traits, is_neighbour);
  if (!summary.traits.empty() && operator_count(graph) < kSmallGraph) learn_traits(graph, summary.traits);
  can_be_steered_ = can_be_steered_ && !traits_.empty();
}

std::vector<std::string> Source::unreached_lines() const {
  const std::vector<std::string>& lines = pipeline_.front()->clues.lines;
  std::vector<std::string> unreached;
  for (uint64_t line = 0; line < lines.size() && pipeline_.size() == 1; ++line) {
    if (!reached_lines_.contains(line) && !lines[line].empty()) unreached.push_back(lines[line]);
  }
  // If none is reached, the calls were not watched.
  return reached_lines_.empty() ? std::vector<std::string>() : unreached;
}

void Source::learn_traits(const Graph& graph, const std::vector<uint64_t>& traits) {
  const auto example = std::make_shared<const Graph>(graph);
  for (const uint64_t hash : traits) {
    const auto [position, is_new] = trait_positions_.emplace(hash, traits_.size());
    Trait& trait = is_new ? traits_.emplace_back() : traits_[position->second];
    ++trait.wear;
    // In a smaller graph, a mutation is likelier to hit the rewrite.
    if (is_new || operator_count(graph) <= operator_count(*trait.example)) trait.example = example;
    if (!is_new) continue;
    graphs_since_a_new_trait_ = 0;
    for (const Operator& op : prim_recipes()) {
      if (hash == place_of_asking_for(op.name)) asked_ops_.emplace(op.name);
    }
  }
}

}  // namespace passproof
