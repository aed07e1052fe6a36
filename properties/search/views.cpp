#include "properties/search/views.h"
#include <algorithm>
#include <cmath>
#include <numeric>
#include "core/prim/loops.h"

namespace passproof::search {
namespace {

constexpr double kViewTolerance = 1e-3;
constexpr size_t kMostPermutedAxes = 5;
/// A mask's score says nothing of the others' size.
constexpr double kLargestCounted = 1e9;

std::vector<double> numbers_in(const Tensor& tensor) {
  std::vector<double> numbers(tensor.size());
  tensor.load(0, 1, tensor.size(), numbers.data());
  return numbers;
}

bool is_like(double number, const Contents& target, size_t at) {
  const double wanted = target.numbers[at];
  const double typical = target.magnitudes / static_cast<double>(target.numbers.size());
  return number == wanted || std::abs(number - wanted) <= kViewTolerance * (std::abs(wanted) + typical);
}

Contents resized(const Contents& source, const View& view) {
  Shape shape = source.shape;
  const int64_t had = std::exchange(shape[view.resized_axis], view.length);
  const int64_t stride = strides_of(shape)[view.resized_axis];
  std::vector<double> numbers(element_count(shape));
  for (int64_t row = 0; row * view.length * stride < std::ssize(numbers); ++row)
    std::copy_n(source.numbers.begin() + (row * had + view.start) * stride,
                std::min(had, view.length) * stride, numbers.begin() + row * view.length * stride);
  return {std::move(shape), std::move(numbers)};
}

bool fits(const Contents& source, const Shape& shape, const View& view, const Contents& target) {
  const Shape strides = strides_of(shape);
  Shape index(shape.size());
  for (int64_t at = 0, from = 0; at < std::ssize(target.numbers); ++at) {
    if (!is_like(source.numbers[from] * view.scale, target, at)) return false;
    for (auto axis = view.order.rbegin(); axis != view.order.rend(); ++axis) {
      from += strides[*axis];
      if (++index[*axis] < shape[*axis]) break;
      from -= std::exchange(index[*axis], 0) * strides[*axis];
    }
  }
  return true;
}

std::vector<View> orders_of(const Contents& source, View view, const Contents& target) {
  Shape shape = source.shape;
  if (view.blocked_axis >= 0) {
    shape[view.blocked_axis] /= view.block;
    shape.insert(shape.begin() + view.blocked_axis + 1, view.block);
  }
  view.cost = (view.scale != 1 ? 8 : 0) + (view.blocked_axis >= 0 ? 4 : 0) +
              (std::ranges::is_permutation(shape, target.shape) ? 0 : 2);
  view.order.resize(shape.size());
  std::iota(view.order.begin(), view.order.end(), 0);
  std::vector<View> found;
  do {
    if (fits(source, shape, view, target)) found.push_back(view);
  } while (shape.size() <= kMostPermutedAxes && std::ranges::next_permutation(view.order).found);
  if (!found.empty() && !std::ranges::is_sorted(found[0].order)) ++found[0].cost;
  return found;
}

/// For a source with as many elements as the target.
std::vector<View> arrangements(const Contents& source, View view, const Contents& target) {
  view.scale = target.magnitudes / source.magnitudes;
  if (!(std::abs(source.squares * view.scale * view.scale / target.squares - 1) < kViewTolerance)) return {};
  if (std::abs(view.scale - 1) < kViewTolerance) view.scale = 1;
  std::vector<View> found = orders_of(source, view, target);
  for (view.blocked_axis = 0; view.blocked_axis < std::ssize(source.shape); ++view.blocked_axis) {
    const int64_t length = source.shape[view.blocked_axis];
    for (view.block = 2; found.empty() && view.block < length; ++view.block) {
      if (length % view.block == 0) found = orders_of(source, view, target);
    }
  }
  return found;
}

}  // namespace

Contents::Contents(const Tensor& tensor) : Contents(tensor.shape(), numbers_in(tensor)) {}

Contents::Contents(Shape own_shape, std::vector<double> own_numbers)
    : shape(std::move(own_shape)), numbers(std::move(own_numbers)) {
  for (const double number : numbers) {
    if (!(std::abs(number) < kLargestCounted)) continue;
    magnitudes += std::abs(number);
    squares += number * number;
  }
}

std::vector<View> views_between(const Contents& source, const Contents& target) {
  const int64_t had = std::ssize(source.numbers);
  const int64_t wanted = std::ssize(target.numbers);
  if (had == wanted) return arrangements(source, {}, target);
  if (had == 0 || (wanted > had && target.numbers.back() != 0)) return {};
  const Shape strides = strides_of(source.shape);
  View view;
  std::vector<View> best;
  for (view.resized_axis = 0; view.resized_axis < std::ssize(strides); ++view.resized_axis) {
    const int64_t length = source.shape[view.resized_axis];
    const int64_t stride = strides[view.resized_axis];
    if (length * wanted % had != 0) continue;
    view.length = length * wanted / had;
    for (view.start = 0; view.start == 0 || view.start + view.length <= length; ++view.start) {
      // No change of order moves the first element, or the last. Their ratio is the scale's too.
      const double first = source.numbers[view.start * stride];
      const double last =
          wanted > had ? 0 : source.numbers[had - 1 - (length - view.start - view.length) * stride];
      const double scale = first == 0 ? 1 : target.numbers.front() / first;
      if (!(is_like(first, target, 0) && is_like(last, target, wanted - 1)) &&
          !(first != 0 && last != 0 && scale > 0 && is_like(last * scale, target, wanted - 1)))
        continue;
      std::vector<View> found = arrangements(resized(source, view), view, target);
      if (found.empty()) continue;
      // Zeros that follow the last image can be moved to where zeros that follow the last channel would be.
      if (best.empty() || found[0].cost <= best[0].cost) best = std::move(found);
      break;
    }
  }
  return best;
}

}  // namespace passproof::search
