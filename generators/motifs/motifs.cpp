// formula.h explains the notation.

#include "generators/motifs/motifs.h"

#include <algorithm>

#include "core/support/strings.h"
#include "generators/motifs/formula.h"

namespace passproof {
namespace {

using Formulas = std::vector<std::string_view>;

/// The shapes that rewrites have, whatever their operators: merging, commuting, distributing and sharing.
const Formulas kSchemes{
    "any(any(x))",
    "any'(any(x))",
    "unary(unary(x))",
    "unary2(unary(x))",
    "layout(layout(x))",
    "layout(layout(x))",
    "layout2(layout(x))",
    "layout2(layout(x))",
    "reduce(reduce(x))",
    "reduce2(reduce(x))",
    "reduce|row(layout(x))",
    "unary(layout(x))",
    "layout(reduce|row(x))",
    "reduce|row|window(unary(x))",
    "reduce|row|window(binary(x, s))",
    "reduce|row|layout(binary(x, k))",
    "binary(reduce|row|layout(x), k)",
    "binary(binary(x, k), k)",
    "binary(binary(k, x), k)",
    "binary2(binary(x, k), k)",
    "binary2(k, binary(x, k))",
    "binary2(binary(k, x), k)",
    "binary2(binary(x, y), y)",
    "binary2(x, binary(x, y))",
    "binary2(binary(x, z), binary(y, z))",
    "binary(any(x), any'(y))",
    "binary(unary(x), unary'(y))",
    "binary(layout(x), layout'(y))",
    "binary(any(x), any'(x))",
    "any(x); any'(x)",
    "binary|compare|Concat(x, y); binary|compare|Concat(y, x)",
    "any(x); any(Identity(x))",
    "binary(x, unary(x))",
    "binary(y, unary(x))",
    "unary(binary(x, y))",
    "unary(binary(unary(x), k))",
    "Concat(any(x), any'(y))",
    "any(Concat(x, y))",
    "any(any2(any(x)))",
    "undo(any(Transpose(x)))",
    "undo(binary(Transpose(x), k))",
    "back(unary|binary|row(Reshape|Flatten|Unsqueeze(x)))",
    "Squeeze(unary|binary|reduce(Unsqueeze(x)))",
    "Cast(any(Cast(x)))",
    "binary(any(q), x)",
    "any2(any(q))",
    "Shape|Size(any(x))",
    "any(Identity|Dropout(any2(x)))",
};

const Formulas kAlgebra{
    "Add|Sub(x, 0)",
    "Add|Sub|Mul|Div(x, n)",
    "Add|Sub|Mul|Div(n, x)",
    "Mul|Div|Pow(x, 1)",
    "Mul|Div|Pow(x, -1)",
    "Mul|Pow|Max|Min(x, 0)",
    "Sub|Div(0, x)",
    "binary|compare(x, x)",
    "Mul(Div(1, x), y)",
    "Mul|Div(y, Reciprocal(x))",
    "Div(x, k)",
    "Add|Sub|Mul(y, Neg(x))",
    "Neg|Abs(Sub|Mul(x, y))",
    "Sqrt(Pow(x, 2))",
    "Sqrt|Log(Mul(x, x))",
    "Pow(Pow|Sqrt|Abs|Exp(x))",
    "Pow(Pow(x, 2), 0.5)",
    "Mul(Div(x, 2), 2)",
    "Div(Mul(x, k), k)",
    "Relu|Abs|ReduceMax|ReduceMin|MaxPool|ArgMax(Mul|Div(x, -2))",
    "compare(Mul|Div(x, -2), s)",
    "Log(Exp|Softmax|Sigmoid(x))",
    "Exp(Log|LogSoftmax(x))",
    "Div(1, Sqrt(x))",
    "Relu|Clip(Clip(x))",
    "Clip(Relu|Clip(x))",
    "Min(Max(x, s), s)",
    "Max(Min(x, s), s)",
    "Max|Min(Relu|Clip(x), k)",
    "Relu|Abs|LeakyRelu(Neg|Abs|Relu|LeakyRelu(x))",
    "Cast(Cast(x))",
    "Cast(Cast(x))",
    "Cast(Cast(Cast(x)))",
    "Cast(Floor|Ceil|Round(x))",
    "compare(Cast|Neg|Abs(x), k)",
    "compare(binary(x, s), s)",
    "Not(compare(x))",
    "Not(Not(compare(x)))",
    "Not(And|Or|Xor(compare(x), p))",
    "And|Or|Xor(compare(x, y), compare2(x, y))",
    "And|Or(Not(compare(x)), Not(p))",
    "And|Or|Xor|Equal(compare(x), k)",
    "Where(Not(compare(x)), x, y)",
    "Where(compare(x, y), x, y)",
    "Where(compare(x, 0), x, Mul(x, s))",
    "Where(compare(x), k, k)",
    "Where(p, Where(p, x, y), z)",
    "Where(p, x, x)",
    "Mul(Cast(compare(x)), y)",
    "binary(Expand|Tile(x))",
    "binary(Neg(x), ConstantOfShape(x))",
    "any(Cast(ConstantOfShape(x)))",
    "Sub(RandomUniformLike(x), RandomUniformLike'(x))",
    "ArgMax|ArgMin|TopK(Neg|Softmax|LogSoftmax|Relu|Sigmoid|Abs(x))",
    "Neg(ReduceMax|ReduceMin|MaxPool(Neg(x)))",
    "Div|Mul(ReduceSum|ReduceMean(x), s)",
    "Sqrt(ReduceSum(Mul(x, x)))",
    "Log(ReduceSum(Exp(x)))",
    "Unsqueeze|Squeeze(reduce|ArgMax|Gather|Slice(x))",
    "Slice|Gather|Split(Concat|Pad|Slice|Gather|Transpose(x))",
    "Concat(Slice(x), Slice(Identity(x)))",
    "Concat(Concat(x, y), z)",
    "Reshape|Flatten(Reshape|Flatten|Squeeze|Unsqueeze(x))",
    "Transpose(Transpose(x))",
    "Slice(Slice(x))",
    "Pad|Slice(Pad(x))",
    "Squeeze(Unsqueeze(x))",
    "Unsqueeze(Squeeze(x))",
    "SpaceToDepth(DepthToSpace(x))",
    "DepthToSpace(SpaceToDepth(x))",
    "Reshape(Transpose(Reshape(x)))",
    "Gather|Slice(Shape(x))",
};

const Formulas kLayers{
    "BatchNormalization(Conv(x))",
    "BatchNormalization(Conv|ConvTranspose(x))",
    "BatchNormalization(Gemm|MatMul(x))",
    "BatchNormalization(Reshape(MatMul(x)))",
    "BatchNormalization(Conv(x)); BatchNormalization(Conv'(y))",
    "Conv(BatchNormalization(x))",
    "Add|Mul|Sub|Div(Conv|ConvTranspose|BatchNormalization(x), c)",
    "Add|Mul(Conv(x), k)",
    "Add|Mul(Conv(x), v)",
    "Add(Mul(Conv(x), s), s)",
    "Conv(Add(Mul(x, s), s))",
    "Conv|AveragePool|MaxPool(Add|Mul(x, c))",
    "Relu|Clip|LeakyRelu|Sigmoid|HardSigmoid|Tanh(Conv|Gemm(x))",
    "Relu(Add(Conv(x), Conv'(y)))",
    "Conv(Conv(x))",
    "MaxPool(MaxPool(x))",
    "AveragePool(AveragePool(x))",
    "Conv|ConvTranspose|ConvInteger|AveragePool(Pad(x))",
    "Conv(Pad(x))",
    "Conv(Pad(x))",
    "Flatten|Reshape|Squeeze(GlobalAveragePool|GlobalMaxPool(x))",
    "Gemm(Transpose(x))",
    "Add|Mul(Gemm(x), k)",
    "AveragePool(Pad(x))",
    "MaxPool(Pad(x))",
    "AveragePool|MaxPool(Pad(x))",
    "AveragePool|MaxPool(Cast(Pad(x)))",
    "Add(MatMul(x), v)",
    "Add(MatMul|Gemm(x), k)",
    "Add|Sum(Gemm|MatMul(x))",
    "Relu(Add(MatMul(x), v))",
    "Mul|Div(MatMul|Gemm(x), s)",
    "MatMul|Gemm(Mul|Div(x, k))",
    "MatMul|Gemm(Transpose(x))",
    "Add(MatMul(swap(x), y), k)",
    "MatMul(Transpose(x), y)",
    "Transpose(MatMul|Gemm(x))",
    "MatMul(Transpose(MatMul(x)))",
    "MatMul(MatMul(x))",
    "Add(MatMul(x), MatMul'(y))",
    "Reshape(MatMul|Gemm(Reshape|Flatten(x)))",
    "Sub(x, mean(x)); Div(@, Sqrt(Add(mean(Pow(@, 2)), 0.25))); Add(Mul(@, v), v)",
    "Sub(x, mean(x)); Mul(@, Reciprocal(Sqrt(Add(mean(Mul(@, @)), 0.001)))); Mul(@, v)",
    "Mul(Div(x, Sqrt(Add(mean(Pow(x, 2)), 0.25))), v)",
    "Mul(Mul(x, Reciprocal(Sqrt(Add(mean(Pow(x, 2)), 0.001)))), v)",
    "LayerNormalization(Add(Add(x, v), y))",
    "Add|Mul(LayerNormalization|InstanceNormalization(x), k)",
    "Mul(Mul(x, Add(Erf(Div(x, 1.4142135)), 1)), 0.5)",
    "Add(x, v); Mul(Mul(@, 0.5), Add(Erf(Div(@, 1.4142135)), 1))",
    "Mul(Mul(x, 0.5), Add(Tanh(Mul(Add(x, Mul(Pow(x, 3), 0.044715)), 0.7978846)), 1))",
    "Mul(x, Sigmoid(Mul(x, 1.702)))",
    "Mul(x, Sigmoid|HardSigmoid(x))",
    "Mul(x, Tanh(Softplus(x)))",
    "Mul(Mul(x, Sigmoid(x)), y)",
    "Div(x, Max|Add(Sqrt(sum(Mul(x, x))), 0.001))",
    "Sub(x, max(x)); Sub(@, Log(sum(Exp(@))))",
    "Sub(mean(Mul(x, x)), Mul(mean(x), mean(x)))",
    "Log(Add(Exp(x), 1))",
    "Div(Mul(x, Clip(Add(x, 3), 0, 6)), 6)",
    "Div(Clip(Add(x, 3), 0, 6), 6)",
    "Div(1, Add(Exp(Neg(x)), 1))",
    "Exp(Sub(x, max(x))); Div(@, sum(@))",
    "Div(Exp(x), sum(Exp(x)))",
    "Softmax|LogSoftmax(Add|Sub|Mul(x, k))",
    "MatMul(Softmax(Add(Div|Mul(MatMul(x, swap(y)), 2), k)), z)",
    "MatMul(Softmax(MatMul(Mul(x, 0.5), Mul(swap(y), 0.5))), z)",
    "DequantizeLinear(QuantizeLinear(Relu|Clip(x)))",
    "DequantizeLinear(QuantizeLinear(DequantizeLinear(QuantizeLinear(x))))",
    "DequantizeLinear(QuantizeLinear(x)); QuantizeLinear'(layout|MaxPool|Relu(@)); DequantizeLinear(@)",
    "DequantizeLinear(QuantizeLinear(any(DequantizeLinear(QuantizeLinear(x)))))",
    "Mul(Cast(MatMulInteger(DynamicQuantizeLinear(x))), s)",
    "If|Loop(Identity|Dropout|unary(x))",
    "unary(If|Loop(x))",
};

/// One dimension of `x` as a list, in one of the ways in which exporters write that.
ValueId dimension_of(Draft& draft, ValueId x, ValueId shape, int64_t axis) {
  const int64_t index = draft.choices.chance(25) ? axis - draft.rank(x) : axis;
  switch (draft.choices.pick(3)) {
    case 0:
      return draft.add("Gather", {shape, draft.list({index})});
    case 1:
      return draft.add("Slice", {shape, draft.list({index}), draft.list({axis + 1})});
    default:
      return draft.add("Unsqueeze",
                       {draft.add("Gather", {shape, draft.indices({}, index, index)}), draft.list({0})});
  }
}

/// The target holds dimensions of `x`, in or out of their places, and a -1.
ValueId reshape_by_computation(Draft& draft) {
  const ValueId x = draft.subject(*find_operator("Flatten"));
  const ValueId shape = draft.add("Shape", {draft.choices.chance(20) ? draft.twin(x) : x});
  Ints axes = draft.permutation(draft.rank(x));
  if (!draft.choices.chance(50)) std::ranges::sort(axes);
  axes.resize(draft.choices.between(1, std::min(draft.rank(x), 2)));
  std::vector<ValueId> pieces;
  for (const int64_t axis : axes) {
    const Dim dim = draft.dims(x)[axis];
    const bool literal = dim.is_constant() && axes.size() > 1 && draft.choices.chance(50);
    pieces.push_back(literal ? draft.list({dim.constant()}) : dimension_of(draft, x, shape, axis));
  }
  if (pieces.size() > 1 && draft.choices.chance(20)) pieces = {draft.add("Mul", pieces)};
  const int64_t place = std::ssize(pieces) - draft.choices.pick(std::ssize(pieces) + 1);
  pieces.insert(pieces.begin() + place, draft.list({-1}));
  return draft.add("Reshape", {x, draft.add("Concat", pieces, {{"axis", 0}})});
}

ValueId expand_to_another(Draft& draft) {
  const ValueId x = draft.subject(*find_operator("Expand"));
  const ValueId other = draft.companion(x);
  const ValueId expanded = draft.add("Expand", {other, draft.add("Shape", {x})});
  const char* op = draft.choices.one_of({"Add", "Mul"});
  return draft.add(op, {expanded, draft.choices.chance(50) ? x : draft.constant_partner(other)});
}

std::vector<ValueId> cut_in_two(Draft& draft, ValueId x, int64_t axis, int64_t cut) {
  const int64_t size = draft.size(x, axis);
  std::vector<ValueId> pieces;
  if (draft.choices.chance(50)) {
    for (const auto& [start, end] : {std::pair<int64_t, int64_t>{0, cut}, {cut, size}})
      pieces.push_back(draft.add("Slice", {x, draft.list({start}), draft.list({end}), draft.list({axis})}));
  } else {
    const ValueId first = draft.add("Split", {x, draft.list({cut, size - cut})}, {{"axis", axis}}, 2);
    pieces = {first, first + 1};
  }
  return pieces;
}

/// A rotary embedding: x * cos + concat(-second half, first half) * sin.
ValueId rotate_halves(Draft& draft) {
  const ValueId x = draft.subject(*find_operator("Sin"));
  require(draft.rank(x) > 0 && draft.size(x, -1) % 2 == 0);
  const int64_t axis = draft.choices.chance(70) ? -1 : draft.rank(x) - 1;
  const std::vector<ValueId> halves = cut_in_two(draft, x, axis, draft.size(x, -1) / 2);
  const ValueId turned = draft.add("Concat", {draft.add("Neg", {halves[1]}), halves[0]}, {{"axis", axis}});
  if (draft.choices.chance(20)) return turned;
  const Dims angles = draft.choices.chance(50) ? draft.dims(x) : Dims{draft.dims(x).back()};
  const ValueId plain = draft.add("Mul", {x, draft.variable(draft.dtype(x), angles)});
  return draft.add("Add", {plain, draft.add("Mul", {turned, draft.variable(draft.dtype(x), angles)})});
}

/// How exporters write a shuffle of pixels or of channels: the axes are divided, reordered and joined again.
ValueId shuffle_blocks(Draft& draft) {
  Choices& choices = draft.choices;
  const int64_t groups = choices.between(1, 2);
  const int64_t rows = choices.between(1, 3);
  const int64_t columns = choices.between(2, 3);
  const Ints deep{1, 4 * groups, rows, columns};
  const Ints wide{1, groups, 2 * rows, 2 * columns};
  struct Shuffle {
    Ints from, divided, order, to;
  };
  const Shuffle shuffle = choices.one_of<Shuffle>({
      {deep, {1, groups, 2, 2, rows, columns}, {0, 1, 4, 2, 5, 3}, wide},
      {deep, {1, 2, 2, groups, rows, columns}, {0, 3, 4, 1, 5, 2}, wide},
      {wide, {1, groups, rows, 2, columns, 2}, {0, 1, 3, 5, 2, 4}, deep},
      {wide, {1, groups, rows, 2, columns, 2}, {0, 3, 5, 1, 2, 4}, deep},
      {deep, {1, 2, 2 * groups, rows, columns}, {0, 2, 1, 3, 4}, deep},
  });
  const ValueId x = draft.variable(DType::F32, {shuffle.from.begin(), shuffle.from.end()});
  const ValueId divided = draft.add("Reshape", {x, draft.list(shuffle.divided)});
  const ValueId moved = draft.add("Transpose", {divided}, {{"perm", shuffle.order}});
  return draft.add("Reshape", {moved, draft.list(shuffle.to)});
}

/// The pieces of a Split or of two Slices, joined again: mostly all of them, in order, on the same axis.
ValueId cut_and_join(Draft& draft) {
  const ValueId x = draft.subject(*find_operator("Split"));
  int64_t axis = draft.axis(draft.rank(x));
  const int64_t size = draft.size(x, axis);
  const int64_t cut = draft.choices.chance(60) ? size / 2 : draft.choices.pick(size + 1);
  std::vector<ValueId> pieces = cut_in_two(draft, x, axis, cut);
  const int bend = draft.choices.pick(8);
  if (bend == 4) std::swap(pieces[0], pieces[1]);
  if (bend == 5) pieces[1] = pieces[0];
  if (bend == 6) axis = draft.axis(draft.rank(x));
  return bend == 7 ? draft.add("Sub", pieces) : draft.add("Concat", pieces, {{"axis", axis}});
}

/// An axis of size 0, through operators on which runtimes agree even then.
ValueId empty_tensor(Draft& draft) {
  const ValueId x = draft.subject(*find_operator("Concat"));
  const int axis = draft.choices.pick(draft.rank(x));
  Dims dims = draft.dims(x);
  dims[axis] = 0;
  const ValueId empty = draft.choices.chance(50)
                            ? draft.variable(draft.dtype(x), dims)
                            : draft.add("Slice", {x, draft.list({1}), draft.list({1}), draft.list({axis})});
  switch (draft.choices.pick(3)) {
    case 0:
      return draft.add("Concat", {empty, x}, {{"axis", axis}});
    case 1:
      return draft.add("ReduceSum", {empty, draft.list({axis})});
    default:
      require(draft.opset() >= 14);
      return draft.add("Reshape", {draft.add("Abs", {empty}), draft.list({2, 0})}, {{"allowzero", 1}});
  }
}

ValueId redundancy(Draft& draft) {
  add_redundancy(draft);
  return draft.graph().value_count() - 1;
}

/// How many of its terms name an operator that is wished for; 0 if a term names only others.
int wished_terms(std::string_view formula, const Profile& profile) {
  int count = 0;
  for (const std::string_view piece : split(formula, '(')) {
    const std::vector<std::string_view> names = split(piece.substr(piece.find_last_of(" ,)") + 1), '|');
    if (names.empty() ||
        std::ranges::any_of(names, [](std::string_view name) { return find_operator(name) == nullptr; }))
      continue;
    if (std::ranges::none_of(names, [&](std::string_view name) { return profile.ops.contains(name); }))
      return 0;
    ++count;
  }
  return count;
}

}  // namespace

Formulas motif_formulas() {
  Formulas all;
  for (const Formulas* part : {&kSchemes, &kAlgebra, &kLayers})
    all.insert(all.end(), part->begin(), part->end());
  return all;
}

ValueId add_motif(Draft& draft) {
  const Profile& profile = draft.profile;
  if (profile.ops.contains("Reshape") && profile.ops.contains("Transpose") && draft.choices.chance(5))
    return draft.tentatively([&] { return shuffle_blocks(draft); });
  // Few formulas can be made of a few operators, and the longest of those is the likeliest to be the user's
  // pattern.
  if (!profile.ops.empty() && draft.choices.chance(40)) {
    constexpr int kRivals = 24;
    std::string_view longest;
    for (int rival = 0; rival < kRivals; ++rival) {
      const std::string_view formula = draft.choices.one_of(rival % 2 == 0 ? kLayers : kAlgebra);
      if (wished_terms(formula, profile) > wished_terms(longest, profile)) longest = formula;
    }
    if (!longest.empty()) return draft.tentatively([&] { return add_formula(draft, longest); }, 8);
  }
  const int kind = draft.choices.pick(25);
  if (kind >= 23) {
    const auto add =
        draft.choices.one_of({reshape_by_computation, cut_and_join, reshape_by_computation, cut_and_join,
                              expand_to_another, empty_tensor, redundancy, rotate_halves, shuffle_blocks});
    return draft.tentatively([&] { return add(draft); }, 3);
  }
  const std::string_view formula = draft.choices.one_of(kind < 9 ? kSchemes : kind < 17 ? kAlgebra : kLayers);
  return draft.tentatively([&] { return add_formula(draft, formula); }, 8);
}

}  // namespace passproof
