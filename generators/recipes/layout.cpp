// Operators that rearrange, repeat or join elements, and those that compute with shapes.

#include <algorithm>

#include "generators/recipes/draft.h"
#include "generators/recipes/forms.h"

namespace passproof {
namespace {

ValueId transpose(Draft& draft, std::string_view op, ValueId x) {
  if (draft.choices.chance(10)) return draft.add(op, {x});
  Ints order = draft.permutation(draft.rank(x));
  if (std::ranges::is_sorted(order) && !draft.choices.chance(35))
    std::rotate(order.begin(), order.begin() + 1, order.end());
  return draft.add(op, {x}, {{"perm", order}});
}

/// The same elements under other dimensions.
Dims regrouped(Choices& choices, Dims dims) {
  for (int edits = choices.one_of({1, 1, 1, 2, 2, 3, 0}); edits > 0; --edits) {
    const int at = choices.between(0, std::ssize(dims) - 1);
    const int kind = dims.empty() ? 3 : choices.pick(4);
    if (kind == 3) {
      dims.insert(dims.begin() + choices.pick(std::ssize(dims) + 1), 1);
    } else if (kind == 2 && dims[at].is_constant() && dims[at].constant() % 2 == 0) {
      dims[at] = dims[at].constant() / 2;
      dims.insert(dims.begin() + at + choices.pick(2), 2);
    } else if (kind == 1 || dims.size() == 1) {
      std::swap(dims[at], dims[(at + 1) % dims.size()]);
    } else {
      const int first = std::max(at - 1, 0);
      dims[first] = dims[first] * dims[first + 1];
      dims.erase(dims.begin() + first + 1);
    }
  }
  return dims;
}

ValueId reshape(Draft& draft, std::string_view op, ValueId x) {
  const Dims before = draft.dims(x);
  const Dims after = regrouped(draft.choices, before);
  Ints target;
  for (size_t axis = 0; axis < after.size(); ++axis) {
    const bool fixed = after[axis].is_constant();
    const bool copied =
        axis < before.size() && before[axis] == after[axis] && draft.choices.chance(fixed ? 30 : 70);
    target.push_back(copied ? 0 : fixed ? after[axis].constant() : -1);
  }
  require(std::ranges::count(target, -1) <= 1);
  if (!target.empty() && std::ranges::count(target, -1) == 0 && draft.choices.chance(35))
    target[draft.choices.pick(std::ssize(target))] = -1;
  Attributes attributes;
  draft.vary(attributes, "allowzero", {std::ranges::count(target, 0) == 0 ? 1 : 0}, 20);
  return draft.add(op, {x, draft.list(target)}, std::move(attributes));
}

ValueId flatten(Draft& draft, std::string_view op, ValueId x) {
  if (draft.choices.chance(20)) return draft.add(op, {x});
  return draft.add(op, {x}, {{"axis", draft.choices.chance(15) ? draft.rank(x) : draft.axis(draft.rank(x))}});
}

ValueId unsqueeze(Draft& draft, std::string_view op, ValueId x) {
  const int count = draft.rank(x) < 4 && draft.choices.chance(30) ? 2 : 1;
  return draft.add(op, {x, draft.list(draft.some_axes(draft.rank(x) + count, count))});
}

ValueId squeeze(Draft& draft, std::string_view op, ValueId x) {
  const Dims dims = draft.dims(x);
  Ints axes = draft.some_axes(draft.rank(x), draft.rank(x));
  std::erase_if(axes, [&](int64_t axis) { return dims[normalize_axis(axis, draft.rank(x))] != 1; });
  if (draft.choices.chance(20)) return draft.add(op, {x});
  require(!axes.empty());
  axes.resize(draft.choices.between(1, std::ssize(axes)));
  return draft.add(op, {x, draft.list(axes)});
}

ValueId concat(Draft& draft, std::string_view op, ValueId x) {
  const int64_t axis = draft.axis(draft.rank(x));
  std::vector<ValueId> operands{x};
  for (int more = draft.choices.one_of({1, 1, 1, 1, 2, 2, 0}); more > 0; --more) {
    Dims dims = draft.dims(x);
    dims[normalize_axis(axis, draft.rank(x))] = draft.choices.one_of({1, 2, 1, 3, 0});
    const int kind = draft.choices.pick(6);
    const ValueId other = kind < 3 ? draft.twin(x) : kind < 5 ? draft.of_type(draft.dtype(x), dims) : x;
    operands.insert(draft.choices.chance(35) ? operands.begin() : operands.end(), other);
  }
  return draft.add(op, std::move(operands), {{"axis", axis}});
}

ValueId split(Draft& draft, std::string_view op, ValueId x) {
  const int64_t axis = draft.axis(draft.rank(x));
  int64_t rest = draft.size(x, axis);
  const int count = static_cast<int>(std::min<int64_t>(draft.choices.one_of({2, 2, 2, 3, 3, 1}), rest));
  Attributes attributes;
  if (axis != 0 || draft.choices.chance(50)) attributes["axis"] = axis;
  ValueId lengths = kNone;
  const bool divides = rest % count == 0 || (draft.opset() >= 18 && count == 2);
  if (divides && draft.choices.chance(35)) {
    attributes["num_outputs"] = count;
  } else {
    Ints parts;
    for (int later = count - 1; later > 0; --later)
      rest -= parts.emplace_back(draft.choices.between(1, rest - later));
    parts.push_back(rest);
    lengths = draft.list(parts);
  }
  const ValueId first = draft.add(op, {x, lengths}, std::move(attributes), count);
  return first + draft.choices.pick(count);
}

ValueId expand(Draft& draft, std::string_view op, ValueId x) {
  Ints target;
  for (const Dim& dim : draft.dims(x))
    target.push_back(dim == 1                                         ? draft.choices.one_of({2, 3, 1})
                     : dim.is_constant() && !draft.choices.chance(30) ? dim.constant()
                                                                      : 1);
  if (draft.choices.chance(45)) {
    target.insert(target.begin(), draft.choices.one_of({2, 1, 3}));
  } else if (target.size() > 1 && draft.choices.chance(25)) {
    target.erase(target.begin());
  }
  return draft.add(op, {x, draft.list(target)});
}

ValueId tile(Draft& draft, std::string_view op, ValueId x) {
  Ints repeats(draft.rank(x), 1);
  for (int count = draft.choices.one_of({1, 1, 1, 2, 2, 0}); count > 0; --count) {
    const int axis = draft.choices.pick(draft.rank(x));
    repeats[axis] = draft.choices.one_of({2, 2, 3});
  }
  return draft.add(op, {x, draft.list(repeats)});
}

ValueId pad(Draft& draft, std::string_view op, ValueId x) {
  const int rank = draft.rank(x);
  const Dims dims = draft.dims(x);
  const std::string mode = draft.choices.one_of({"constant", "constant", "constant", "constant", "edge",
                                                 "reflect", draft.opset() >= 19 ? "wrap" : "edge"});
  const bool lists_axes = draft.opset() >= 18 && draft.choices.chance(20);
  const Ints axes = lists_axes ? draft.some_axes(rank, draft.choices.between(1, 2)) : Ints{};
  const int count = lists_axes ? static_cast<int>(axes.size()) : rank;
  // Only padding of the spatial axes can be folded into a window.
  const int first = !lists_axes && rank > 2 && !draft.choices.chance(30) ? 2 : 0;
  const bool crops = mode == "constant" && draft.choices.chance(25);
  Ints pads(2 * size_t(count));
  for (int i = 0; i < 2 * count; ++i) {
    const int64_t size = dims[lists_axes ? normalize_axis(axes[i % count], rank) : i % count].least();
    const int64_t amount = i % count < first ? 0 : draft.choices.one_of({1, 0, 0, 1, 0, 2});
    pads[i] = crops && size > 2 && draft.choices.chance(50) ? -1
              : mode == "constant"                          ? amount
                                                            : std::min(amount, size - 1);
  }
  Attributes attributes;
  if (mode != "constant" || draft.choices.chance(50)) attributes["mode"] = mode;
  ValueId filler = kNone;
  if (mode == "constant" && draft.choices.chance(50))
    filler = draft.choices.chance(30) ? draft.number(draft.dtype(x), 0)
                                      : draft.random_constant(draft.dtype(x), {});
  return draft.add(op, {x, draft.list(pads), filler, lists_axes ? draft.list(axes) : kNone},
                   std::move(attributes));
}

ValueId blocks(Draft& draft, std::string_view op, ValueId x) {
  const bool divides = op == "DepthToSpace" ? draft.size(x, 1) % 4 == 0
                                            : draft.size(x, 2) % 2 == 0 && draft.size(x, 3) % 2 == 0;
  require(divides || draft.choices.chance(15));
  Attributes attributes{{"blocksize", divides ? 2 : 1}};
  draft.vary(attributes, "mode", {"CRD", "DCR"});
  return draft.add(op, {x}, std::move(attributes));
}

ValueId shape(Draft& draft, std::string_view op, ValueId x) {
  Attributes attributes;
  draft.vary(attributes, "start", {1, 0, -1, -2, -9}, 35);
  draft.vary(attributes, "end", {-1, 1, 2, 9}, 35);
  return draft.add(op, {x}, std::move(attributes));
}

ValueId constant_of_shape(Draft& draft, std::string_view op, ValueId x) {
  const bool is_shape = draft.graph().producer(x).is(prim::Shape);
  ValueId dims = is_shape ? x : draft.tentatively([&] { return draft.add("Shape", {x}); });
  if (dims == kNone) dims = draft.list(draft.shape(x));
  const Tensor value =
      Tensor::of(is_shape ? DType::F32 : draft.dtype(x), {1}, {draft.choices.one_of({1.0, 0.0, 2.0})});
  return draft.add(op, {dims}, draft.choices.chance(20) ? Attributes{} : Attributes{{"value", value}});
}

ValueId range(Draft& draft, std::string_view op, ValueId x) {
  ValueId limit = draft.tentatively([&] {
    const ValueId dims = draft.add("Shape", {x});
    return draft.add("Gather", {dims, draft.indices({}, -draft.rank(x), std::max(draft.rank(x) - 1, 0))});
  });
  if (limit == kNone) limit = draft.number(DType::I64, 5);
  const int step = draft.choices.one_of({1, 1, 2, -1});
  const ValueId zero = draft.number(DType::I64, 0);
  return draft.add(op, {step > 0 ? zero : limit, step > 0 ? limit : zero, draft.number(DType::I64, step)});
}

ValueId eye_like(Draft& draft, std::string_view op, ValueId x) {
  Attributes attributes;
  draft.vary(attributes, "k", {1, -1, 0});
  draft.vary(attributes, "dtype", {static_cast<int64_t>(DType::F32), static_cast<int64_t>(DType::I64)}, 25);
  return draft.add(op, {x}, std::move(attributes));
}

bool has_three_scalars(const Form& form) { return form.is_scalar(0) && has_scalar_settings(form); }

bool has_scalar_filler(const Form& form) { return has_proper_lists(form) && form.is_scalar(2); }

bool says_how_to_split(const Form& form) {
  if (form.node.opset < 18 || !form.node.attributes.contains("num_outputs"))
    return has_proper_lists(form) && (form.node.opset < 18 || form.has(1));
  return !form.has(1) && std::ranges::count(*form.facts[form.node.results.back()].type.dims, Dim(0)) == 0;
}

}  // namespace

Operators layout_operators() {
  using enum Family;
  using enum Usage;
  constexpr DTypes kLongFloats = only(DType::F32) | only(DType::F64);
  return {
      {"Transpose", Layout, Everywhere, transpose, {kAnyType, 1}},
      {"Reshape", Layout, Everywhere, reshape, {kAnyType}},
      {"Flatten", Layout, Common, flatten, {kAnyType, 1}},
      {"Unsqueeze", Layout, Common, unsqueeze, {kAnyType, 0, 4}},
      {"Squeeze", Layout, Common, squeeze, {kAnyType, 1}},
      {"Concat", Layout, Everywhere, concat, {kAnyType, 1}},
      {"Split", Layout, Common, split, {kAnyType, 1}, says_how_to_split},
      {"Expand", Layout, Common, expand, {kAnyType}},
      {"Tile", Layout, Common, tile, {kAnyType, 1}},
      {"Pad", Layout, Common, pad, {kNumbers, 1}, has_scalar_filler},
      {"DepthToSpace", Layout, Rare, blocks, {kFloats, 4, 4}},
      {"SpaceToDepth", Layout, Rare, blocks, {kFloats, 4, 4}},
      {"Shape", Other, Common, shape, {kAnyType}},
      {"Size", Other, Rare, apply_plainly, {kAnyType}},
      {"ConstantOfShape", Other, Rare, constant_of_shape, {kAnyType}},
      {"Range", Other, Rare, range, {kAnyType}, has_three_scalars},
      {"EyeLike", Other, Rare, eye_like, {kLongFloats | kIndices, 2, 2}},
      {"RandomUniformLike", Other, Rare, apply_plainly, {.types = kLongFloats, .last_opset = 21}},
  };
}

}  // namespace passproof
