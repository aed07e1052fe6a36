// What simplifiers remove, and near misses of it.

#include "core/ir/queries.h"
#include "generators/motifs/motifs.h"

namespace passproof {
namespace {

void identity(Draft& draft) { draft.add("Identity", {draft.operand({.any_shape = true})}); }

void neutral_operand(Draft& draft) {
  const ValueId x = draft.operand({.types = kNumbers});
  const bool additive = !draft.choices.chance(50);
  const double neutral = additive ? draft.choices.one_of({0.0, -0.0}) : 1;
  const Shape shape(draft.choices.chance(20) ? draft.rank(x) + 1 : 0, 1);
  ValueId constant = draft.constant(Tensor::of(draft.dtype(x), shape, {neutral}));
  // This one is neutral only once its own operand has been replaced.
  if (draft.choices.chance(30)) constant = draft.add("Identity", {constant});
  draft.add(additive ? draft.choices.one_of({"Add", "Sub"}) : draft.choices.one_of({"Mul", "Div"}),
            {x, constant});
}

void double_negation(Draft& draft) {
  const ValueId x = draft.operand({.types = kLargeNumbers});
  draft.add("Neg", {draft.add("Neg", {x})});
}

void same_shape_again(Draft& draft) {
  const ValueId x = draft.operand();
  if (draft.choices.chance(50)) {
    draft.add("Cast", {x}, {{"to", static_cast<int64_t>(draft.dtype(x))}});
  } else {
    draft.add("Reshape", {x, draft.list(Ints(draft.rank(x), 0))});
  }
}

void repeat_operator(Draft& draft) {
  const Node& node = draft.graph().producer(draft.operand({.any_shape = true}));
  require(node.is_operator() && !node.is(prim::Assign));
  Node copy = node;
  copy.control.clear();
  draft.add(std::move(copy), node.data_result_count());
}

void operator_on_constants(Draft& draft) {
  const DType dtype = draft.choices.one_of({DType::F32, DType::I32});
  const ValueId a = draft.random_constant(dtype, draft.choices.one_of<Shape>({{}, {2}}));
  const ValueId b = draft.random_constant(dtype, {});
  draft.add(draft.choices.one_of({"Add", "Mul", "Sub"}), {a, b});
}

}  // namespace

void add_redundancy(Draft& draft) {
  draft.choices.one_of({identity, neutral_operand, neutral_operand, double_negation, same_shape_again,
                        repeat_operator, repeat_operator, operator_on_constants})(draft);
}

}  // namespace passproof
