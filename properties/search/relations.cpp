#include "properties/search/relations.h"
#include <algorithm>
#include <cmath>
#include <numeric>

namespace passproof::search {
namespace {

constexpr int kMostSourcesBefore = 8;
constexpr int kMostSources = 96;
constexpr int64_t kFewestTellingElements = 4;
constexpr int64_t kMostComparedElements = 1 << 21;
constexpr double kScaleTolerance = 1e-4;

bool can_be_compared(const Tensor& sample) {
  return sample && is_float(sample.dtype()) && sample.size() >= kFewestTellingElements &&
         sample.size() <= kMostComparedElements;
}

}  // namespace

void Relations::offer(ValueId value) {
  const Fact& fact = miter_.fact(value);
  if (!is_float(fact.type.dtype) || !fact.type.dims) return;
  if (!fact.value) offered_.insert(value);
  if (fact.value.size() == 1 && miter_.is_literal(value)) factors_.insert(value);
}

ValueId Relations::view_like(ValueId own, ValueId anchor, Pieces pieces) try {
  if (!can_be_compared(run_.of(own)) || !miter_.fact(own).type.dims) return kNone;
  const Contents target(run_.of(own));
  auto next = offered_.lower_bound(anchor);
  std::ranges::advance(next, -kMostSourcesBefore, offered_.begin());
  std::erase_if(contents_, [&](const auto& entry) { return next == offered_.end() || entry.first < *next; });
  ValueId source = kNone;
  std::vector<View> best;

  for (int tried = 0; tried < kMostSources && next != offered_.end(); ++tried, ++next) {
    const Tensor& sample = run_.of(*next);
    if (!can_be_compared(sample) || sample.dtype() != miter_.fact(own).type.dtype ||
        (pieces == Pieces::None && sample.size() > std::ssize(target.numbers)))
      continue;
    std::vector<View> views = views_between(contents_.try_emplace(*next, sample).first->second, target);
    // Of equally plain views, that of the latest value is nearest to what reads it.
    if (!views.empty() && (best.empty() || views[0].cost <= best[0].cost))
      std::tie(source, best) = std::pair(*next, std::move(views));
  }
  if (source == kNone) return kNone;
  const ValueId view = derived(source, best, own);
  sources_.emplace(view, source);
  return view != source ? view : kNone;
} catch (const Error&) {
  return kNone;
}

ValueId Relations::step(Op op, std::vector<ValueId> operands, Attributes attributes) {
  return kernel_.derive(make_node(op, std::move(operands), std::move(attributes)));
}

ValueId Relations::list(const std::vector<int64_t>& numbers) {
  return step(prim::Constant, {}, {{"value", Tensor::list(numbers)}});
}

ValueId Relations::sizes_of(ValueId value, const std::vector<int64_t>& axes) {
  return step(prim::Gather, {step(prim::Shape, {value}), list(axes)});
}

ValueId Relations::resized(ValueId source, const View& view, ValueId own) {
  const int64_t axis = view.resized_axis;
  const int64_t had = run_.of(source).shape()[axis];
  if (view.length > had) {
    std::vector<int64_t> pads(2 * dims_of(source).size());
    pads[pads.size() / 2 + axis] = view.length - had;
    return step(prim::Pad, {source, list(pads)});
  }
  if (dims_of(source)[axis].is_constant())
    return step(prim::Slice, {source, list({view.start}), list({view.start + view.length}), list({axis})});
  // A piece of a symbolic axis is as long as one of AFTER's own, and lies at the end or after its like.
  const Shape shape = run_.of(own).shape();
  const auto is_its_length = [&](int64_t other) {
    return shape[other] == view.length && !dims_of(own)[other].is_constant() &&
           std::ranges::count(dims_of(source), dims_of(own)[other]) == 0;
  };
  int64_t other = 0;
  while (other < std::ssize(shape) && !is_its_length(other)) ++other;
  const ValueId length = other < std::ssize(shape) ? sizes_of(own, {other}) : list({view.length});
  const auto times = [&](int64_t count) { return step(prim::Mul, {length, list({count})}); };
  if (view.start > 0 && view.start + view.length == had)
    return step(prim::Slice, {source, times(-1), list({INT64_MAX}), list({axis})});
  const int64_t earlier = view.start / view.length;
  return step(prim::Slice, {source, times(earlier), times(earlier + 1), list({axis})});
}

ValueId Relations::blocked(ValueId source, const View& view) {
  const int64_t rank = std::ssize(dims_of(source));
  const Dim length = dims_of(source)[view.blocked_axis];
  kernel::demand(length.is_constant(), "a symbolic axis has no blocks");
  std::vector<int64_t> picked(rank);
  std::iota(picked.begin(), picked.end(), 0);
  picked[view.blocked_axis] = rank + 1;
  picked.insert(picked.begin() + view.blocked_axis, rank);
  const ValueId sizes =
      step(prim::Concat, {step(prim::Shape, {source}), list({length.constant() / view.block, view.block})},
           {{"axis", 0}});
  return step(prim::Reshape, {source, step(prim::Gather, {sizes, list(picked)})}, {{"allowzero", 1}});
}

ValueId Relations::scaled(ValueId source, double scale) {
  for (const ValueId factor : factors_) {
    const Tensor& bits = miter_.fact(factor).value;
    if (bits.dtype() != miter_.fact(source).type.dtype || bits.rank() > std::ssize(dims_of(source))) continue;
    if (std::abs(bits.real(0) / scale - 1) < kScaleTolerance) return step(prim::Mul, {source, factor});
    if (std::abs(bits.real(0) * scale - 1) < kScaleTolerance) return step(prim::Div, {source, factor});
  }
  throw kernel::Rejected("BEFORE has no such number");
}

ValueId Relations::derived(ValueId source, const std::vector<View>& views, ValueId own) {
  ValueId value = source;
  if (views[0].resized_axis >= 0) value = resized(value, views[0], own);
  if (views[0].blocked_axis >= 0) value = blocked(value, views[0]);
  // The run cannot tell axes of size 1 apart, but their symbols may.
  const auto has_its_dims = [&](const View& view) {
    return std::ranges::equal(view.order, dims_of(own), {},
                              [&](int64_t axis) { return dims_of(value)[axis]; });
  };
  const auto fitting = std::ranges::find_if(views, has_its_dims);
  const View& view = fitting != views.end() ? *fitting : views[0];
  if (!std::ranges::is_sorted(view.order)) value = step(prim::Transpose, {value}, {{"perm", view.order}});
  if (const Shape shape = run_.of(own).shape(); !run_.of(value) || run_.of(value).shape() != shape)
    value = step(prim::Reshape, {value, step(prim::Shape, {own})}, {{"allowzero", 1}});
  return view.scale == 1 ? value : scaled(value, view.scale);
}

}  // namespace passproof::search
