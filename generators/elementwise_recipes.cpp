#include "generators/recipes.h"

namespace passproof {
namespace {

using Element = Need::Element;

void signed_unary(Draft& draft) {
  const ValueId x = draft.operand({.element = Element::Signed, .any_shape = true});
  draft.add(draft.choices.one_of({"Neg", "Relu", "Abs", "Sign"}), {x});
}

void float_unary(Draft& draft) {
  const ValueId x = draft.operand({.element = Element::Float, .any_shape = true});
  draft.add(draft.choices.one_of({"Sin", "Cos", "Tanh", "Sigmoid", "Erf", "Exp", "Floor", "Ceil", "Atan"}),
            {x});
}

void binary(Draft& draft) {
  ValueId a = draft.operand({.element = Element::Number, .any_shape = true});
  ValueId b = draft.partner(a);
  if (draft.choices.chance(25)) std::swap(a, b);
  draft.add(draft.choices.one_of({"Add", "Mul", "Sub", "Add", "Max", "Min"}), {a, b});
}

void divide(Draft& draft) {
  const ValueId x = draft.operand({.element = Element::Signed, .any_shape = true});
  const DType dtype = draft.dtype(x);
  const ValueId divisor =
      is_float(dtype) ? draft.partner(x) : draft.number(dtype, draft.choices.one_of({2, 1, -1, 3}));
  draft.add("Div", {x, divisor});
}

void clip(Draft& draft) {
  const ValueId x = draft.operand({.element = Element::Float, .any_shape = true});
  const auto bound = [&] {
    return draft.choices.chance(20) ? kNone : draft.random_constant(draft.dtype(x), {});
  };
  draft.add("Clip", {x, bound(), bound()});
}

void compare_and_select(Draft& draft) {
  const ValueId a = draft.operand({.element = Element::Number, .any_shape = true});
  const ValueId b = draft.partner(a);
  ValueId test =
      draft.add(draft.choices.one_of({"Less", "Greater", "Equal", "LessOrEqual", "GreaterOrEqual"}), {a, b});
  if (draft.choices.chance(25)) test = draft.add("Not", {test});
  if (draft.choices.chance(25)) {
    const ValueId other = draft.partner(test);
    test = draft.add(draft.choices.one_of({"And", "Or", "Xor"}), {test, other});
  }
  draft.add("Where", {test, a, b});
}

// A float is never cast to an integer, which is undefined for too many of its values.
void cast(Draft& draft) {
  const ValueId x = draft.operand({.any_shape = true});
  const DType to = is_float(draft.dtype(x))
                       ? draft.choices.one_of({DType::F32, DType::Bool, DType::F64})
                       : draft.choices.one_of({DType::F32, DType::I64, DType::I32, DType::Bool});
  draft.add("Cast", {x}, {{"to", static_cast<int64_t>(to)}});
}

void tangle_unary(Draft& draft) {
  const ValueId x = draft.operand({.element = Element::Float, .most_rank = 1});
  draft.add(draft.choices.one_of({"Sin", "Cos", "Neg", "Erf", "Atan"}), {x});
}

void tangle_binary(Draft& draft) {
  const ValueId a = draft.operand({.element = Element::Float, .most_rank = 1});
  const ValueId b = draft.partner(a);
  draft.add(draft.choices.one_of({"Add", "Sub", "Add", "Mul"}), {a, b});
}

}  // namespace

const Recipes& tangle_recipes() {
  static const Recipes recipes{tangle_unary, tangle_binary};
  return recipes;
}

const Recipes& elementwise_recipes() {
  static const Recipes recipes{signed_unary,      binary, float_unary, binary, binary,
                               float_unary,       binary, divide,      clip,   cast,
                               compare_and_select};
  return recipes;
}

}  // namespace passproof
