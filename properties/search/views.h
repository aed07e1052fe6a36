// Finds out from one run how the elements of one tensor lie in another.
#pragma once

#include <vector>
#include "core/ir/tensor.h"

namespace passproof::search {

/// Steps, in this order, and then a change of shape. A negative axis leaves its step out.
struct View {
  /// The part from `start` of one axis. If `length` is more than it has, zeros follow.
  int resized_axis = -1;
  int64_t start = 0;
  int64_t length = 0;
  /// One axis becomes two, of which the second has `block` elements.
  int blocked_axis = -1;
  int64_t block = 0;
  std::vector<int64_t> order;  ///< As Transpose has it.
  double scale = 1;
  int cost = 0;  ///< Each step makes the lemma harder, and a scale may not be one of BEFORE's numbers.
};

/// A tensor of floats, with what no change of order changes.
struct Contents {
  explicit Contents(const Tensor& tensor);
  Contents(Shape own_shape, std::vector<double> own_numbers);

  Shape shape;
  std::vector<double> numbers;
  double magnitudes = 0;
  double squares = 0;
};

/// The plainest views of `source` that look like `target`. They differ only in their order, as axes of size 1
/// allow.
std::vector<View> views_between(const Contents& source, const Contents& target);

}  // namespace passproof::search
