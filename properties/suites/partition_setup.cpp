#include "properties/suites/partition_setup.h"

#include <algorithm>
#include <set>

#include "core/passes/partition.h"

namespace passproof {
namespace {

class FilteringSelector : public OpKindSelector {
 public:
  FilteringSelector() : OpKindSelector(accelerator_supports) {}

  std::vector<NodeId> filter(const Graph& graph, std::vector<NodeId> members) override {
    std::erase_if(members,
                  [&](NodeId id) { return graph.nodes[id].is(prim::Neg) || graph.nodes[id].is(prim::Mul); });
    return members;
  }
};

class ReversingBackend : public Backend {
 public:
  std::optional<BuiltCall> build(Subgraph group) override {
    if (std::ranges::any_of(group.body.nodes, [](const Node& node) { return node.is(prim::Tanh); }))
      return std::nullopt;
    std::ranges::reverse(group.body.outputs);
    std::optional<BuiltCall> built = Backend::build(std::move(group));
    if (built) std::ranges::reverse(built->result_of_output);
    return built;
  }
};

}  // namespace

bool accelerator_supports(const Node& node) {
  static const std::set<std::string_view> kinds{prim::Abs,
                                                prim::Add,
                                                prim::Assign,
                                                prim::AveragePool,
                                                prim::BatchNormalization,
                                                prim::Clip,
                                                prim::Concat,
                                                prim::Conv,
                                                prim::Div,
                                                prim::Exp,
                                                prim::Flatten,
                                                prim::Gemm,
                                                prim::Identity,
                                                prim::LayerNormalization,
                                                prim::MatMul,
                                                prim::MaxPool,
                                                prim::Mul,
                                                prim::Neg,
                                                prim::Print,
                                                prim::RandomUniformLike,
                                                prim::Relu,
                                                prim::Reshape,
                                                prim::Sigmoid,
                                                prim::Sin,
                                                prim::Softmax,
                                                prim::Split,
                                                prim::Sum,
                                                prim::Tanh,
                                                prim::TopK,
                                                prim::Transpose};
  return node.def != nullptr && kinds.contains(node.op);
}

Graph partition_plainly(const Graph& graph) {
  Backend backend;
  return partition(graph, [] { return std::make_unique<OpKindSelector>(accelerator_supports); }, backend);
}

Graph partition_awkwardly(const Graph& graph) {
  ReversingBackend backend;
  return partition(graph, [] { return std::make_unique<FilteringSelector>(); }, backend);
}

}  // namespace passproof
