#include <array>

#include "generators/motifs/motifs.h"

namespace passproof {
namespace {

constexpr int kDeepestCase = 2;

void apply_to_subject(Draft& draft, const Operator& op) { draft.apply(op, draft.subject(op)); }

void add_any_operator(Draft& draft) {
  apply_to_subject(draft, draft.choose_operator([](const Operator&) { return true; }));
}

void add_elementwise(Draft& draft) {
  const Family family = draft.choices.chance(55) ? Family::Binary : Family::Unary;
  apply_to_subject(draft, draft.choose_operator([&](const Operator& op) { return op.family == family; }));
}

void add_splitting(Draft& draft) {
  apply_to_subject(draft, *find_operator(draft.choices.one_of({"Split", "Split", "TopK"})));
}

void add_loop(Draft& draft) { apply_to_subject(draft, *find_operator("Loop")); }

void add_tangle(Draft& draft) {
  const ValueId x = draft.operand({.types = kFloats, .most_rank = 1});
  if (!draft.choices.chance(50)) {
    draft.add(draft.choices.one_of({"Sin", "Cos", "Neg", "Erf", "Atan"}), {x});
  } else {
    const ValueId other = draft.companion(x);
    draft.add(draft.choices.one_of({"Add", "Sub", "Add", "Mul"}), {x, other});
  }
}

void add_from_mix(Draft& draft, const Mix& mix) {
  if (draft.is_tangled) return add_tangle(draft);
  const bool may_nest = draft.depth < kDeepestCase;
  const std::array<std::pair<int, void (*)(Draft&)>, 9> parts{{
      {mix.elementwise_weight, add_elementwise},
      {mix.operator_weight, add_any_operator},
      {mix.splitting_weight, add_splitting},
      {mix.redundant_weight, add_redundancy},
      {mix.dynamic_weight, add_dynamic_shape},
      {mix.stateful_weight, add_state},
      {may_nest ? mix.loop_weight : 0, add_loop},
      {may_nest ? mix.case_weight : 0, add_case},
      {may_nest ? mix.multi_batch_weight : 0, add_multi_batch_case},
  }};
  int total = 0;
  for (const auto& part : parts) total += part.first;
  int ticket = draft.choices.pick(total);
  for (const auto& [weight, add] : parts) {
    ticket -= weight;
    if (ticket < 0) return add(draft);
  }
}

}  // namespace

void grow(Draft& draft, int count) {
  // An attempt may add nothing, so the attempts are counted too.
  for (int64_t attempts = 0; draft.operator_count() < count && attempts < 40 + int64_t{8} * count;
       ++attempts) {
    if (draft.choices.exhausted() && draft.operator_count() > 0) return;
    draft.tentatively([&] {
      if (draft.profile.mix) {
        add_from_mix(draft, *draft.profile.mix);
      } else if (!draft.may_use_any_operator && count - draft.operator_count() > 1 &&
                 draft.choices.chance(85)) {
        return add_motif(draft);
      } else {
        add_any_operator(draft);
      }
      return ValueId{0};
    });
  }
}

}  // namespace passproof
