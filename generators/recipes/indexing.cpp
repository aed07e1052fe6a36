// Operators that select or overwrite elements.

#include <algorithm>

#include "core/eval/parts.h"
#include "core/prim/loops.h"
#include "generators/recipes/draft.h"
#include "generators/recipes/forms.h"

namespace passproof {
namespace {

int64_t least_size(const Draft& draft, ValueId x, int64_t axis) {
  return draft.dims(x)[normalize_axis(axis, draft.rank(x))].least();
}

struct Bounds {
  int64_t start;
  int64_t end;
  int64_t step;
};

/// Seldom empty. Each bound may count from the end, or lie beyond it.
Bounds slice_bounds(Choices& choices, const Dim& dim) {
  if (!dim.is_constant())
    return choices.one_of<Bounds>({{0, 1, 1},
                                   {0, INT64_MAX, 1},
                                   {0, INT64_MAX, 2},
                                   {-1, INT64_MIN, -1},
                                   {-1, INT64_MAX, 1},
                                   {0, -1, 1},
                                   {0, 2, 1},
                                   {1, INT64_MAX, 1}});
  const int64_t size = dim.constant();
  const int64_t first = choices.chance(45) ? choices.pick(size) : 0;
  const int64_t last = choices.chance(45) ? choices.between(static_cast<int>(first), size - 1) : size - 1;
  const int64_t step = choices.one_of({1, 1, 1, 1, 2, -1, -1, 2, -2, 3});
  Bounds bounds = step > 0 ? Bounds{first, last + 1, step} : Bounds{last, first - 1, step};
  if (choices.chance(25)) bounds.start -= size;
  if (bounds.end == size) {
    bounds.end = choices.one_of<int64_t>({size, INT64_MAX, size + 5});
  } else if (bounds.end < 0) {
    bounds.end = choices.one_of<int64_t>({INT64_MIN, -size - 1});
  } else if (choices.chance(40)) {
    bounds.end -= size;
  }
  return bounds;
}

ValueId slice(Draft& draft, std::string_view op, ValueId x) {
  const int count = std::min(draft.choices.one_of({1, 1, 1, 2}), draft.rank(x));
  const bool lists_axes = !draft.choices.chance(12);
  const Ints axes = lists_axes ? draft.some_axes(draft.rank(x), count) : axes_between(0, count);
  Ints starts;
  Ints ends;
  Ints steps;
  for (const int64_t axis : axes) {
    const Bounds bounds = slice_bounds(draft.choices, draft.dims(x)[normalize_axis(axis, draft.rank(x))]);
    starts.push_back(bounds.start);
    ends.push_back(bounds.end);
    steps.push_back(bounds.step);
  }
  const bool lists_steps = steps != Ints(count, 1) || draft.choices.chance(60);
  return draft.add(op, {x, draft.list(starts), draft.list(ends), lists_axes ? draft.list(axes) : kNone,
                        lists_steps ? draft.list(steps) : kNone});
}

ValueId gather(Draft& draft, std::string_view op, ValueId x) {
  if ((only(draft.dtype(x)) & kIndices) != 0 && draft.choices.chance(35))
    return draft.add(op, {draft.weights(DType::F32, {10, 2}), x});
  const int64_t axis = draft.axis(draft.rank(x));
  const int64_t size = least_size(draft, x, axis);
  ValueId indices = kNone;
  if (draft.choices.chance(30)) {
    // A run of indices is a slice, and all of them in order are no operation.
    const int64_t first = draft.choices.chance(40) ? draft.choices.between(-2, size - 1) : 0;
    indices = draft.list(draft.choices.chance(30) ? draft.permutation(size)
                                                  : axes_between(first, std::min(first + size, size)));
  } else {
    const Shape shape = draft.choices.one_of<Shape>({{}, {1}, {2}, {}, {3}, {2, 2}, {1, 1}});
    const int64_t least = draft.choices.chance(40) ? -size : 0;
    indices = draft.indices(shape, least, size - 1, draft.choices.chance(15) ? DType::I32 : DType::I64);
  }
  return draft.add(op, {x, indices},
                   axis == 0 && draft.choices.chance(50) ? Attributes{} : Attributes{{"axis", axis}});
}

ValueId gather_elements(Draft& draft, std::string_view op, ValueId x) {
  const int64_t axis = draft.axis(draft.rank(x));
  Shape shape;
  for (const Dim& dim : draft.dims(x)) shape.push_back(dim.least());
  shape[normalize_axis(axis, draft.rank(x))] = draft.choices.between(1, 3);
  const int64_t size = least_size(draft, x, axis);
  return draft.add(op, {x, draft.indices(shape, -size, size - 1)}, {{"axis", axis}});
}

ValueId gather_nd(Draft& draft, std::string_view op, ValueId x) {
  const int batch = draft.opset() >= 12 && draft.rank(x) > 1 && draft.choices.chance(30) ? 1 : 0;
  const int depth = draft.choices.between(1, std::min(draft.rank(x) - batch, 2));
  const int64_t size = std::min(least_size(draft, x, batch), least_size(draft, x, batch + depth - 1));
  const Shape shape{batch > 0 ? draft.size(x, 0) : draft.choices.between(1, 3), depth};
  return draft.add(op, {x, draft.indices(shape, -size, size - 1)}, {{"batch_dims", batch}});
}

/// No element is written twice, since the order of writes is not specified.
ValueId scatter(Draft& draft, std::string_view op, ValueId x) {
  const bool by_rows = op == "ScatterND";
  const int axis = by_rows ? 0 : draft.choices.pick(draft.rank(x));
  const int64_t size = least_size(draft, x, axis);
  Ints order = draft.choices.chance(50) ? draft.permutation(size) : axes_between(0, size);
  if (draft.choices.chance(40)) order.resize(draft.choices.between(1, size));
  Dims updates = draft.dims(x);
  updates[axis] = std::ssize(order);
  Shape shape{std::ssize(order), 1};
  if (!by_rows) {
    shape.clear();
    for (Dim& dim : updates) dim = shape.emplace_back(dim.least());
  }
  Tensor indices(DType::I64, shape);
  const int64_t inner = element_count({shape.begin() + axis + 1, shape.end()});
  for (int64_t i = 0; i < indices.size(); ++i) indices.set(i, order[(i / inner + i % inner) % order.size()]);
  Attributes attributes{{"axis", draft.choices.chance(30) ? axis - draft.rank(x) : axis}};
  if (draft.dtype(x) != DType::F16)
    draft.vary(attributes, "reduction", {"add", "mul", "none", draft.opset() >= 18 ? "max" : "add"});
  return draft.add(op, {x, draft.constant(indices), draft.variable(draft.dtype(x), updates)},
                   std::move(attributes));
}

ValueId trilu(Draft& draft, std::string_view op, ValueId x) {
  Attributes attributes;
  draft.vary(attributes, "upper", {0, 0, 1});
  return draft.add(op, {x, draft.choices.chance(60) ? draft.indices({}, -2, 2) : kNone},
                   std::move(attributes));
}

ValueId compress(Draft& draft, std::string_view op, ValueId x) {
  const int64_t axis = draft.axis(draft.rank(x));
  return draft.add(op, {x, draft.indices({least_size(draft, x, axis)}, 0, 1, DType::Bool)}, {{"axis", axis}});
}

ValueId one_hot(Draft& draft, std::string_view op, ValueId x) {
  const ValueId values = draft.constant(Tensor::of(DType::F32, {2}, {draft.choices.one_of({0.0, -1.0}), 1}));
  const ValueId depth = draft.number(DType::I64, draft.choices.between(2, 4));
  return draft.add(op, {x, depth, values}, {{"axis", draft.axis(draft.rank(x) + 1)}});
}

ValueId reverse_sequence(Draft& draft, std::string_view op, ValueId x) {
  const int time = draft.choices.pick(2);
  const ValueId lengths = draft.indices({draft.size(x, 1 - time)}, 1, least_size(draft, x, time));
  return draft.add(op, {x, lengths}, {{"time_axis", time}, {"batch_axis", 1 - time}});
}

ValueId resize(Draft& draft, std::string_view op, ValueId x) {
  Attributes attributes;
  draft.vary(attributes, "mode", {"linear", "nearest"});
  draft.vary(attributes, "coordinate_transformation_mode",
             {"asymmetric", "align_corners", "pytorch_half_pixel"});
  draft.vary(attributes, "nearest_mode", {"floor", "ceil", "round_prefer_ceil"}, 35);
  std::vector<double> scales(4, 1);
  for (const int axis : {2, 3})
    scales[axis] = draft.choices.one_of({2.0, 1.0, draft.size(x, axis) % 4 == 0 ? 0.5 : 1.0});
  const ValueId nothing = draft.opset() < 13 ? draft.constant(Tensor(DType::F32, {0})) : kNone;
  if (!draft.choices.chance(30))
    return draft.add(op, {x, nothing, draft.constant(Tensor::of(DType::F32, {4}, scales))},
                     std::move(attributes));
  Shape sizes = draft.shape(x);
  for (const int axis : {2, 3})
    sizes[axis] = static_cast<int64_t>(static_cast<double>(sizes[axis]) * scales[axis]);
  return draft.add(op, {x, nothing, nothing, draft.list(sizes)}, std::move(attributes));
}

/// Sequences never leave the recipe: it builds one, and takes a tensor out of it.
ValueId through_sequence(Draft& draft, std::string_view op, ValueId x) {
  const bool splits = op == "SplitToSequence" || (op != "SequenceConstruct" && draft.choices.chance(50));
  const int64_t axis = draft.axis(draft.rank(x));
  ValueId sequence = kNone;
  if (splits) {
    const ValueId length = draft.choices.chance(50) ? draft.indices({}, 1, draft.size(x, axis)) : kNone;
    Attributes attributes{{"axis", axis}};
    if (length == kNone) draft.vary(attributes, "keepdims", {0, 1});
    sequence = draft.add("SplitToSequence", {x, length}, std::move(attributes));
  } else {
    sequence = draft.add("SequenceConstruct", {x, draft.twin(x)});
  }
  if (op == "SequenceAt" || (op != "ConcatFromSequence" && draft.choices.chance(50)))
    return draft.add("SequenceAt", {sequence, draft.indices({}, -2, 1)});
  const int stacks = draft.choices.pick(2);
  return draft.add("ConcatFromSequence", {sequence},
                   {{"axis", draft.axis(draft.rank(sequence) + stacks)}, {"new_axis", stacks}});
}

/// The order of two writes to one element is not specified.
bool writes_once(const Form& form) {
  const Node& scatter = form.node;
  const Tensor& indices = form.facts[scatter.operands[1]].value;
  if (!indices || indices.rank() == 0) return false;
  const bool by_rows = scatter.is(prim::ScatterND);
  const auto* axis = scatter.attribute<int64_t>("axis");
  const Rows rows(indices.shape(),
                  by_rows ? indices.rank() - 1 : normalize_axis(axis != nullptr ? *axis : 0, indices.rank()));
  std::set<Ints> targets;
  for (int64_t outer = 0; outer < rows.outer; ++outer) {
    for (int64_t inner = 0; inner < rows.inner; ++inner) {
      Ints row;
      for (int64_t i = 0; i < rows.length; ++i)
        row.push_back(indices.index((outer * rows.length + i) * rows.inner + inner));
      if (by_rows ? !targets.insert(row).second : std::set(row.begin(), row.end()).size() < row.size())
        return false;
    }
  }
  return true;
}

bool has_required_lists(const Form& form) {
  return has_proper_lists(form) && (form.node.opset >= 13 || (form.has(1) && form.has(2)));
}

}  // namespace

Operators indexing_operators() {
  using enum Family;
  using enum Usage;
  using enum DType;
  return {
      {"Slice", Layout, Everywhere, slice, {kAnyType, 1}},
      {"Gather", Layout, Common, gather, {kAnyType, 1}},
      {"GatherElements", Index, Rare, gather_elements, {kAnyType, 1}},
      {"GatherND",
       Index,
       Rare,
       gather_nd,
       {kAnyType, 1},
       [](const Form& form) { return form.type(1).dtype == DType::I64; }},
      {"ScatterND", Index, Rare, scatter, {kNumbers, 1}, writes_once},
      {"ScatterElements", Index, Rare, scatter, {kNumbers, 1}, writes_once},
      {"Trilu", Index, Rare, trilu, {kFloats | only(I64) | only(Bool), 2}, has_scalar_settings},
      {"Compress", Index, Rare, compress, {kAnyType, 1}},
      {"NonZero", Index, Rare, apply_plainly, {only(F32) | kIndices | only(Bool), 1}, in_any_form},
      {"OneHot", Index, Rare, one_hot, {only(I64), 1, 4}, in_any_form},
      {"ReverseSequence", Index, Rare, reverse_sequence, {kAnyType, 2}},
      {"Resize", Index, Rare, resize, {only(F32), 4, 4}, has_required_lists},
      {"SequenceConstruct", Other, Rare, through_sequence, {kLargeNumbers, 1}, in_any_form},
      {"SplitToSequence", Other, Rare, through_sequence, {kLargeNumbers, 1}, in_any_form},
      {"SequenceAt", Other, Rare, through_sequence, {kLargeNumbers, 1}, in_any_form},
      {"ConcatFromSequence", Other, Rare, through_sequence, {kLargeNumbers, 1}, in_any_form},
  };
}

}  // namespace passproof
