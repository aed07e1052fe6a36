// Passes that the search is not tuned to.
#include <algorithm>
#include <cmath>

#include "fuzz/faults/users/linked.h"

namespace {

using passproof::Graph;
using passproof::Node;
using Ints = std::vector<int64_t>;

struct Window {
  Ints kernel;
  Ints strides;
};

/// Nothing unless the node is a MaxPool with no padding, dilation or indices.
std::optional<Window> plain_window(const Node& node) {
  if (node.op() != "MaxPool" || node.results().size() != 1) return std::nullopt;
  const passproof::Attributes own = node.attributes();
  const auto kernel = own.find("kernel_shape");
  const auto strides = own.find("strides");
  if (kernel == own.end() || own.size() != (strides == own.end() ? 1U : 2U)) return std::nullopt;
  const Ints& sizes = std::get<Ints>(kernel->second);
  return Window{sizes, strides == own.end() ? Ints(sizes.size(), 1) : std::get<Ints>(strides->second)};
}

void merge_max_pools(Graph& graph, bool fixed) {
  for (const Node& outer : graph.nodes("MaxPool")) {
    const Node inner = outer.operand(0).producer();
    const std::optional<Window> first = plain_window(inner);
    const std::optional<Window> second = plain_window(outer);
    if (!first || !second) continue;
    const std::optional<Ints> shape = inner.operand(0).shape();
    if (!shape || shape->size() != first->kernel.size() + 2) continue;
    Window merged;
    bool fits = true;
    for (size_t axis = 0; axis < first->kernel.size(); ++axis) {
      merged.kernel.push_back(first->kernel[axis] + (second->kernel[axis] - 1) * first->strides[axis]);
      merged.strides.push_back(first->strides[axis] * second->strides[axis]);
      fits = fits && merged.kernel.back() <= (*shape)[axis + 2] &&
             (!fixed || first->strides[axis] <= first->kernel[axis]);
    }
    if (!fits) continue;
    graph.replace(outer.result(), graph.add("MaxPool", {inner.operand(0)},
                                            {{"kernel_shape", merged.kernel}, {"strides", merged.strides}}));
  }
}

void compare_before_cast(Graph& graph, bool fixed) {
  if (graph.opset() < 9) return;  // Less takes no integers before that.
  for (const Node& less : graph.nodes("Less")) {
    const Node cast = less.operand(0).producer();
    std::optional<passproof::Tensor> limit = less.operand(1).constant();
    if (cast.op() != "Cast" || !limit || limit->dtype != "f32" || limit->values.size() != 1) continue;
    const std::string own = cast.operand(0).dtype();
    const long double bound = limit->values.front();
    // Each of these types holds such a bound, and no cast rounds across it.
    const bool is_small = std::abs(bound) <= 127;
    if ((own != "i8" && own != "i32" && own != "i64") || !is_small) continue;
    if (fixed && bound != std::trunc(bound)) continue;
    limit->dtype = own;
    limit->values = {static_cast<long double>(static_cast<int64_t>(bound))};
    graph.replace(less.result(), graph.add("Less", {cast.operand(0), graph.constant(*limit)}));
  }
}

}  // namespace

std::vector<LinkedFault> later_linked_faults() {
  return {{"merge_max_pools", merge_max_pools,
           "input x: f32[1,1,8]; p = MaxPool(x, kernel_shape=[2], strides=[2]); "
           "y = MaxPool(p, kernel_shape=[2], strides=[2]); output y"},
          {"compare_before_cast", compare_before_cast,
           "input x: i32[3]; c = Cast(x, to=f32); y = Less(c, f32 {2}); output y"}};
}
