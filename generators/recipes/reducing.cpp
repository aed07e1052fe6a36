// Operators that combine the elements along some axes: reductions, normalizations and products.

#include <algorithm>

#include "core/eval/parts.h"
#include "generators/recipes/draft.h"
#include "generators/recipes/forms.h"

namespace passproof {
namespace {

ValueId reduce(Draft& draft, std::string_view op, ValueId x) {
  Attributes attributes;
  draft.vary(attributes, "keepdims", {0, 0, 1}, 70);
  const int count = draft.choices.one_of({1, 1, 1, 1, 1, 1, 2, 2, 2, 0});
  draft.vary(attributes, "noop_with_empty_axes", {1}, count == 0 ? 40 : 5);
  const bool lists_axes = count > 0 || draft.choices.chance(40);
  const ValueId axes = lists_axes ? draft.list(draft.some_axes(draft.rank(x), count)) : kNone;
  const ValueId direct = draft.tentatively([&] { return draft.add(op, {x, axes}, attributes); });
  if (direct != kNone) return direct;
  require(op == "ReduceLogSum");
  return draft.add(op, {draft.add("Exp", {x}), axes}, attributes);
}

Attributes along_an_axis(Draft& draft, ValueId x) {
  return draft.choices.chance(20) ? Attributes{} : Attributes{{"axis", draft.axis(draft.rank(x))}};
}

ValueId position_of_extreme(Draft& draft, std::string_view op, ValueId x) {
  Attributes attributes = along_an_axis(draft, x);
  draft.vary(attributes, "keepdims", {0, 0, 1});
  draft.vary(attributes, "select_last_index", {1}, 35);
  return draft.add(op, {x}, std::move(attributes));
}

ValueId top_k(Draft& draft, std::string_view op, ValueId x) {
  const int64_t axis = draft.axis(draft.rank(x));
  Attributes attributes{{"axis", axis}};
  draft.vary(attributes, "largest", {0, 0, 1});
  const int64_t size = draft.dims(x)[normalize_axis(axis, draft.rank(x))].least();
  const ValueId values = draft.add(op, {x, draft.indices({1}, 1, size)}, std::move(attributes), 2);
  return values + (draft.choices.chance(20) ? 1 : 0);
}

ValueId by_rows(Draft& draft, std::string_view op, ValueId x) {
  Attributes attributes = along_an_axis(draft, x);
  draft.vary(attributes, "p", {1, 2});
  return draft.add(op, {x}, std::move(attributes));
}

ValueId cumulative_sum(Draft& draft, std::string_view op, ValueId x) {
  Attributes attributes;
  draft.vary(attributes, "exclusive", {1}, 35);
  draft.vary(attributes, "reverse", {1}, 35);
  return draft.add(op, {x, draft.indices({}, -draft.rank(x), draft.rank(x) - 1)}, std::move(attributes));
}

Attributes any_epsilon(Draft& draft) {
  Attributes attributes;
  draft.vary(attributes, "epsilon", {0.25F, 1e-3F, 1.0F});
  return attributes;
}

ValueId layer_normalization(Draft& draft, std::string_view op, ValueId x) {
  const int count = draft.choices.chance(30) ? draft.choices.between(1, draft.rank(x)) : 1;
  Attributes attributes = any_epsilon(draft);
  draft.vary(attributes, "axis", {-count, draft.rank(x) - count}, count > 1 ? 100 : 50);
  Shape shape;
  for (int axis = -count; axis < 0; ++axis) shape.push_back(draft.size(x, axis));
  const ValueId scale = draft.weights(draft.dtype(x), shape);
  const bool biased = op == "LayerNormalization" && !draft.choices.chance(35);
  return draft.add(op, {x, scale, biased ? draft.weights(draft.dtype(x), shape) : kNone},
                   std::move(attributes));
}

ValueId channel_normalization(Draft& draft, std::string_view op, ValueId x) {
  const DType dtype = draft.dtype(x);
  const Shape channels{draft.size(x, 1)};
  Attributes attributes = any_epsilon(draft);
  std::vector<ValueId> operands{x, draft.weights(dtype, channels), draft.weights(dtype, channels)};
  if (op != "BatchNormalization") return draft.add(op, std::move(operands), std::move(attributes));
  operands.push_back(draft.weights(dtype, channels));
  operands.push_back(draft.positive_weights(dtype, channels));
  const bool training = draft.opset() >= 14 && draft.choices.chance(8);
  if (training) attributes["training_mode"] = 1;
  return draft.add(op, std::move(operands), std::move(attributes), training ? 3 : 1);
}

ValueId local_response(Draft& draft, std::string_view op, ValueId x) {
  Attributes attributes{{"size", draft.choices.one_of({3, 1})}, {"alpha", 0.5F}};
  draft.vary(attributes, "beta", {0.5F, 1.0F});
  draft.vary(attributes, "bias", {2.0F});
  return draft.add(op, {x}, std::move(attributes));
}

/// The other factor of a product: mostly weights.
ValueId factor(Draft& draft, DType dtype, const Dims& dims) {
  const std::optional<Shape> shape = Type{dtype, dims}.static_shape();
  if (shape && !draft.choices.chance(35)) return draft.weights(dtype, *shape);
  return draft.choices.chance(50) ? draft.of_type(dtype, dims) : draft.variable(dtype, dims);
}

ValueId matmul(Draft& draft, std::string_view op, ValueId x) {
  const Dims dims = draft.dims(x);
  const bool on_left = !draft.choices.chance(25);
  const Dim& depth = dims[dims.size() - (on_left || dims.size() == 1 ? 1 : 2)];
  const Dim width = draft.choices.chance(35) ? depth : Dim(draft.choices.one_of({2, 3, 1, 4}));
  Dims other = on_left ? Dims{depth, width} : Dims{width, depth};
  if (draft.choices.chance(8)) {
    other = {depth};
  } else if (draft.choices.chance(25)) {
    const Dims batch = dims.size() > 2 ? Dims(dims.begin(), dims.end() - 2) : Dims{2};
    other.insert(other.begin(), batch.begin(), batch.end());
  }
  const ValueId y = factor(draft, draft.dtype(x), other);
  return on_left ? draft.add(op, {x, y}) : draft.add(op, {y, x});
}

ValueId gemm(Draft& draft, std::string_view op, ValueId x) {
  const bool on_left = !draft.choices.chance(25);
  const bool flip_x = draft.choices.chance(30);
  const bool flip_other = draft.choices.chance(40);
  const Dim depth = draft.dims(x)[on_left != flip_x ? 1 : 0];
  const Dim length = draft.dims(x)[on_left != flip_x ? 0 : 1];
  const Dim width = draft.choices.chance(35) ? depth : Dim(draft.choices.one_of({2, 3, 1, 4}));
  const ValueId y =
      factor(draft, draft.dtype(x), on_left != flip_other ? Dims{depth, width} : Dims{width, depth});
  Attributes attributes;
  if (flip_x) attributes[on_left ? "transA" : "transB"] = 1;
  if (flip_other) attributes[on_left ? "transB" : "transA"] = 1;
  draft.vary(attributes, "alpha", {0.5F, 2.0F, -1.0F, 1.0F}, 40);
  draft.vary(attributes, "beta", {0.5F, 2.0F, 0.0F, 1.0F}, 40);
  const Dim& rows = on_left ? length : width;
  const Dim& columns = on_left ? width : length;
  const Dims bias =
      draft.choices.one_of<Dims>({{columns}, {columns}, {1, columns}, {rows, columns}, {rows, 1}, {}});
  const ValueId c = draft.choices.chance(35) ? kNone : factor(draft, draft.dtype(x), bias);
  return draft.add(op, {on_left ? x : y, on_left ? y : x, c}, std::move(attributes));
}

ValueId einsum(Draft& draft, std::string_view op, ValueId x) {
  const std::string letters = std::string("abcde").substr(0, draft.rank(x));
  std::string result;
  for (const int64_t axis : draft.permutation(draft.rank(x))) result += letters[axis];
  if (draft.choices.chance(30)) {
    if (draft.choices.chance(50)) result.pop_back();
    return draft.add(op, {x}, {{"equation", letters + "->" + result}});
  }
  // A matrix product, with or without batch axes, whose second factor or result may be transposed.
  const int batch = draft.choices.chance(50) ? std::max(draft.rank(x) - 2, 0) : 0;
  const bool flipped = draft.choices.chance(50);
  Dims dims = draft.dims(x);
  const Dim depth = dims.back();
  dims.resize(batch);
  dims.insert(dims.end(), {flipped ? 2 : depth, flipped ? depth : 2});
  const std::string second = letters.substr(0, batch) +
                             (flipped ? std::string{'z', letters.back()} : std::string{letters.back(), 'z'});
  if (!draft.choices.chance(35)) result = letters;
  std::ranges::replace(result, letters.back(), 'z');
  return draft.add(op, {x, factor(draft, draft.dtype(x), dims)},
                   {{"equation", letters + "," + second + "->" + result}});
}

bool has_one_type(const Form& form) {
  return std::ranges::all_of(form.node.operands, [&](ValueId value) {
    return value == kNone || form.facts[value].type.dtype == form.type(0).dtype;
  });
}

bool has_results_of_its_mode(const Form& form) {
  return form.node.data_result_count() == (form.is_set("training_mode") ? 3 : 1) && has_one_type(form);
}

bool keeps_something(const Form& form) {
  return has_proper_lists(form) &&
         std::ranges::count(form.facts[form.node.results[0]].type.dims.value_or(Dims{}), Dim(0)) == 0;
}

}  // namespace

Operators reducing_operators() {
  using enum Family;
  using enum Usage;
  constexpr Accepts kOrdered{
      .types = kLargeNumbers, .least_rank = 1, .later_types = kBytes, .later_opset = 12};
  return {
      {"ReduceSum", Reduce, Everywhere, reduce, {kLargeNumbers, 1}},
      {"ReduceMean", Reduce, Common, reduce, {kFloats, 1}},
      {"ReduceMax", Reduce, Common, reduce, kOrdered},
      {"ReduceMin", Reduce, Common, reduce, kOrdered},
      {"ReduceProd", Reduce, Rare, reduce, {kLargeNumbers, 1}},
      {"ReduceL1", Reduce, Rare, reduce, {kLargeNumbers, 1}},
      {"ReduceL2", Reduce, Rare, reduce, {kFloats, 1}},
      {"ReduceSumSquare", Reduce, Rare, reduce, {kLargeNumbers, 1}},
      {"ReduceLogSum", Reduce, Rare, reduce, {kFloats, 1}},
      {"ReduceLogSumExp", Reduce, Rare, reduce, {kFloats, 1}},
      {"ArgMax", Row, Common, position_of_extreme, {kNumbers, 1}},
      {"ArgMin", Row, Rare, position_of_extreme, {kNumbers, 1}},
      {"TopK", Row, Rare, top_k, {kLargeNumbers, 1}, keeps_something},
      {"Softmax", Row, Common, by_rows, {kFloats, 1}},
      {"LogSoftmax", Row, Rare, by_rows, {kFloats, 1}},
      {"Hardmax", Row, Rare, by_rows, {kShortFloats, 1}},
      {"LpNormalization", Row, Rare, by_rows, {.types = kFloats, .least_rank = 1, .last_opset = 21}},
      {"CumSum",
       Row,
       Common,
       cumulative_sum,
       {only(DType::F32) | only(DType::F64) | kIndices, 1},
       has_scalar_settings},
      {"LayerNormalization", Row, Common, layer_normalization, {kShortFloats, 1}, has_one_type},
      {"RMSNormalization", Row, Rare, layer_normalization, {kShortFloats, 1}, has_one_type},
      {"BatchNormalization", Row, Common, channel_normalization, {kFloats, 2}, has_results_of_its_mode},
      {"InstanceNormalization", Row, Rare, channel_normalization, {kShortFloats, 3}, has_one_type},
      {"LRN", Row, Rare, local_response, {kShortFloats, 4, 4}},
      {"MatMul", Product, Everywhere, matmul, {kLargeNumbers, 1}},
      {"Gemm", Product, Common, gemm, {kFloats, 2, 2}},
      {"Einsum", Product, Rare, einsum, {kLargeNumbers, 1}},
  };
}

}  // namespace passproof
