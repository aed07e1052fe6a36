// The loops that kernels share.
#pragma once

#include <cmath>
#include <functional>
#include <span>

#include "core/eval/op_call.h"

namespace passproof {

/// One coordinate for each axis.
using Index = std::vector<int64_t>;

/// Steps to the next index in row-major order; false after the last.
bool advance(Index& index, const Shape& shape);

/// Calls `visit(index, offset)` for each element of a shape, in row-major order.
template <class Visit>
void for_each_index(const Shape& shape, Visit visit) {
  const int64_t count = element_count(shape);
  Index index(shape.size());
  for (int64_t offset = 0; offset < count; ++offset, advance(index, shape))
    visit(std::as_const(index), offset);
}

int64_t offset_of(const Index& index, const Shape& shape);
Shape strides_of(const Shape& shape);
/// The strides with which `from` is read when it is broadcast to `to`.
Shape broadcast_strides(const Shape& from, const Shape& to);
int64_t dot(const Index& index, const Shape& strides);
/// The product of shape[first, last).
int64_t extent(const Shape& shape, size_t first, size_t last = SIZE_MAX);

/// out[index] = source[start + dot(index, strides)].
void copy_strided(Tensor& out, const Tensor& source, int64_t start, const Shape& strides);

/// A tensor seen as rows along one axis.
struct Rows {
  int64_t outer;
  int64_t length;
  int64_t inner;

  Rows(const Shape& shape, int axis)
      : outer(extent(shape, 0, axis)), length(shape[axis]), inner(extent(shape, axis + 1)) {}
  int64_t count() const { return outer * inner; }
  int64_t offset(int64_t row, int64_t position) const {
    return (row / inner * length + position) * inner + row % inner;
  }
};

/// Calls `body` with a zero of the lane in which `dtype` is computed.
template <class Body>
void with_lane(DType dtype, Body body) {
  if (is_float(dtype)) {
    body(double{});
  } else {
    body(Wide{});
  }
}

/// Products of integers are kept modulo 2^64, which is all that any element type needs.
inline Wide times(Wide a, Wide b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) * static_cast<uint64_t>(b));
}
inline double times(double a, double b) { return a * b; }

/// Min and Max return a NaN operand, and order -0 below +0.
inline Wide larger(Wide a, Wide b) { return a > b ? a : b; }
inline Wide smaller(Wide a, Wide b) { return a < b ? a : b; }
inline double larger(double a, double b) {
  return std::isnan(a) || a > b || (a == b && !std::signbit(a)) ? a : b;
}
inline double smaller(double a, double b) {
  return std::isnan(a) || a < b || (a == b && std::signbit(a)) ? a : b;
}

/// log(exp(a) + exp(b)). The larger is taken out first, as runtimes do, so that no exponential overflows.
inline double log_add_exp(double a, double b) {
  const double high = larger(a, b);
  return std::isfinite(high) ? high + std::log1p(std::exp(std::min(a, b) - high)) : high;
}

inline constexpr auto kAdd = [](auto a, auto b) { return a + b; };
inline constexpr auto kMultiply = [](auto a, auto b) { return times(a, b); };
inline constexpr auto kLarger = [](auto a, auto b) { return larger(a, b); };
inline constexpr auto kSmaller = [](auto a, auto b) { return smaller(a, b); };

/// Gives `compute` the broadcast operands a block at a time, as in[slot][i], and stores what it writes.
template <class Lane>
using BlockKernel = std::function<void(const Lane* const* in, Lane* out, int64_t count)>;
template <class Lane>
void map_blocks(OpCall& op, const BlockKernel<Lane>& compute);

/// out = function(a), or function(a, b), for each element.
template <class Lane, class Function>
void map_elements(OpCall& op, Function function) {
  map_blocks<Lane>(op, [&](const Lane* const* in, Lane* out, int64_t count) {
    for (int64_t i = 0; i < count; ++i) {
      if constexpr (std::is_invocable_v<Function, Lane>) {
        out[i] = function(in[0][i]);
      } else {
        out[i] = function(in[0][i], in[1][i]);
      }
    }
  });
}

/// Kernels made of one function of floats, of integers, or of either.
template <auto Function>
void on_floats(OpCall& op) {
  map_elements<double>(op, Function);
}
template <auto Function>
void on_integers(OpCall& op) {
  map_elements<Wide>(op, Function);
}
template <auto Function>
void on_numbers(OpCall& op) {
  with_lane(op.dtype(0), [&]<class Lane>(Lane) { map_elements<Lane>(op, Function); });
}

/// The slack of an operator that adds `count` terms for each element, in any order. Runtimes add in f32 at
/// least.
std::vector<double> slack_of_sum(OpCall& op, int64_t count);

/// The shape rule of an operator that broadcasts all its operands.
void broadcast_shape(OpCall& op);

/// Follows symbolic elements through an elementwise operator. `function` gives up by returning nothing.
void follow_elementwise(OpCall& op, const std::function<std::optional<Dim>(std::span<const Dim>)>& function);

}  // namespace passproof
