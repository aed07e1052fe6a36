// Operators that work on each element by itself.

#include <cmath>

#include "generators/recipes/draft.h"
#include "generators/recipes/forms.h"

namespace passproof {
namespace {

using enum DType;

ValueId activation(Draft& draft, std::string_view op, ValueId x) {
  Attributes attributes;
  draft.vary(attributes, "alpha", {0.5F, 2.0F, 1.0F, 0.1F, 1.0F / 6}, 70);
  if (op == "LeakyRelu" || op == "ThresholdedRelu" || op == "Elu")
    draft.vary(attributes, "alpha", {0.0F, -0.5F}, 25);
  if (op == "HardSigmoid") draft.vary(attributes, "beta", {0.5F, 0.25F, 0.0F});
  if (op == "Selu") draft.vary(attributes, "gamma", {1.0F, 2.0F});
  if (op == "Gelu") draft.vary(attributes, "approximate", {"tanh", "none"});
  if (op == "Shrink") {
    draft.vary(attributes, "lambd", {1.0F, 0.0F});
    draft.vary(attributes, "bias", {0.5F, 1.0F});
  }
  return draft.add(op, {x}, std::move(attributes));
}

/// A function with a limited domain reads `x` itself if that lies within it.
ValueId partial(Draft& draft, std::string_view op, ValueId x) {
  if (const ValueId direct = draft.tentatively([&] { return draft.add(op, {x}); }); direct != kNone)
    return direct;
  const bool bounded = op == "Asin" || op == "Acos" || op == "Atanh";
  const ValueId inside = draft.tentatively([&] {
    const char* guard = bounded         ? draft.choices.one_of({"Softsign", "Sigmoid", "Tanh"})
                        : op == "Acosh" ? "Cosh"
                                        : draft.choices.one_of({"Abs", "Exp", "Sigmoid", "Softplus"});
    return draft.add(op, {draft.add(guard, {x})});
  });
  // With no guard among the wished operators, only a constant is sure to lie in the domain.
  return inside != kNone ? inside : draft.add(op, {draft.number(draft.dtype(x), op == "Acosh" ? 2 : 0.5)});
}

ValueId binary(Draft& draft, std::string_view op, ValueId x) {
  const ValueId other = draft.companion(x);
  return draft.choices.chance(30) ? draft.add(op, {other, x}) : draft.add(op, {x, other});
}

ValueId variadic(Draft& draft, std::string_view op, ValueId x) {
  std::vector<ValueId> operands{x};
  for (int more = draft.choices.one_of({1, 1, 1, 1, 2, 2, 0}); more > 0; --more)
    operands.push_back(draft.companion(x));
  if (draft.choices.chance(30)) std::swap(operands.front(), operands.back());
  return draft.add(op, std::move(operands));
}

ValueId divide(Draft& draft, std::string_view op, ValueId x) {
  const DType dtype = draft.dtype(x);
  if (op == "Div" && (is_float(dtype) || draft.choices.chance(25))) return binary(draft, op, x);
  Attributes attributes;
  if (is_float(dtype) || draft.choices.chance(40)) attributes["fmod"] = 1;
  const int divisor = draft.choices.one_of({2, 3, 1, 4, -2, -1, -3});
  return draft.add(op, {x, draft.number(dtype, is_unsigned(dtype) ? std::abs(divisor) : divisor)},
                   attributes);
}

ValueId power(Draft& draft, std::string_view op, ValueId x) {
  const DType dtype = draft.dtype(x);
  if (is_float(dtype) && draft.choices.chance(15))
    return draft.add(op, {draft.positive_weights(dtype, {}), x});
  const double exponent =
      is_float(dtype) ? draft.choices.one_of({2.0, 3.0, 1.0, 2.0, 0.5, -1.0, 0.0, 4.0, -0.5, 1.5, -2.0})
                      : draft.choices.one_of({2, 1, 3, 0});
  const DType exponent_type = exponent == std::round(exponent) && draft.choices.chance(15) ? I64 : dtype;
  const Shape shape(draft.choices.chance(15) ? draft.choices.between(1, draft.rank(x) + 1) : 0, 1);
  return draft.add(op, {x, draft.constant(Tensor::of(exponent_type, shape, {exponent}))});
}

ValueId clip(Draft& draft, std::string_view op, ValueId x) {
  const DType dtype = draft.dtype(x);
  const auto bound = [&](double number) {
    if (draft.choices.chance(15)) return kNone;
    if (draft.choices.chance(5)) return draft.variable(dtype, {});
    if (draft.choices.chance(12)) return draft.random_constant(dtype, {});

    return draft.number(dtype, is_unsigned(dtype) ? std::abs(number) : number);
  };
  // Some ranges lie to one side of zero, so that two of them may not meet.
  const auto [low, high] = draft.choices.one_of<std::pair<double, double>>(
      {{0, 6}, {-1, 1}, {0, 1}, {-0.5, 1.5}, {0.5, 2}, {1, 3}, {-3, -0.5}, {-2, -1}, {-1.5, 0}});
  const ValueId least = bound(low);
  const ValueId most = bound(high);
  return draft.add(op, {x, least, most});
}

ValueId prelu(Draft& draft, std::string_view op, ValueId x) {
  const ValueId slope = draft.constant_partner(x);
  require(draft.rank(slope) <= draft.rank(x));
  return draft.add(op, {x, slope});
}

ValueId where(Draft& draft, std::string_view op, ValueId x) {
  if (draft.dtype(x) == Bool) {
    const ValueId first =
        draft.choices.chance(30) ? draft.random_constant(F32, {}) : draft.variable(F32, draft.dims(x));
    return draft.add(op, {x, first, draft.companion(first)});
  }
  const ValueId other = draft.companion(x);
  ValueId test = draft.tentatively([&] {
    if (draft.choices.chance(50)) return kNone;
    const ValueId limit = draft.choices.chance(50) ? other : draft.number(draft.dtype(x), 0);
    return draft.add(draft.choices.one_of({"Greater", "Less", "GreaterOrEqual", "LessOrEqual", "Equal"}),
                     {x, limit});
  });
  if (test == kNone) test = draft.variable(Bool, draft.dims(x));
  if (draft.choices.chance(15)) test = draft.constant_partner(test);
  return draft.choices.chance(50) ? draft.add(op, {test, other, x}) : draft.add(op, {test, x, other});
}

ValueId cast(Draft& draft, std::string_view op, ValueId x) {
  const Node& producer = draft.graph().producer(x);
  const bool returns = producer.is(prim::Cast) && !draft.choices.chance(40);
  const DType to = returns ? draft.dtype(producer.operands[0])
                   : is_float(draft.dtype(x))
                       ? draft.choices.one_of({I64, I32, F64, F16, F16, F32, Bool, I8, U8})
                       : draft.choices.one_of({F32, F32, F32, I64, I32, F16, Bool, U8, I8});
  // Only a trial run can tell that a float will fit.
  require(draft.is_probed() || !is_float(draft.dtype(x)) || !is_integer(to));
  if (op == "Cast") return draft.cast(x, to);
  return draft.add(op, {x, draft.choices.chance(50) ? draft.variable(to, {1}) : draft.number(to, 1)});
}

ValueId dropout(Draft& draft, std::string_view op, ValueId x) {
  std::vector<ValueId> operands{x};
  if (draft.opset() >= 12 && draft.choices.chance(60)) {
    const bool training = draft.choices.chance(25);
    operands.push_back(draft.number(F32, training ? 0 : draft.choices.one_of({0.5, 0.0})));
    if (training || draft.choices.chance(50)) operands.push_back(draft.number(Bool, training ? 1 : 0));
  }
  // Before opset 12 the contents of the mask are not specified.
  return draft.add(op, std::move(operands), {}, draft.opset() >= 12 && draft.choices.chance(30) ? 2 : 1);
}

ValueId is_infinite(Draft& draft, std::string_view op, ValueId x) {
  Attributes attributes;
  draft.vary(attributes, draft.choices.one_of({"detect_negative", "detect_positive"}), {0});
  return draft.add(op, {x}, std::move(attributes));
}

ValueId shift(Draft& draft, std::string_view op, ValueId x) {
  const ValueId amount = draft.indices({}, 0, 3, draft.dtype(x));
  return draft.add(op, {x, amount}, {{"direction", draft.choices.one_of({"LEFT", "RIGHT"})}});
}

bool has_usual_exponent(const Form& form) {
  const DType exponent = form.type(1).dtype;
  return exponent == form.type(0).dtype || (form.node.opset >= 12 && (only(exponent) & kLargeNumbers) != 0);
}

bool chooses_usual_type(const Form& form) {
  return (only(form.type(1).dtype) & (kLargeNumbers | only(U8))) != 0;
}

bool has_fitting_mode(const Form& form) { return !is_float(form.type(0).dtype) || form.is_set("fmod"); }

}  // namespace

Operators elementwise_operators() {
  using enum Family;
  using enum Usage;
  constexpr Accepts kArithmetic{.types = kLargeNumbers, .later_types = kBytes, .later_opset = 14};
  constexpr Accepts kOrdered{.types = kFloats, .later_types = kNumbers, .later_opset = 12};
  return {
      {"Neg", Unary, Everywhere, apply_plainly, {kLargeNumbers | only(I8)}},
      {"Relu",
       Unary,
       Everywhere,
       apply_plainly,
       {.types = kFloats, .later_types = only(I32) | only(I8), .later_opset = 14}},
      {"Abs", Unary, Everywhere, apply_plainly, {kNumbers}},
      {"Identity", Unary, Common, apply_plainly, {kAnyType}},
      {"Sigmoid", Unary, Common, apply_plainly, {kFloats}},
      {"Tanh", Unary, Common, apply_plainly, {kFloats}},
      {"Exp", Unary, Common, apply_plainly, {kFloats}},
      {"Floor", Unary, Common, apply_plainly, {kFloats}},
      {"Ceil", Unary, Common, apply_plainly, {kFloats}},
      {"Round", Unary, Common, apply_plainly, {kFloats}},
      {"Sign", Unary, Common, apply_plainly, {kNumbers}},
      {"Reciprocal", Unary, Common, apply_plainly, {kFloats}},
      {"Sin", Unary, Rare, apply_plainly, {kFloats}},
      {"Cos", Unary, Rare, apply_plainly, {kShortFloats}},
      {"Tan", Unary, Rare, apply_plainly, {kShortFloats}},
      {"Sinh", Unary, Rare, apply_plainly, {kShortFloats}},
      {"Cosh", Unary, Rare, apply_plainly, {kShortFloats}},
      {"Atan", Unary, Rare, apply_plainly, {kShortFloats}},
      {"Asinh", Unary, Rare, apply_plainly, {kShortFloats}},
      {"Erf", Unary, Rare, apply_plainly, {kShortFloats}},
      {"Softplus", Unary, Rare, apply_plainly, {kShortFloats}},
      {"Softsign", Unary, Rare, apply_plainly, {kShortFloats}},
      {"HardSwish", Unary, Rare, apply_plainly, {kShortFloats}},
      {"Mish", Unary, Rare, apply_plainly, {kShortFloats}},
      {"Sqrt", Unary, Common, partial, {kFloats}},
      {"Log", Unary, Common, partial, {kFloats}},
      {"Asin", Unary, Rare, partial, {kShortFloats}},
      {"Acos", Unary, Rare, partial, {kShortFloats}},
      {"Atanh", Unary, Rare, partial, {kShortFloats}},
      {"Acosh", Unary, Rare, partial, {kShortFloats}},
      {"LeakyRelu", Unary, Common, activation, {kShortFloats}},
      {"HardSigmoid", Unary, Rare, activation, {kShortFloats}},
      {"Elu", Unary, Rare, activation, {kShortFloats}},
      {"Selu", Unary, Rare, activation, {kShortFloats}},
      {"Celu", Unary, Rare, activation, {only(F32)}},
      {"ThresholdedRelu", Unary, Rare, activation, {kShortFloats}},
      {"Gelu", Unary, Rare, activation, {kShortFloats}},
      {"Shrink", Unary, Rare, activation, {kShortFloats}},
      {"Clip",
       Unary,
       Everywhere,
       clip,
       {.types = kShortFloats, .later_types = kNumbers, .later_opset = 12},
       has_scalar_settings},
      {"PRelu", Unary, Rare, prelu, {kShortFloats}},
      {"Dropout", Unary, Rare, dropout, {kFloats}, has_scalar_settings},
      {"Cast", Unary, Everywhere, cast, {kAnyType}},
      {"CastLike", Unary, Rare, cast, {kAnyType}},
      {"BitwiseNot", Unary, Rare, apply_plainly, {kIndices | kBytes}},
      {"Add", Binary, Everywhere, binary, kArithmetic},
      {"Mul", Binary, Everywhere, binary, kArithmetic},
      {"Sub", Binary, Everywhere, binary, kArithmetic},
      {"Div", Binary, Everywhere, divide, kArithmetic},
      {"Max", Binary, Common, variadic, kOrdered},
      {"Min", Binary, Common, variadic, kOrdered},
      {"Sum", Binary, Rare, variadic, {kFloats}},
      {"Mean", Binary, Rare, variadic, {kShortFloats}},
      {"Pow",
       Binary,
       Common,
       power,
       {.types = kFloats, .later_types = kIndices, .later_opset = 12},
       has_usual_exponent},
      {"Mod", Binary, Rare, divide, {kNumbers}, has_fitting_mode},
      {"BitwiseAnd", Binary, Rare, binary, {kIndices | kBytes}},
      {"BitwiseOr", Binary, Rare, binary, {kIndices | kBytes}},
      {"BitwiseXor", Binary, Rare, binary, {kIndices | kBytes}},
      {"BitShift", Binary, Rare, shift, {only(U8)}},
      {"Less", Compare, Common, binary, {kNumbers}},
      {"Greater", Compare, Common, binary, {kNumbers}},
      {"Equal", Compare, Common, binary, {kAnyType}},
      {"LessOrEqual", Compare, Rare, binary, {kNumbers}},
      {"GreaterOrEqual", Compare, Rare, binary, {kNumbers}},
      {"IsNaN", Logic, Rare, apply_plainly, {kFloats}},
      {"IsInf", Logic, Rare, is_infinite, {only(F32) | only(F64)}},
      {"Not", Logic, Common, apply_plainly, {only(Bool)}},
      {"And", Logic, Rare, binary, {only(Bool)}},
      {"Or", Logic, Rare, binary, {only(Bool)}},
      {"Xor", Logic, Rare, binary, {only(Bool)}},
      {"Where", Logic, Common, where, {kLargeNumbers | only(U8) | only(Bool)}, chooses_usual_type},
  };
}

}  // namespace passproof
