#include "generators/generate.h"

#include <algorithm>
#include <array>

#include "generators/motifs/motifs.h"
#include "generators/motifs/pair_cover.h"
#include "generators/recipes/finish.h"

namespace passproof {
namespace {

/// More than any pass treats in its simplest way.
constexpr int kLargeGraph = 200;
constexpr int kFallibleOperators = 4;

/// What successive graphs begin with. One that has no cover consists of motifs.
constexpr std::array<std::optional<Cover>, 12> kRota{
    std::nullopt, Cover::Common, Cover::Hubs, std::nullopt, Cover::Common, Cover::Repeats,
    std::nullopt, Cover::Common, Cover::Hubs, std::nullopt, Cover::All,    std::nullopt};

Stretch stretch_for(int64_t turn, const Profile& profile) {
  const auto place = kRota.begin() + turn % std::ssize(kRota);
  if (!*place) return {};
  const int64_t earlier =
      turn / std::ssize(kRota) * std::ranges::count(kRota, *place) + std::count(kRota.begin(), place, *place);
  return stretch_of_cover(profile, **place, earlier);
}

int choose_opset(Choices& choices, const Profile& profile, const Stretch& stretch) {
  if (profile.opset != 0) return profile.opset;
  int opset = choices.one_of({18, 17, 13, 21, 18, 17, 13, 18, 11, 12, 14, 15, 16, 19, 20, 22, 23});
  Stretch wanted = stretch;
  if (!profile.ops.empty())
    wanted.push_back(find_operator(*std::next(profile.ops.begin(), choices.pick(std::ssize(profile.ops)))));
  for (const Operator* op : wanted) opset = std::clamp(opset, op->first_opset, op->accepts.last_opset);
  return opset;
}

Graph graph_for_optimizers(Choices& choices, const Profile& profile) {
  const Stretch stretch = profile.nodes > 1 ? stretch_for(choices.turn(), profile) : Stretch{};
  Draft draft(choices, profile, choose_opset(choices, profile, stretch));
  draft.shares_results = choices.chance(15);
  draft.prefers_integers = choices.chance(8);
  follow(draft, stretch);
  grow(draft, profile.nodes);
  if (draft.operator_count() == 0) {
    // SequenceAt, for one, cannot stand alone.
    draft.may_use_any_operator = true;
    grow(draft, profile.nodes);
  }
  if (draft.operator_count() == 0) draft.add("Identity", {draft.input(DType::F32, {})});
  Graph graph = finish(draft, revealing_outputs(draft));
  decorate(graph, choices);
  return graph;
}

Graph mixed_graph(Choices& choices, const Profile& profile, const Mix& mix) {
  Draft draft(choices, profile, kDefaultOpset);
  draft.is_tangled = choices.chance(mix.tangle_rate);
  draft.fallible_operators = kFallibleOperators;
  const bool is_large = draft.is_tangled && choices.chance(mix.large_rate);
  grow(draft, std::max(profile.nodes, is_large ? choices.between(kLargeGraph, kLargeGraph + 60) : 0));
  const std::vector<ValueId> outputs = loose_outputs(draft);
  // Flags left by an earlier analysis, which need not be right.
  for (Input& input : draft.graph().inputs) input.shape_relevant = !mix.is_portable && choices.chance(15);
  return finish(draft, outputs);
}

}  // namespace

void check_profile(const Profile& profile) {
  if (profile.nodes < 1) throw InputError("a graph needs at least one operator");
  if (profile.opset != 0 && (profile.opset < kFirstGeneratedOpset || profile.opset > kLastGeneratedOpset)) {
    throw InputError("opset {} is not generated; choose one from {} to {}", profile.opset,
                     kFirstGeneratedOpset, kLastGeneratedOpset);
  }
  for (const std::string& name : profile.ops) {
    const Operator* op = find_operator(name);
    if (op == nullptr)
      throw InputError("operator '{}' is never generated; 'passproof list ops' shows which are", name);
    if (profile.opset != 0 && !op->exists_in(profile.opset)) {
      throw InputError("{} is generated for opsets {} to {}, not for {}", name,
                       std::max(op->first_opset, kFirstGeneratedOpset),
                       std::min(op->accepts.last_opset, kLastGeneratedOpset), profile.opset);
    }
  }
}

Graph generate_graph(Choices& choices, const Profile& profile) {
  check_profile(profile);
  return profile.mix ? mixed_graph(choices, profile, *profile.mix) : graph_for_optimizers(choices, profile);
}

}  // namespace passproof
