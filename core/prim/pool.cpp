// Pooling over sliding windows.

#include <algorithm>

#include "core/prim/families.h"
#include "core/prim/window.h"

namespace passproof {
namespace {

/// With wide padding, or with gaps between taps, a window may miss the data altogether.
bool may_miss_data(const WindowAxis& axis, const Dim& size) {
  const bool steps_over = axis.dilation > size.least() && axis.pad_before != 0;
  return size.least() < 1 || steps_over ||
         max(axis.pad_before, axis.pad_after).most() >= axis.reach().least();
}

void pool_shape(OpCall& op) {
  for (int index = 0; index < op.result_count(); ++index)
    op.set_rank(index, 2 + std::ssize(op.ints("kernel_shape")));
  for (const Dim& size : std::span(op.dims(0)).subspan(std::min(op.rank(0), 1)))
    op.contest_below(size, 1, "Pools: a dimension other than the batch is empty"_contested);
  op.contest(op.rank(0) > 5, "Pools: onnxruntime takes from one to three spatial axes"_contested);
  op.contest(op.has("p") && op.integer("p") < 1, "LpPool, GlobalLpPool: p is not positive"_contested);
  // Only to check it.
  if (op.has("storage_order")) op.flag("storage_order");
  const Window window = pooling_window(op);
  const bool counts_padding = op.has("count_include_pad") && op.flag("count_include_pad");
  for (size_t i = 0; i < window.size(); ++i) {
    if (!counts_padding && may_miss_data(window[i], op.dims(0)[2 + i])) op.may_fail();
  }
  const Dims dims = windowed_dims(op.dims(0)[0], op.dims(0)[1], window);
  op.set_dims(0, dims);
  op.set_dims(1, dims);
}

/// Calls `pool(result offset, values, their offsets within the image)` with each window's taps in the data.
template <class Pool>
void for_each_window(OpCall& op, Pool pool) {
  const Tensor& data = op.in(0);
  const Shape& shape = op.out().shape();
  if (op.out().size() == 0) return;
  const int64_t windows = extent(shape, 2);
  const Ints offsets = tap_offsets(op, pooling_window(op), spatial(shape), spatial(data.shape()));
  op.spend(extent(shape, 0, 2) * 16, std::ssize(offsets));
  std::vector<double> image(extent(data.shape(), 2));
  std::vector<double> values;
  Ints inside;
  for (int64_t plane = 0; plane < extent(shape, 0, 2); ++plane) {
    data.load(plane * std::ssize(image), 1, std::ssize(image), image.data());
    for (int64_t window = 0; window < windows; ++window) {
      values.clear();
      inside.clear();
      for (size_t tap = window; tap < offsets.size(); tap += windows) {
        if (offsets[tap] < 0) continue;
        inside.push_back(offsets[tap]);
        values.push_back(image[offsets[tap]]);
      }
      pool(plane * windows + window, values, inside);
    }
  }
}

int64_t column_major(int64_t offset, const Shape& shape) {
  int64_t result = 0;
  for (size_t axis = shape.size(); axis-- > 0; offset /= shape[axis])
    result = result * shape[axis] + offset % shape[axis];
  return result;
}

void max_pool(OpCall& op) {
  const Shape image = spatial(op.in(0).shape());
  const int64_t windows = extent(op.out().shape(), 2);
  for_each_window(op, [&](int64_t at, const std::vector<double>& values, const Ints& offsets) {
    op.leave_open(values.empty(), "Pools: a window lies wholly in the padding"_contested);
    double largest = values[0];
    for (const double value : values) largest = larger(largest, value);
    op.out(0).set(at, largest);
    if (op.result_count() < 2) return;
    const auto first =
        std::ranges::find_if(values, [&](double value) { return value == largest || std::isnan(value); });
    const int64_t offset = offsets[first - values.begin()];
    op.out(1).set(at, at / windows * extent(image, 0) +
                          (op.flag("storage_order") ? column_major(offset, image) : offset));
  });
}

/// For each window, its taps in the data or the padding. With ceil_mode, the last may reach beyond both.
Ints padded_tap_counts(OpCall& op) {
  const Window window = pooling_window(op);
  Ints counts;
  for_each_index(spatial(op.out().shape()), [&](const Index& start, int64_t) {
    int64_t count = 1;
    for (size_t i = 0; i < window.size(); ++i) {
      const Dim room = op.dims(0)[2 + i] + window[i].pad_after - window[i].position(start[i], 0);
      count *= fixed(min(window[i].kernel, ceil_div(room, window[i].dilation)));
    }
    counts.push_back(count);
  });
  return counts;
}

void average_pool(OpCall& op) {
  const Ints padded = op.flag("count_include_pad") && op.out().size() > 0 ? padded_tap_counts(op) : Ints{};
  for_each_window(op, [&](int64_t at, const std::vector<double>& values, const Ints&) {
    const int64_t count = padded.empty() ? std::ssize(values) : padded[at % padded.size()];
    op.leave_open(count == 0, "Pools: a window lies wholly in the padding"_contested);
    double total = 0;
    for (const double value : values) total += value;
    op.out().set(at, total / static_cast<double>(count));
  });
}

void lp_pool(OpCall& op) {
  const auto power = static_cast<double>(op.integer("p"));
  for_each_window(op, [&](int64_t at, const std::vector<double>& values, const Ints&) {
    double total = 0;
    for (const double value : values) total += std::pow(std::abs(value), power);
    op.out().set(at, std::pow(total, 1 / power));
  });
}

}  // namespace

OpList pool_ops() {
  return {
      {"MaxPool", "T:float|i8|u8 -> T, i64?",
       "auto_pad:string=NOTSET kernel_shape:ints pads:ints? strides:ints? ceil_mode:int=0@10+ "
       "dilations:ints?@10+ "
       "storage_order:int=0@8+",
       pool_shape, max_pool, kFinite, 1},
      {"AveragePool", "T:float -> T",
       "auto_pad:string=NOTSET kernel_shape:ints pads:ints? strides:ints? ceil_mode:int=0@10+ "
       "dilations:ints?@19+ "
       "count_include_pad:int=0",
       pool_shape, average_pool, kRounds},
      {"LpPool", "T:float -> T",
       "auto_pad:string=NOTSET kernel_shape:ints pads:ints? strides:ints? ceil_mode:int=0@18+ "
       "dilations:ints?@18+ p:int=2",
       pool_shape, lp_pool, kRounds, 2},
  };
}

}  // namespace passproof
