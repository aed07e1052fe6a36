// Operators whose result shapes depend on the contents of their operands.

#include "generators/motifs/motifs.h"

namespace passproof {
namespace {

/// A list of i64 that the caller chooses, perhaps through other operators. Below the root it is `fallback`.
ValueId free_list(Draft& draft, const Ints& fallback) {
  if (draft.depth > 0 || fallback.empty()) return draft.list(fallback);
  const int64_t length = std::ssize(fallback);
  if (length > 1 && draft.choices.chance(35)) {
    return draft.add("Concat", {draft.input(DType::I64, {1}), draft.input(DType::I64, {length - 1})},
                     {{"axis", 0}});
  }
  const ValueId list = draft.input(DType::I64, {length});
  return draft.choices.chance(25) ? draft.add("Abs", {list}) : list;
}

void reshape_freely(Draft& draft) {
  const ValueId x = draft.operand({.least_rank = 1, .most_rank = 2});
  draft.add("Reshape", {x, free_list(draft, {0, -1})});
}

void reshape_to_own_shape(Draft& draft) {
  const ValueId x = draft.operand({.least_rank = 1});
  ValueId shape = draft.add("Shape", {x});
  if (draft.choices.chance(40)) {
    shape = draft.add("Slice",
                      {shape, draft.list({-1}), draft.list({INT64_MIN}), draft.list({0}), draft.list({-1})});
  }
  draft.add("Reshape", {x, shape});
}

void fill_like_another(Draft& draft) {
  const ValueId shape = draft.add("Shape", {draft.operand({.any_shape = true})});
  draft.add("ConstantOfShape", {shape});
}

void expand_freely(Draft& draft) {
  const ValueId x = draft.operand({.most_rank = 1});
  draft.add("Expand", {x, free_list(draft, {2, 1})});
}

void split_by_lengths(Draft& draft) {
  const ValueId x = draft.of_type(DType::F32, {draft.choices.between(2, 3)});
  draft.add("Split", {x, free_list(draft, {1, draft.dims(x)[0].constant() - 1})}, {}, 2);
}

void split_along_axis(Draft& draft) {
  if (draft.profile.mix->is_portable) return;
  const ValueId x = draft.of_type(DType::F32, {2, 2});
  draft.add("SplitAlong", {x, free_list(draft, {1})}, {}, 2);
}

void slice_freely(Draft& draft) {
  const ValueId x = draft.operand({.least_rank = 1});
  const int free = draft.choices.pick(4);
  std::vector<ValueId> operands{x};
  for (const int64_t usual : {int64_t{1}, INT64_MAX, int64_t{0}, int64_t{1}})
    operands.push_back(std::ssize(operands) == 1 + free ? free_list(draft, {usual}) : draft.list({usual}));
  draft.add("Slice", std::move(operands));
}

void count_freely(Draft& draft) {
  const ValueId limit = draft.depth > 0 ? draft.number(DType::I64, 3) : draft.input(DType::I64, {});
  const ValueId bounded =
      draft.add("Clip", {limit, draft.number(DType::I64, 0), draft.number(DType::I64, 8)});
  draft.add("Range", {draft.number(DType::I64, 0), bounded, draft.number(DType::I64, 1)});
}

void non_zero(Draft& draft) {
  const ValueId x = draft.operand({.types = kFloats, .least_rank = 1, .most_rank = 2});
  draft.add("NonZero", {draft.add("Greater", {x, draft.number(draft.dtype(x), 0)})});
}

}  // namespace

void add_dynamic_shape(Draft& draft) {
  if (draft.fallible_operators <= 0) return;
  draft.choices.one_of({reshape_freely, reshape_to_own_shape, fill_like_another, expand_freely,
                        split_by_lengths, split_along_axis, slice_freely, count_freely, non_zero})(draft);
}

}  // namespace passproof
