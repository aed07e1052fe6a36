#include "generators/generate.h"

#include <array>

#include "core/ir/edit.h"
#include "generators/recipes.h"

namespace passproof {
namespace {

const Recipes& choose_family(Draft& draft) {
  const Profile& profile = draft.profile;
  if (draft.tangled) return tangle_recipes();
  const std::array<std::pair<int, const Recipes*>, 7> families{{
      {profile.elementwise_weight, &elementwise_recipes()},
      {profile.tensor_weight, &tensor_recipes()},
      {profile.redundant_weight, &redundant_recipes()},
      {profile.dynamic_weight, &dynamic_recipes()},
      {profile.stateful_weight, &stateful_recipes()},
      {draft.depth < 2 ? profile.case_weight : 0, &case_recipes()},
      {draft.depth < 2 ? profile.multi_batch_weight : 0, &multi_batch_recipes()},
  }};
  int total = 0;
  for (const auto& family : families) total += family.first;
  int ticket = draft.choices.pick(total);
  for (const auto& [weight, recipes] : families) {
    ticket -= weight;
    if (ticket < 0) return *recipes;
  }
  return elementwise_recipes();
}

}  // namespace

Profile Profile::onnx_only() const {
  Profile profile = *this;
  profile.onnx = true;
  profile.stateful_weight = profile.multi_batch_weight = profile.control_rate = profile.scratch_rate = 0;
  return profile;
}

void grow(Draft& draft, int count) {
  // A recipe may add nothing, so the attempts are counted too.
  for (int64_t attempts = 0; draft.operator_count() < count && attempts < int64_t{8} * count; ++attempts) {
    if (draft.choices.exhausted() && attempts > 0) return;
    draft.attempt(draft.choices.one_of(choose_family(draft)));
  }
}

Graph generate_graph(Choices& choices, const Profile& profile) {
  Draft draft(choices, profile, 0);
  draft.tangled = choices.chance(profile.tangle_rate);
  grow(draft, profile.nodes);
  draft.choose_outputs();
  // Flags left by an earlier analysis, which need not be right.
  for (Input& input : draft.graph().inputs) input.shape_relevant = !profile.onnx && choices.chance(15);
  return compact(std::move(draft.graph()));
}

}  // namespace passproof
