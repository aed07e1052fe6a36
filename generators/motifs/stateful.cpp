// Operators that are more than functions of their operands: variables, effects and random draws.

#include "generators/motifs/motifs.h"

namespace passproof {
namespace {

void print(Draft& draft) { draft.add("Print", {draft.operand({.any_shape = true})}); }

void draw(Draft& draft) {
  if (draft.choices.chance(30)) {
    draft.add("RandomUniform", {}, {{"shape", Ints{2}}});
  } else {
    draft.add("RandomUniformLike", {draft.operand({.types = kFloats, .any_shape = true})});
  }
}

/// Every version stays in the pool, so later operators read old and new ones side by side.
void variable(Draft& draft) {
  const ValueId first = draft.add("Variable", {draft.operand({.types = kNumbers})});
  ValueId latest = first;
  for (int version = 1, writes = draft.choices.between(1, 2); version <= writes; ++version) {
    ValueId contents = draft.companion(first);
    if (draft.dims(contents) != draft.dims(first)) contents = first;
    latest = draft.add("Assign", {latest, contents});
    draft.graph().values[latest].name = fmt::format("{}@{}", draft.graph().values[first].name, version);
  }
  if (draft.choices.chance(50)) draft.add(draft.choices.one_of({"Add", "Sub"}), {first, latest});
}

}  // namespace

void add_state(Draft& draft) { draft.choices.one_of({print, variable, draw})(draft); }

}  // namespace passproof
