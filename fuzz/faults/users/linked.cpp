#include "fuzz/faults/users/linked.h"

#include <algorithm>
#include <cmath>

namespace {

using passproof::Graph;
using passproof::Node;
using passproof::Value;

void drop_idle_reshape(Graph& graph, bool fixed) {
  for (const Node& node : graph.nodes("Reshape")) {
    if (!node.result().shape() || node.result().shape() != node.operand(0).shape()) continue;
    if (!fixed || node.result().dims() == node.operand(0).dims())
      graph.replace(node.result(), node.operand(0));
  }
}

void drop_cast_pair(Graph& graph, bool fixed) {
  for (const Node& outer : graph.nodes("Cast")) {
    const Node inner = outer.operand(0).producer();
    if (inner.op() != "Cast" || inner.operand(0).dtype() != outer.result().dtype()) continue;
    const std::string own = outer.result().dtype();
    const std::string middle = inner.result().dtype();
    const bool is_wider =
        (own == "i8" || own == "i32") && (middle == "i64" || (middle == "f32" && (own == "i8" || !fixed)));
    if (is_wider) graph.replace(outer.result(), inner.operand(0));
  }
}

void hoist_scale_over_relu(Graph& graph, bool fixed) {
  for (const Node& relu : graph.nodes("Relu")) {
    const Node scaled = relu.operand(0).producer();
    if (scaled.op() != "Mul" || scaled.result().dtype() != "f32") continue;
    const Node product = scaled.operand(0).producer();
    const std::optional<passproof::Tensor> scale = scaled.operand(1).constant();
    if (product.op() != "MatMul" || !scale || scale->values.empty()) continue;
    if (!std::ranges::all_of(scale->values, [](double factor) { return std::isfinite(factor); })) continue;
    if ((fixed ? std::ranges::min(scale->values) : scale->values.front()) < 0) continue;
    graph.replace(relu.result(),
                  graph.add("Mul", {graph.add("Relu", {product.result()}), scaled.operand(1)}));
  }
}

}  // namespace

std::vector<LinkedFault> linked_faults() {
  return {
      {"drop_idle_reshape", drop_idle_reshape,
       "input x: f32[N,M]; input z: f32[N,M]; s = Shape(z); t = Reshape(x, s); y = Relu(t); output y"},
      {"drop_cast_pair", drop_cast_pair, "input x: i8[3]; t = Cast(x, to=f32); y = Cast(t, to=i8); output y"},
      {"hoist_scale_over_relu", hoist_scale_over_relu,
       "input x: f32[2,3]; input w: f32[3,2]; m = MatMul(x, w); s = Mul(m, f32[2] {2, 3}); y = Relu(s); "
       "output y"}};
}
