#include "core/prim/loops.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>

namespace passproof {
namespace {

constexpr int64_t kBlock = 256;
constexpr int kFewOperands = 3;

/// Merges the trailing axes along which every operand advances evenly, so that rows are long.
void lengthen_rows(Shape& shape, std::vector<Shape>& strides) {
  while (shape.size() > 1) {
    const size_t last = shape.size() - 1;
    const auto even = [&](const Shape& steps) { return steps[last - 1] == steps[last] * shape[last]; };
    const bool drop_last = shape[last] == 1;
    if (!drop_last && shape[last - 1] != 1 && !std::ranges::all_of(strides, even)) return;
    shape[last - 1] *= shape[last];
    shape.pop_back();
    for (Shape& steps : strides) steps.erase(steps.end() - (drop_last ? 1 : 2));
  }
}

/// Calls `visit(index, offset, length)` for each row of the output; `strides` are adjusted to match.
template <class Visit>
void for_each_row(Shape shape, std::vector<Shape>& strides, Visit visit) {
  if (element_count(shape) == 0) return;
  if (shape.empty()) {
    shape = {1};
    for (Shape& steps : strides) steps = {0};
  }
  lengthen_rows(shape, strides);
  const int64_t length = shape.back();
  shape.pop_back();
  for_each_index(shape, [&](const Index& index, int64_t row) { visit(index, row * length, length); });
}

template <size_t Width>
void copy_row(char* __restrict out, const char* __restrict source, int64_t stride, int64_t length) {
  // Told that the stride is 0, the compiler vectorizes the fill.
  if (stride == 0) {
    for (int64_t i = 0; i < length; ++i) std::memcpy(out + i * Width, source, Width);
    return;
  }
  for (int64_t i = 0; i < length; ++i)
    std::memcpy(out + i * Width, source + i * stride * int64_t{Width}, Width);
}

/// Each operand is one element, or has as many as the result. That is the usual case, and needs no strides.
template <class Lane>
void map_flat_blocks(OpCall& op, const BlockKernel<Lane>& compute) {
  std::array<std::array<Lane, kBlock>, kFewOperands + 1> buffers;
  const std::array<const Lane*, kFewOperands> in{buffers[0].data(), buffers[1].data(), buffers[2].data()};
  Tensor& out = op.out();
  for (int64_t done = 0; done < out.size(); done += kBlock) {
    const int64_t size = std::min(kBlock, out.size() - done);
    for (int slot = 0; slot < op.operand_count(); ++slot) {
      const int64_t stride = op.in(slot).size() == 1 ? 0 : 1;
      op.in(slot).load(done * stride, stride, size, buffers[slot].data());
    }
    compute(in.data(), buffers.back().data(), size);
    out.store(done, size, buffers.back().data());
  }
}

}  // namespace

bool advance(Index& index, const Shape& shape) {
  for (size_t axis = index.size(); axis-- > 0;) {
    if (++index[axis] < shape[axis]) return true;
    index[axis] = 0;
  }
  return false;
}

int64_t offset_of(const Index& index, const Shape& shape) {
  int64_t offset = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) offset = offset * shape[axis] + index[axis];
  return offset;
}

Shape strides_of(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis-- > 1;) strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

Shape broadcast_strides(const Shape& from, const Shape& to) {
  Shape strides(to.size());
  int64_t stride = 1;
  for (size_t back = 1; back <= from.size(); ++back) {
    const int64_t dim = from[from.size() - back];
    strides[to.size() - back] = dim == 1 ? 0 : stride;
    stride *= dim;
  }
  return strides;
}

int64_t dot(const Index& index, const Shape& strides) {
  return std::inner_product(index.begin(), index.end(), strides.begin(), int64_t{0});
}

int64_t extent(const Shape& shape, size_t first, size_t last) {
  int64_t count = 1;
  for (size_t axis = first; axis < std::min(last, shape.size()); ++axis) count *= shape[axis];
  return count;
}

void copy_strided(Tensor& out, const Tensor& source, int64_t start, const Shape& strides) {
  const int64_t width = byte_width(out.dtype());
  const auto copy = width == 1   ? copy_row<1>
                    : width == 2 ? copy_row<2>
                    : width == 4 ? copy_row<4>
                                 : copy_row<8>;
  std::vector<Shape> steps{strides};
  for_each_row(out.shape(), steps, [&](const Index& index, int64_t offset, int64_t length) {
    copy(out.mutable_bytes() + offset * width, source.bytes().data() + (start + dot(index, steps[0])) * width,
         steps[0].back(), length);
  });
}

template <class Lane>
void map_blocks(OpCall& op, const BlockKernel<Lane>& compute) {
  Tensor& out = op.out();
  const int count = op.operand_count();
  const auto is_flat = [&](const Fact* fact) {
    return fact->value.size() == out.size() || fact->value.size() == 1;
  };
  if (count <= kFewOperands && std::ranges::all_of(op.operands(), is_flat))
    return map_flat_blocks(op, compute);
  const int64_t block = std::min(kBlock, out.size());
  std::vector<Lane> buffer((count + 1) * block);
  std::vector<const Lane*> in(count);
  std::vector<Shape> strides(count);
  for (int slot = 0; slot < count; ++slot) {
    in[slot] = buffer.data() + slot * block;
    strides[slot] = broadcast_strides(op.in(slot).shape(), out.shape());
  }
  Lane* results = buffer.data() + count * block;
  for_each_row(out.shape(), strides, [&](const Index& index, int64_t offset, int64_t length) {
    for (int64_t done = 0; done < length; done += block) {
      const int64_t size = std::min(block, length - done);
      for (int slot = 0; slot < count; ++slot) {
        const int64_t stride = strides[slot].back();
        op.in(slot).load(dot(index, strides[slot]) + done * stride, stride, size,
                         buffer.data() + slot * block);
      }
      compute(in.data(), results, size);
      out.store(offset + done, size, results);
    }
  });
}

template void map_blocks<double>(OpCall&, const BlockKernel<double>&);
template void map_blocks<Wide>(OpCall&, const BlockKernel<Wide>&);

std::vector<double> slack_of_sum(OpCall& op, int64_t count) {
  Facts magnitudes(op.operand_count());
  std::vector<const Fact*> operands = op.operands();
  for (int slot = 0; slot < op.operand_count(); ++slot) {
    if (!op.has(slot) || !is_float(op.dtype(slot))) continue;
    Tensor magnitude(op.dtype(slot), op.in(slot).shape());
    for (int64_t at = 0; at < magnitude.size(); ++at) magnitude.set(at, std::abs(op.in(slot).real(at)));
    operands[slot] = &(magnitudes[slot] = Fact::of(std::move(magnitude)));
  }
  OpCall total(op.node(), operands, op.evaluation());
  total.result(0).type = op.result(0).type;
  op.node().def->run(total);
  const double error =
      static_cast<double>(count) * std::min(unit_roundoff(op.dtype(0)), unit_roundoff(DType::F32)) / 2;
  std::vector<double> slack(total.out().size());
  for (int64_t at = 0; at < total.out().size(); ++at) slack[at] = error * total.out().real(at);
  return slack;
}

void broadcast_shape(OpCall& op) {
  Dims dims = op.dims(0);
  for (int slot = 1; slot < op.operand_count(); ++slot) dims = op.broadcast(dims, op.dims(slot));
  op.result(0).type.dims = std::move(dims);
}

void follow_elementwise(OpCall& op, const std::function<std::optional<Dim>(std::span<const Dim>)>& function) {
  const DType dtype = op.result(0).type.dtype;
  if (!is_integer(dtype) && dtype != DType::Bool) return;
  const std::optional<Shape> shape = op.result(0).type.static_shape();
  if (!shape || element_count(*shape) > kMostFollowedElements) return;
  std::vector<Dims> operands;
  std::vector<Shape> strides;
  for (const Fact* operand : op.operands()) {
    const std::optional<Shape> operand_shape = operand->type.static_shape();
    std::optional<Dims> elements = operand_shape ? operand->integers() : std::nullopt;
    if (!operand_shape || !elements) return;
    operands.push_back(*std::move(elements));
    strides.push_back(broadcast_strides(*operand_shape, *shape));
  }
  Dims results;
  Dims arguments(operands.size());
  try {
    for_each_index(*shape, [&](const Index& index, int64_t) {
      for (size_t slot = 0; slot < operands.size(); ++slot)
        arguments[slot] = operands[slot][dot(index, strides[slot])];
      const std::optional<Dim> result = function(arguments);
      // An expression stands for an element only while that cannot wrap.
      if (result && result->least() >= lowest_integer(dtype) && result->most() <= highest_integer(dtype) &&
          never_wraps(*result)) {
        results.push_back(*result);
      }
    });
  } catch (const Undefined&) {
    return;  // An expression overflowed, where the elements themselves would wrap.
  }
  if (std::ssize(results) == element_count(*shape)) op.set_elements(0, std::move(results));
}

}  // namespace passproof
