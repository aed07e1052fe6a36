// Rules for operators that combine many elements into one.

#include <algorithm>

#include "core/prim/einsum.h"
#include "core/prim/loops.h"
#include "core/prim/reduce.h"
#include "core/prim/window.h"
#include "properties/kernel/lowering/site.h"

namespace passproof::kernel {
namespace {

using enum Kind;

constexpr int64_t kLongestProduct = 64;

/// The axes that a Reduce operator removes, and where it reads.
struct Reduced {
  Site& site;
  std::vector<bool> is_reduced = reduced_axes(site.op);

  Dims extents() const {
    Dims dims;
    for (size_t axis = 0; axis < is_reduced.size(); ++axis) {
      if (is_reduced[axis]) dims.push_back(site.op.dims(0)[axis]);
    }
    return dims;
  }

  Term operator()(const TermList& within) const {
    TermList position;
    auto outer = site.at.begin();
    auto inner = within.begin();
    for (const bool reduced : is_reduced) {
      position.push_back(reduced ? *inner++ : *outer);
      if (!reduced || site.op.flag("keepdims")) ++outer;
    }
    return site.operand(0, position);
  }
};

template <Kind Reduction>
Term reduce(Site& site) {
  const Reduced reduced{site};
  if (Reduction == Sum ? site.type == DType::Bool : product(reduced.extents()).least() < 1) throw NotStatic();
  if (site.type != DType::Bool) return site.reduce(Reduction, reduced.extents(), reduced);
  const TermList within = site.lowering.variables(reduced.extents());
  const Term holds = reduced(within);
  const Term one = site.terms.index(1);
  return positive(reduction(Reduction, within, choose(holds, one, site.terms.index(0))));
}

// The mean of integers is taken before the sum wraps.
Term reduce_mean(Site& site) {
  const Dims extents = Reduced{site}.extents();
  if (!is_float(site.type) || product(extents).least() < 1) throw NotStatic();
  const Term total = reduce<Sum>(site);
  // Multiplied out, the count would no longer show that it is positive.
  const bool has_debts =
      std::ranges::any_of(extents, [](const Dim& extent) { return extent.constant() < 0; });
  return site.ratio(
      total, site.element(has_debts ? make(Mul, site.lowering.sizes(extents)) : site.size(product(extents))));
}

Term reduce_product(Site& site) {
  const Reduced reduced{site};
  const std::optional<Shape> shape = Type{site.type, reduced.extents()}.static_shape();
  if (!shape || element_count(*shape) > kLongestProduct) throw NotStatic();
  Term result = site.number(1);
  for_each_index(*shape, [&](const Index& index, int64_t) {
    result = site.multiply(result, reduced(site.lowering.sizes({index.begin(), index.end()})));
  });
  return result;
}

/// The first or the last position whose element no other beats. `position` has a place for it along `axis`.
Term unbeaten_position(Site& site, TermList position, int axis, bool largest, bool last) {
  const Term length = site.size(site.op.dims(0)[axis]);
  const TermList rivals{site.terms.variable(length), site.terms.variable(length)};
  TermList elements;
  for (const Term rival : rivals) {
    position[axis] = rival;
    elements.push_back(site.operand(0, position));
  }
  const Term holds = site.at_most(elements[largest ? 1 : 0], elements[largest ? 0 : 1]);
  const Term defeats =
      reduction(Greatest, {rivals[1]}, choose(holds, site.terms.index(0), site.terms.index(1)));
  return reduction(last ? Greatest : Least, {rivals[0]},
                   choose(positive(defeats), last ? site.terms.index(0) : length, rivals[0]));
}

Term top_one(Site& site) {
  const int axis = normalize_axis(site.op.integer("axis"), site.op.rank(0));
  if (site.dims[axis] != 1 || (is_float(site.op.dtype(0)) && !site.is_real())) throw NotStatic();
  const bool largest = site.op.flag("largest");
  if (site.result == 1) return unbeaten_position(site, site.at, axis, largest, false);
  return site.reduce(largest ? Greatest : Least, {site.op.dims(0)[axis]}, [&](const TermList& step) {
    TermList position = site.at;
    position[axis] = step[0];
    return site.operand(0, position);
  });
}

template <bool Largest>
Term position_of_extreme(Site& site) {
  const int axis = normalize_axis(site.op.integer("axis"), site.op.rank(0));
  TermList position = site.at;
  if (!site.op.flag("keepdims")) position.emplace(position.begin() + axis);
  if (site.is_real())
    return unbeaten_position(site, position, axis, Largest, site.op.flag("select_last_index"));
  const int64_t length = fixed(site.op.dims(0)[axis]);
  if (length < 1 || length > kLongestProduct) throw NotStatic();
  Term best;
  Term winner = site.number(0);
  for (int64_t i = 0; i < length; ++i) {
    position[axis] = site.terms.index(i);
    const Term next = site.operand(0, position);
    if (i == 0) best = next;
    const auto [low, high] = Largest ? std::pair(best, next) : std::pair(next, best);
    const Term beats = site.op.flag("select_last_index") ? site.at_most(low, high) : site.less(low, high);
    winner = choose(beats, site.terms.index(i), winner);
    best = choose(beats, next, best);
  }
  return winner;
}

Term cumulative_sum(Site& site) {
  const int axis = normalize_axis(fixed(site.op.scalar(1)), site.op.rank(0));
  const auto element = [&](const TermList& step) {
    TermList position = site.at;
    position[axis] = step[0];
    return site.operand(0, position);
  };
  return site.reduce(Sum, {site.dims[axis]}, element, [&](const TermList& step) {
    return non_negative((site.at[axis] - step[0]) * (site.op.flag("reverse") ? -1 : 1) -
                        (site.op.flag("exclusive") ? 1 : 0));
  });
}

Term matmul(Site& site) {
  const Dims& a = site.op.dims(0);
  const Dims& b = site.op.dims(1);
  const size_t batch = site.dims.size() - (a.size() > 1 ? 1 : 0) - (b.size() > 1 ? 1 : 0);
  const auto batch_position = [&](const Dims& dims) {
    return site.stretched(site.at, std::span(site.dims).first(batch),
                          std::span(dims).first(std::max<size_t>(dims.size(), 2) - 2));
  };
  const Dim& other_depth = b[b.size() > 1 ? b.size() - 2 : 0];
  return site.reduce(Sum, {other_depth.is_constant() ? other_depth : a.back()}, [&](const TermList& step) {
    TermList left = batch_position(a);
    TermList right = batch_position(b);
    if (a.size() > 1) left.push_back(site.at[batch]);
    left.push_back(step[0]);
    right.push_back(step[0]);
    if (b.size() > 1) right.push_back(site.at.back());
    const Term factor = site.operand(0, left);
    return site.multiply(factor, site.operand(1, right));
  });
}

Term einsum(Site& site) {
  const Equation equation = read_equation(site.op);
  Labels order = equation.result;
  Dims extents;
  for (const auto& [label, size] : equation.sizes) {
    if (std::ranges::count(equation.result, label) > 0) continue;
    order.push_back(label);
    extents.push_back(size);
  }
  return site.reduce(Sum, extents, [&](const TermList& summed) {
    Term result = site.number(1);
    for (int slot = 0; slot < site.op.operand_count(); ++slot) {
      TermList position;
      Dims whole;
      for (const int label : equation.operands[slot]) {
        const size_t place = std::ranges::find(order, label) - order.begin();
        position.push_back(place < site.at.size() ? site.at[place] : summed[place - site.at.size()]);
        whole.push_back(equation.sizes.at(label));
      }
      result = site.multiply(result, site.operand(slot, site.stretched(position, whole, site.op.dims(slot))));
    }
    return result;
  });
}

/// Where the taps of one window lie. A step through it is one index for each spatial axis, and then any
/// others.
struct Taps {
  Site& site;
  Window window;

  Dims kernel() const {
    Dims extents;
    for (const WindowAxis& axis : window) extents.push_back(axis.kernel);
    return extents;
  }
  Term along(size_t axis, const TermList& step) const {
    const Term start = site.at[2 + axis] * window[axis].stride - site.size(window[axis].pad_before);
    return start + step[axis] * window[axis].dilation;
  }
  /// Without padding on a side, and with whole windows, no tap can lie beyond it.
  Term inside(const TermList& step) const {
    Term all = site.terms.truth(true);
    for (size_t axis = 0; axis < window.size(); ++axis) {
      const Term position = along(axis, step);
      const bool may_overhang = window[axis].pad_after != 0 || site.op.has("ceil_mode");
      if (window[axis].pad_before != 0) all = both(all, non_negative(position));
      if (may_overhang) all = both(all, non_negative(site.size(site.op.dims(0)[2 + axis] - 1) - position));
    }
    return all;
  }
  Term element(Term channel, const TermList& step) const {
    TermList position{site.at[0], channel};
    for (size_t axis = 0; axis < window.size(); ++axis) position.push_back(along(axis, step));
    return site.operand(0, position);
  }
};

Term weight(Site& site, Term first, Term second, const TermList& step) {
  TermList position{first, second};
  position.insert(position.end(), step.begin(), step.end() - 1);
  return site.operand(1, position);
}

struct Division {
  Term quotient;
  Term remainder;
};

Division divide(Term dividend, Term divisor) {
  return {quotient(dividend, divisor), remainder(dividend, divisor)};
}

Term with_bias(Site& site, Term total) {
  return site.op.has(2) ? site.add(total, site.operand(2, {site.at[1]})) : total;
}

/// Which group the result's channel is in, and which of that group's channels it is.
Division group_of(Site& site) {
  const int64_t groups = site.op.integer("group");
  return groups == 1 ? Division{site.terms.index(0), site.at[1]}
                     : divide(site.at[1], site.size(floor_div(site.dims[1], groups)));
}

Term conv(Site& site) {
  const Taps taps{site, convolution_window(site.op)};
  Dims extents = taps.kernel();
  extents.push_back(site.op.dims(1)[1]);
  const Term first_channel = group_of(site).quotient * site.size(extents.back());
  return with_bias(site, site.reduce(Sum, extents, [&](const TermList& step) {
    const Term inside = taps.inside(step);
    const Term zero = site.number(0);
    const Term element =
        inside->is_literal(0) ? zero : choose(inside, taps.element(first_channel + step.back(), step), zero);
    return site.multiply(element, weight(site, site.at[1], step.back(), step));
  }));
}

Term conv_transpose(Site& site) {
  const Taps taps{site, transposed_window(site.op)};
  Dims extents = taps.kernel();
  extents.push_back(floor_div(site.op.dims(1)[0], site.op.integer("group")));
  const Division group = group_of(site);
  const auto source = [&](size_t axis, const TermList& step) {
    const Term unpadded = site.at[2 + axis] + site.size(taps.window[axis].pad_before);
    const Term start = unpadded - step[axis] * taps.window[axis].dilation;
    return divide(start, site.terms.index(taps.window[axis].stride));
  };
  const auto contribution = [&](const TermList& step) {
    TermList position{site.at[0], group.quotient * site.size(extents.back()) + step.back()};
    for (size_t axis = 0; axis < taps.window.size(); ++axis) position.push_back(source(axis, step).quotient);
    const Term element = site.operand(0, position);
    return site.multiply(element, weight(site, position[1], group.remainder, step));
  };
  return with_bias(site, site.reduce(Sum, extents, contribution, [&](const TermList& step) {
    Term reached = site.terms.truth(true);
    for (size_t axis = 0; axis < taps.window.size(); ++axis) {
      const Division from = source(axis, step);
      reached = both(reached, non_negative(from.remainder * -1));
      reached = both(reached, within(from.quotient, site.size(site.op.dims(0)[2 + axis])));
    }
    return reached;
  }));
}

Term pool(Site& site, Kind kind) {
  const Taps taps{site, pooling_window(site.op)};
  return site.reduce(
      kind, taps.kernel(), [&](const TermList& step) { return taps.element(site.at[1], step); },
      [&](const TermList& step) { return taps.inside(step); });
}

Term max_pool(Site& site) {
  if (site.result == 0) return pool(site, Greatest);
  if (site.op.flag("storage_order") || (is_float(site.op.dtype(0)) && !site.is_real())) throw NotStatic();
  // Where in the whole operand the first tap is that no other beats.
  const Taps taps{site, pooling_window(site.op)};
  const Dims& image = site.op.dims(0);
  const TermList tap = site.lowering.variables(taps.kernel());
  const TermList rival = site.lowering.variables(taps.kernel());
  const Term element = taps.element(site.at[1], tap);
  const Term holds = site.at_most(taps.element(site.at[1], rival), element);
  const Term one = site.terms.index(1);
  const Term defeats =
      reduction(Greatest, rival, choose(implies(taps.inside(rival), holds), site.terms.index(0), one));
  Term offset = site.at[0] * site.size(image[1]) + site.at[1];
  for (size_t axis = 0; axis < taps.window.size(); ++axis)
    offset = offset * site.size(image[2 + axis]) + taps.along(axis, tap);
  const Term wins = both(taps.inside(tap), opposite(positive(defeats)));
  return reduction(Least, tap, choose(wins, offset, site.size(product(image))));
}

// The taps that count lie in a box, so their number is a product over the axes.
Term average_pool(Site& site) {
  const Taps taps{site, pooling_window(site.op)};
  const bool padded = site.op.flag("count_include_pad");
  Term count = site.terms.index(1);
  for (size_t axis = 0; axis < taps.window.size(); ++axis) {
    const WindowAxis& window = taps.window[axis];
    const Term start = taps.along(axis, TermList(taps.window.size(), site.terms.index(0)));
    const auto taps_below = [&](const Dim& limit) {
      const Term room = site.size(limit + window.dilation - 1) - start;
      return quotient(room, site.terms.index(window.dilation));
    };
    const bool may_overhang = site.op.has("ceil_mode") || (!padded && window.pad_after != 0);
    Term counted = site.size(window.kernel);
    if (may_overhang)
      counted = minimum(counted, taps_below(site.op.dims(0)[2 + axis] + (padded ? window.pad_after : 0)));
    if (!padded && window.pad_before != 0) counted = counted - maximum(site.terms.index(0), taps_below(0));
    count = count * counted;
  }
  const Term total = pool(site, Sum);
  return site.ratio(total, site.element(maximum(count, site.terms.index(1))));
}

}  // namespace

LoweringRules reduction_rules() {
  return {
      {prim::ReduceSum, {reduce<Sum>, true}},
      {prim::ReduceMax, {reduce<Greatest>}},
      {prim::ReduceMin, {reduce<Least>}},
      {prim::ReduceMean, {reduce_mean, true}},
      {prim::ReduceProd, {reduce_product, true}},
      {prim::CumSum, {cumulative_sum, true}},
      {prim::ArgMax, {position_of_extreme<true>, true}},
      {prim::ArgMin, {position_of_extreme<false>, true}},
      {prim::TopK, {top_one}},
      {prim::MatMul, {matmul, true}},
      {prim::Einsum, {einsum, true}},
      {prim::Conv, {conv, true}},
      {prim::ConvTranspose, {conv_transpose, true}},
      {prim::MaxPool, {max_pool}},
      {prim::AveragePool, {average_pool, true}},
  };
}

}  // namespace passproof::kernel
