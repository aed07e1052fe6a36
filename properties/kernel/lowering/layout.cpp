// Rules for operators that move elements: each says where a position of the result reads.

#include <algorithm>

#include "core/prim/layout.h"
#include "core/prim/loops.h"
#include "core/prim/resize.h"
#include "properties/kernel/lowering/site.h"

namespace passproof::kernel {
namespace {

constexpr int kLongestChain = 8;
constexpr size_t kMostTaps = 4;

/// Axes are cut into the shortest runs that hold equally many elements on both sides, and only within a run
/// is anything divided.
Term reshape(Site& site) {
  const Dims& from = site.op.dims(0);
  TermList position;
  size_t result_start = 0;
  const auto take_run = [&](size_t from_end, size_t result_end) {
    Term offset = site.terms.index(0);
    for (size_t axis = result_start; axis < result_end; ++axis)
      offset = offset * site.size(site.dims[axis]) + site.at[axis];
    const size_t first = position.size();
    position.resize(from_end, offset);
    for (size_t axis = from_end; axis-- > first + 1;) {
      position[axis] = remainder(position[first], site.size(from[axis]));
      position[first] = quotient(position[first], site.size(from[axis]));
    }
    result_start = result_end;
  };
  for (size_t from_end = 1; from_end <= from.size(); ++from_end) {
    const Dim count = product(from, position.size(), from_end);
    for (size_t result_end = result_start; result_end <= site.dims.size(); ++result_end) {
      if (count != product(site.dims, result_start, result_end)) continue;
      take_run(from_end, result_end);
      break;
    }
  }
  take_run(from.size(), site.dims.size());
  for (size_t axis = 0; axis < from.size(); ++axis) {
    if (from[axis] == 1) position[axis] = site.terms.index(0);
  }
  return site.operand(0, position);
}

Term transpose(Site& site) {
  const std::vector<int> permutation = transpose_permutation(site.op);
  TermList position(site.at.size());
  for (size_t axis = 0; axis < permutation.size(); ++axis) position[permutation[axis]] = site.at[axis];
  return site.operand(0, position);
}

Term expand(Site& site) { return site.paired(0); }

Term tile(Site& site) {
  TermList position = site.at;
  for (size_t axis = 0; axis < position.size(); ++axis)
    position[axis] = remainder(position[axis], site.size(site.op.dims(0)[axis]));
  return site.operand(0, position);
}

/// A long list is halved, which keeps the term shallow.
Term concat_between(Site& site, int first, int end, TermList position) {
  if (first + 1 == end) return site.operand(first, position);
  const int axis = normalize_axis(site.op.integer("axis"), site.op.rank(0));
  const int middle = end - first > kLongestChain ? (first + end) / 2 : first + 1;
  Term size = site.terms.index(0);
  for (int slot = first; slot < middle; ++slot) size = size + site.size(site.op.dims(slot)[axis]);
  const Term beyond = size->is_literal(0) ? site.terms.truth(true) : non_negative(position[axis] - size);
  const Term here = beyond->is_literal(1) ? Term() : concat_between(site, first, middle, position);
  if (beyond->is_literal(0)) return here;
  position[axis] = position[axis] - size;
  const Term later = concat_between(site, middle, end, std::move(position));
  return here ? choose(beyond, later, here) : later;
}

Term concat(Site& site) { return concat_between(site, 0, site.op.operand_count(), site.at); }

/// Along the axes from this one on, each position is a weighted sum of a few others, which tables list.
Term resized_from(Site& site, const std::vector<ResizedAxis>& axes, size_t axis, TermList position) {
  if (axis == axes.size()) return site.operand(0, position);
  const auto& [repeats, taps] = axes[axis];
  if (repeats > 0) position[axis] = quotient(position[axis], site.terms.index(repeats));
  if (repeats > 0) return resized_from(site, axes, axis + 1, std::move(position));
  if (taps.empty() || std::ranges::any_of(taps, &ResizeTaps::empty)) throw NotStatic();
  const size_t count = std::ranges::max_element(taps, {}, &ResizeTaps::size)->size();
  if (count > 1 && (!site.is_real() || count > kMostTaps)) throw NotStatic();
  Term total;
  for (size_t tap = 0; tap < count; ++tap) {
    Tensor sources(DType::I64, {std::ssize(taps)});
    Tensor weights(DType::F64, {std::ssize(taps)});
    for (int64_t i = 0; i < std::ssize(taps); ++i) {
      sources.set(i, taps[i][std::min(tap, taps[i].size() - 1)].first);
      weights.set(i, tap < taps[i].size() ? taps[i][tap].second : 0);
    }
    position[axis] = site.lowering.constant(sources, {site.at[axis]}, "a source");
    const Term element = resized_from(site, axes, axis + 1, position);
    if (count == 1) return element;
    const Term share = site.lowering.constant(weights, {site.at[axis]}, "a weight") * element;
    total = total ? total + share : share;
  }
  return total;
}

Term resize(Site& site) {
  if (site.op.text("mode") != "nearest" && site.lowering.floats == Floats::Exact) throw NotStatic();
  return resized_from(site, resized_axes_of(site.op), 0, site.at);
}

Term split(Site& site) {
  const int axis = normalize_axis(site.op.integer("axis"), site.op.rank(0));
  TermList position = site.at;
  Dim start = 0;
  for (int earlier = 0; earlier < site.result; ++earlier) {
    const Type& piece = site.scope.fact(site.op.node().results[earlier]).type;
    start = start + piece.dims.value()[axis];
  }
  if (start.has_unknown()) throw NotStatic();
  position[axis] = position[axis] + site.size(start);
  return site.operand(0, position);
}

Term slice(Site& site) {
  const std::vector<SliceAxis> axes = slice_axes(site.op);
  TermList position = site.at;
  for (size_t axis = 0; axis < axes.size(); ++axis)
    position[axis] = position[axis] * axes[axis].step + site.size(axes[axis].start);
  return site.operand(0, position);
}

/// Which of the `kept` elements a position reads, in a mode that copies them.
Term padded_position(Term position, Term kept, PadMode mode) {
  if (mode == PadMode::Edge) return minimum(maximum(position, kept->pool->index(0)), kept - 1);
  if (mode == PadMode::Wrap) return remainder(position, kept);
  const Term from_end = remainder(position, kept * 2 - 2) - (kept - 1);
  const Term reflected = kept - 1 - maximum(from_end, from_end * -1);
  return choose(non_negative(kept - 2), reflected, kept->pool->index(0));
}

Term pad(Site& site) {
  const Padding padding = padding_of(site.op);
  TermList position = site.at;
  Term inside = site.terms.truth(true);
  for (size_t axis = 0; axis < position.size(); ++axis) {
    const Dim cropped = max(-padding.before[axis], 0);
    const Term kept = site.size(site.op.dims(0)[axis] - cropped + min(padding.after[axis], 0));
    Term index = position[axis] - site.size(max(padding.before[axis], 0));
    if (padding.before[axis].most() > 0 || padding.after[axis].most() > 0) {
      if (padding.mode == PadMode::Constant) inside = both(inside, within(index, kept));
      if (padding.mode != PadMode::Constant) index = padded_position(index, kept, padding.mode);
    }
    position[axis] = index + site.size(cropped);
  }
  const double attribute = site.op.has("value") ? site.op.real("value") : 0;
  if (!is_float(site.type) && attribute != 0) throw NotStatic();
  const Term filler = site.op.has(2) ? site.single(2)
                      : is_float(site.type)
                          ? site.lowering.constant(Tensor::scalar(site.type, attribute), {}, "")
                          : site.number(0);
  return inside->is_literal(0) ? filler : choose(inside, site.operand(0, position), filler);
}

Term gather(Site& site) {
  const int axis = normalize_axis(site.op.integer("axis"), site.op.rank(0));
  const auto first = site.at.begin() + axis;
  TermList position(site.at.begin(), first);
  position.push_back(site.indexed({first, first + site.op.rank(1)}, site.op.dims(0)[axis]));
  position.insert(position.end(), first + site.op.rank(1), site.at.end());
  return site.operand(0, position);
}

Term gather_elements(Site& site) {
  const int axis = normalize_axis(site.op.integer("axis"), site.op.rank(0));
  TermList position = site.at;
  position[axis] = site.indexed(site.at, site.op.dims(0)[axis]);
  return site.operand(0, position);
}

Term gather_nd(Site& site) {
  const int64_t batch = site.op.integer("batch_dims");
  const auto rest = site.at.begin() + site.op.rank(1) - 1;
  TermList position(site.at.begin(), site.at.begin() + batch);
  TermList tuple(site.at.begin(), rest);
  tuple.emplace_back();
  for (int64_t i = 0; i < fixed(site.op.dims(1).back()); ++i) {
    tuple.back() = site.terms.index(i);
    position.push_back(site.indexed(tuple, site.op.dims(0)[batch + i]));
  }
  position.insert(position.end(), rest, site.at.end());
  return site.operand(0, position);
}

Term trilu(Site& site) {
  const Term diagonal = site.at.back() - site.at.end()[-2];
  const Term above = site.op.has(1) ? diagonal - site.single(1) : diagonal;
  const Term element = site.operand(0, site.at);
  const Term zero = site.number(0);
  return choose(non_negative(site.op.flag("upper") ? above : above * -1), element, zero);
}

int64_t length_of(const Scope& scope, ValueId sequence) {
  if (!scope.fact(sequence).items) throw NotStatic();
  return std::ssize(*scope.fact(sequence).items);
}

/// Follows a sequence back to the operand that is its item at `index`.
Term item_of(Site& site, const Scope& scope, ValueId sequence, int64_t index) {
  const NodeId id = scope.producer(sequence);
  const Node& maker = scope.node(id);
  if (maker.is_parameter() && scope.outer() != nullptr) {
    const Scope& outer = *scope.outer();
    return item_of(site, outer, outer.node(scope.owner()).operands[scope.slot_of(sequence)], index);
  }
  if (const Scope* parts = scope.parts(id))
    return item_of(site, *parts, parts->graph().outputs[scope.graph().values[sequence].index].value, index);
  if (maker.is(prim::SequenceConstruct))
    return site.lowering.operand(scope, id, static_cast<int>(index), site.at);
  const bool inserts = maker.is(prim::SequenceInsert);
  if (!inserts && !maker.is(prim::SequenceErase)) throw NotStatic();
  OpCall op = scope.call(id);
  const int slot = inserts ? 2 : 1;
  const int64_t length = length_of(scope, maker.operands[0]);
  const int64_t given = op.has(slot) ? fixed(op.scalar(slot)) : inserts ? length : -1;
  const int64_t place = given < 0 ? given + length : given;
  if (inserts && index == place) return site.lowering.operand(scope, id, 1, site.at);
  return item_of(site, scope, maker.operands[0], index < place ? index : inserts ? index - 1 : index + 1);
}

Term sequence_at(Site& site) {
  const ValueId sequence = site.op.node().operands[0];
  return item_of(site, site.scope, sequence,
                 normalize_index(fixed(site.op.scalar(1)), length_of(site.scope, sequence)));
}

/// AFTER may be taken to find what BEFORE does under the same number, since BEFORE may find anything.
Term uninitialized(Site& site) {
  if (!site.op.has("number")) throw NotStatic();
  const std::string name =
      fmt::format("garbage.{}.{}.{}", site.op.integer("number"), to_string(site.type), site.at.size());
  return site.lowering.symbol({kFunction, name, kInt, {}, std::string(prim::Uninitialized)}, site.type,
                              site.at);
}

}  // namespace

LoweringRules layout_rules() {
  return {
      {prim::Uninitialized, {uninitialized}},
      {prim::Identity, {expand}},
      {prim::Reshape, {reshape}},
      {prim::Flatten, {reshape}},
      {prim::Squeeze, {reshape}},
      {prim::Unsqueeze, {reshape}},
      {prim::Transpose, {transpose}},
      {prim::Expand, {expand}},
      {prim::Tile, {tile}},
      {prim::Concat, {concat}},
      {prim::Split, {split}},
      {prim::Slice, {slice}},
      {prim::Pad, {pad}},
      {prim::Gather, {gather}},
      {prim::GatherElements, {gather_elements}},
      {prim::GatherND, {gather_nd}},
      {prim::Trilu, {trilu}},
      {prim::Resize, {resize}},
      {prim::Upsample, {resize}},
      {prim::SequenceAt, {sequence_at}},
  };
}

}  // namespace passproof::kernel
