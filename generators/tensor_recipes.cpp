// Operators that look at shapes: layout, reductions, products and windows.

#include <algorithm>

#include "core/ops/parts.h"
#include "generators/recipes.h"

namespace passproof {
namespace {

using Element = Need::Element;

void transpose(Draft& draft) {
  const ValueId x = draft.operand({.least_rank = 2});
  Ints permutation = axes_between(0, draft.rank(x));
  for (int i = draft.rank(x) - 1; i > 0; --i)
    std::swap(permutation[i], permutation[draft.choices.pick(i + 1)]);
  draft.add("Transpose", {x}, {{"perm", permutation}});
}

void reshape(Draft& draft) {
  const ValueId x = draft.operand({.least_rank = 1});
  const Dim last = draft.dims(x).back();
  const Ints target =
      draft.choices.one_of<Ints>({{-1}, {0, -1}, {1, -1}, {-1, last.is_constant() ? last.constant() : 1}});
  draft.add("Reshape", {x, draft.list(target)});
}

void flatten(Draft& draft) {
  const ValueId x = draft.operand({.least_rank = 1});
  draft.add("Flatten", {x}, {{"axis", draft.axis(draft.rank(x))}});
}

void unsqueeze(Draft& draft) {
  const ValueId x = draft.operand({.most_rank = 3});
  const ValueId axes = draft.list({draft.axis(draft.rank(x) + 1)});
  const ValueId raised = draft.add("Unsqueeze", {x, axes});
  if (draft.choices.chance(30)) draft.add("Squeeze", {raised, axes});
}

void concat(Draft& draft) {
  const ValueId x = draft.operand({.least_rank = 1});
  std::vector<ValueId> operands{x};
  for (int more = draft.choices.between(1, 2); more > 0; --more) {
    const ValueId other = draft.partner(x);
    operands.push_back(draft.dims(other) == draft.dims(x) ? other : x);
  }
  draft.add("Concat", std::move(operands), {{"axis", draft.axis(draft.rank(x))}});
}

void split(Draft& draft) {
  const ValueId x = draft.operand({.least_rank = 1, .fixed_shape = true});
  const int64_t axis = draft.axis(draft.rank(x));
  const int64_t size = draft.dims(x)[normalize_axis(axis, draft.rank(x))].constant();
  const int64_t first = size > 1 ? draft.choices.between(1, size - 1) : 1;
  draft.add("Split", {x, draft.list({first, size - first})}, {{"axis", axis}}, 2);
}

void slice(Draft& draft) {
  const ValueId x = draft.operand({.least_rank = 1});
  const Ints bounds = draft.choices.one_of<Ints>(
      {{0, 1, 1}, {0, INT64_MAX, 2}, {-1, INT64_MIN, -1}, {1, 100, 1}, {0, -1, 1}});
  const int64_t axis = draft.axis(draft.rank(x));
  draft.add("Slice", {x, draft.list({bounds[0]}), draft.list({bounds[1]}), draft.list({axis}),
                      draft.list({bounds[2]})});
}

void pad(Draft& draft) {
  const ValueId x = draft.operand({.element = Element::Number, .least_rank = 1, .most_rank = 3});
  Ints pads(2 * size_t(draft.rank(x)));
  for (int64_t& amount : pads) amount = draft.choices.chance(35) ? 1 : 0;
  const std::string mode = draft.choices.one_of({"constant", "edge"});
  draft.add("Pad", {x, draft.list(pads)}, {{"mode", mode}});
}

void expand(Draft& draft) {
  const ValueId x = draft.operand({.most_rank = 3});
  Ints target(draft.rank(x) + 1, 1);
  target.front() = draft.choices.between(1, 3);
  if (draft.choices.chance(50)) {
    draft.add("Expand", {x, draft.list(target)});
  } else if (draft.rank(x) > 0) {
    target.pop_back();
    draft.add("Tile", {x, draft.list(target)});
  }
}

void gather(Draft& draft) {
  const ValueId x = draft.operand({.least_rank = 1});
  const int64_t axis = draft.axis(draft.rank(x));
  const int size = static_cast<int>(draft.dims(x)[normalize_axis(axis, draft.rank(x))].least());
  Tensor indices(DType::I64, draft.choices.one_of<Shape>({{}, {1}, {2}}));
  for (int64_t i = 0; i < indices.size(); ++i) indices.set(i, draft.axis(size));
  draft.add("Gather", {x, draft.constant(indices)}, {{"axis", axis}});
}

void reduce(Draft& draft) {
  const ValueId x = draft.operand({.element = Element::Float, .least_rank = 1});
  const ValueId axes = draft.list({draft.axis(draft.rank(x))});
  const char* op = draft.choices.one_of({"ReduceSum", "ReduceMax", "ReduceMean", "ReduceMin"});
  draft.add(op, {x, axes}, {{"keepdims", draft.choices.pick(2)}});
}

void softmax(Draft& draft) {
  const ValueId x = draft.operand({.element = Element::Float, .least_rank = 1});
  const char* op = draft.choices.one_of({"Softmax", "LogSoftmax"});
  draft.add(op, {x}, {{"axis", draft.axis(draft.rank(x))}});
}

void top_k(Draft& draft) {
  const ValueId x = draft.operand({.element = Element::Float, .least_rank = 1});
  draft.add("TopK", {x, draft.list({1})}, {{"axis", draft.axis(draft.rank(x))}}, 2);
}

/// A float operand whose dimension at `axis` is a number, as weights need.
ValueId with_fixed_axis(Draft& draft, int least_rank, int most_rank, int axis) {
  Need need{.element = Element::Float, .least_rank = least_rank, .most_rank = most_rank};
  const ValueId x = draft.operand(need);
  need.fixed_shape = true;
  return draft.dims(x)[normalize_axis(axis, draft.rank(x))].is_constant() ? x : draft.operand(need);
}

void matmul(Draft& draft) {
  const ValueId x = with_fixed_axis(draft, 1, 3, -1);
  const Dim columns = draft.choices.between(1, 3);
  const bool as_gemm = draft.rank(x) == 2 && draft.choices.chance(50);
  const bool transposed = as_gemm && draft.choices.chance(50);
  const Dim depth = draft.dims(x).back();
  const ValueId weights =
      draft.of_type(draft.dtype(x), transposed ? Dims{columns, depth} : Dims{depth, columns});
  if (!as_gemm) {
    draft.add("MatMul", {x, weights});
    return;
  }
  const ValueId bias = draft.of_type(draft.dtype(x), {columns});
  draft.add("Gemm", {x, weights, bias},
            {{"transB", transposed ? 1 : 0}, {"alpha", draft.choices.one_of({1.0F, 0.5F})}});
}

/// A window of at most 2 along each spatial axis, padded where the data may be shorter.
Attributes window(Draft& draft, ValueId x) {
  const Dims dims = draft.dims(x);
  Ints kernel;
  Ints pads(2 * (dims.size() - 2));
  for (size_t axis = 2; axis < dims.size(); ++axis) {
    kernel.push_back(draft.choices.between(1, 2));
    if (kernel.back() > 1 && (dims[axis].least() < 2 || draft.choices.chance(30))) pads[axis - 2] = 1;
  }
  return {{"kernel_shape", kernel},
          {"pads", pads},
          {"strides", Ints(kernel.size(), draft.choices.between(1, 2))}};
}

// Runtimes commonly lack these operators for f64.
ValueId image(Draft& draft) {
  const ValueId x = with_fixed_axis(draft, 3, 4, 1);
  return draft.dtype(x) == DType::F32 ? x
                                      : draft.add("Cast", {x}, {{"to", static_cast<int64_t>(DType::F32)}});
}

void conv(Draft& draft) {
  const ValueId x = image(draft);
  const Attributes attributes = window(draft, x);
  const int64_t channels = draft.choices.between(1, 2);
  Dims filter{channels, draft.dims(x)[1]};
  for (const int64_t size : std::get<Ints>(attributes.at("kernel_shape"))) filter.emplace_back(size);
  const ValueId weights = draft.of_type(DType::F32, filter);
  const ValueId bias = draft.choices.chance(50) ? draft.of_type(DType::F32, {channels}) : kNone;
  const ValueId result = draft.add("Conv", {x, weights, bias}, attributes);
  if (!draft.choices.chance(40)) return;
  const auto parameter = [&] { return draft.random_constant(DType::F32, {channels}); };
  const ValueId variance = draft.constant(Tensor::of(DType::F32, {channels}, std::vector(channels, 0.75)));
  draft.add("BatchNormalization", {result, parameter(), parameter(), parameter(), variance});
}

void pool(Draft& draft) {
  const ValueId x = image(draft);
  const char* op = draft.choices.one_of({"MaxPool", "AveragePool"});
  draft.add(op, {x}, window(draft, x));
}

void layer_normalization(Draft& draft) {
  const ValueId x = with_fixed_axis(draft, 1, 4, -1);
  const ValueId scale = draft.of_type(draft.dtype(x), {draft.dims(x).back()});
  draft.add("LayerNormalization", {x, scale});
}

void shape_of(Draft& draft) {
  const ValueId x = draft.operand({.any_shape = true});
  draft.add(draft.choices.one_of({"Shape", "Size"}), {x});
}

}  // namespace

const Recipes& tensor_recipes() {
  static const Recipes recipes{flatten,
                               transpose,
                               reshape,
                               unsqueeze,
                               concat,
                               split,
                               split,
                               slice,
                               pad,
                               expand,
                               gather,
                               reduce,
                               softmax,
                               top_k,
                               matmul,
                               matmul,
                               conv,
                               pool,
                               layer_normalization,
                               shape_of};
  return recipes;
}

}  // namespace passproof
