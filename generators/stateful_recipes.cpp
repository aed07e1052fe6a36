// Operators that are more than functions of their operands: variables, effects and random draws.

#include "generators/recipes.h"

namespace passproof {
namespace {

void print(Draft& draft) { draft.add("Print", {draft.operand({.any_shape = true})}); }

void draw(Draft& draft) {
  if (draft.choices.chance(30)) {
    draft.add("RandomUniform", {}, {{"shape", Ints{2}}});
  } else {
    draft.add("RandomUniformLike", {draft.operand({.element = Need::Element::Float, .any_shape = true})});
  }
}

/// Every version stays in the pool, so later operators read old and new ones side by side.
void variable(Draft& draft) {
  const ValueId first = draft.add("Variable", {draft.operand({.element = Need::Element::Number})});
  ValueId latest = first;
  for (int version = 1, writes = draft.choices.between(1, 2); version <= writes; ++version) {
    ValueId contents = draft.partner(first);
    if (draft.dims(contents) != draft.dims(first)) contents = first;
    latest = draft.add("Assign", {latest, contents});
    draft.graph().values[latest].name = fmt::format("{}@{}", draft.graph().values[first].name, version);
  }
  if (draft.choices.chance(50)) draft.add(draft.choices.one_of({"Add", "Sub"}), {first, latest});
}

}  // namespace

const Recipes& stateful_recipes() {
  static const Recipes recipes{print, variable, draw};
  return recipes;
}

}  // namespace passproof
