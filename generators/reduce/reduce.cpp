#include "generators/reduce/reduce.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include <set>
#include "core/eval/validate.h"
#include "core/ir/edit.h"
#include "core/ir/queries.h"
#include "core/support/error.h"
#include "generators/phrases/recipes.h"
#include "generators/reduce/global_edits.h"
#include "generators/reduce/steps.h"

namespace passproof {
namespace {

/// Operators; nodes; dead nodes; edges and other details; dimensions; and how odd the constants, the float
/// types and the opset are. Every accepted step lowers this, in lexicographic order, so reduction ends.
using Complexity = std::array<int64_t, 6>;

constexpr int kMostRememberedNodes = 64;

int64_t oddness(const Tensor& tensor) {
  int64_t total = 0;
  for (int64_t i = 0; is_computable(tensor.dtype()) && i < tensor.size(); ++i) {
    const double value = tensor.real(i);
    total += value == 1 ? 0 : value == 0 ? 1 : value == std::round(value) ? 2 : 3;
  }
  return total;
}

void measure(const Graph& graph, Complexity& total) {
  total[3] += std::ssize(graph.outputs);
  for (const Input& input : graph.inputs)
    total[3] += (input.fallback ? 1 : 0) + (input.shape_relevant ? 1 : 0);
  for (const Node& node : graph.nodes) {
    total[0] += node.is_operator() ? 1 : 0;
    total[1] += 1 + std::ssize(node.bodies);
    total[3] += std::ssize(node.operands) + std::ssize(node.results) + std::ssize(node.control) +
                std::ssize(node.attributes) + (node.name.empty() ? 0 : 1);
    for (const Body& body : node.bodies) measure(*body.graph, total);
    if (node.is_operator() || node.is(prim::Data)) continue;
    const Type type = node.is_constant() ? Type::of(node.payload())
                                         : graph.values[node.results[0]].declared.value_or(Type{});
    for (const Dim& dim : type.dims.value_or(Dims{})) total[4] += 1 + std::min(dim.most(), kLargestDim);
    total[5] += is_float(type.dtype) && type.dtype != DType::F32 ? 1 : 0;
    if (node.is_constant()) total[5] += oddness(node.payload());
  }
}

Complexity complexity(const Graph& graph) {
  Complexity total{};
  measure(graph, total);
  total[5] += graph.opset != kDefaultOpset ? 1 : 0;
  const std::vector<bool> live = live_nodes(graph);
  total[2] = std::count(live.begin(), live.end(), false);
  return total;
}

/// What is valid, but would distract a reader or trouble another tool: no output, or a dead operator that is
/// never defined.
int64_t oddities(const Graph& graph, const Facts& facts) {
  return (graph.outputs.empty() ? 1 : 0) + std::ranges::count_if(facts, &Fact::is_undefined);
}

/// The node of a sibling branch that corresponds to one of this.
NodeId counterpart(const Graph& from, NodeId id, const Graph& to) {
  const auto name_of = [](const Graph& graph, const Node& node) {
    return node.results.empty() ? "" : graph.values[node.results[0]].name;
  };
  const auto alike = [&](const Node& node) {
    return node.op == from.nodes[id].op && name_of(to, node) == name_of(from, from.nodes[id]);
  };
  if (id < to.node_count() && alike(to.nodes[id])) return id;
  const auto found = std::ranges::find_if(to.nodes, alike);
  return found == to.nodes.end() ? kNone : static_cast<NodeId>(found - to.nodes.begin());
}

class Reducer {
 public:
  Reducer(Graph graph, const std::function<bool(const Graph&)>& still_fails,
          const std::function<bool()>& should_stop)
      : still_fails_(still_fails),
        should_stop_(should_stop),
        best_(std::move(graph)),
        facts_(infer(best_)),
        complexity_(complexity(best_)),
        recipes_(recipes_binding(best_)) {}

  Graph run() && {
    if (Graph bare = without_hints(best_); still_fails_(bare)) {
      best_ = std::move(bare);
    } else if (!still_fails_(best_)) {
      return std::move(best_);
    }
    // Details wait until few nodes are left to have them.
    halve_outputs();
    cut_ranges();
    edit_nodes({}, node_removals());
    for (Complexity before{}; before != complexity_ && !should_stop_();) {
      before = complexity_;
      attempt([&] { return without_dead_nodes(best_); });
      drop_outputs();
      cut_ranges();
      edit_nodes({}, node_edits());
      shrink_sizes();
      for (const DType dtype : {DType::F16, DType::BF16, DType::F64})
        attempt([&] { return with_dtype_replaced(best_, dtype, DType::F32); });
      attempt([&] { return with_opset(best_, kDefaultOpset); });
    }
    if (Graph renamed = with_short_names(best_);
        recipes_ != nullptr && !should_stop_() && still_fails_(renamed))
      return renamed;
    return std::move(best_);
  }

 private:
  /// From the root to a body: each step is a node and one of its bodies.
  using Route = std::vector<std::pair<NodeId, size_t>>;

  template <class Make>
  bool attempt(Make make) {
    if (should_stop_()) return false;
    std::optional<Graph> candidate;
    Facts facts;
    try {
      candidate = make();
      if (!candidate || !(complexity(*candidate) < complexity_)) return false;
      facts = validate(*candidate);
      if (recipes_ != nullptr && recipes_->faults(*candidate, facts) > recipes_->faults(best_, facts_))
        return false;
    } catch (const Error&) {
      return false;
    }
    if (oddities(*candidate, facts) > oddities(best_, facts_) || !fails(*candidate)) return false;
    best_ = *std::move(candidate);
    facts_ = std::move(facts);
    complexity_ = complexity(best_);
    return true;
  }

  /// Different edits often give the same small graph, and asking may mean a run of an outside optimizer.
  bool fails(const Graph& candidate) {
    if (std::ranges::any_of(passed_, [&](const Graph& graph) { return same_graph(graph, candidate); }))
      return false;
    if (still_fails_(candidate)) return true;
    if (candidate.node_count() <= kMostRememberedNodes) passed_.push_back(candidate);
    return false;
  }

  /// Most failures need one output.
  void halve_outputs() {
    const auto keep_half = [&](bool first) {
      Graph half = best_;
      const auto middle = half.outputs.begin() + std::ssize(half.outputs) / 2;
      half.outputs.erase(first ? middle : half.outputs.begin(), first ? half.outputs.end() : middle);
      return attempt([&] { return without_dead_nodes(half); });
    };
    for (bool halved = true; halved && best_.outputs.size() > 1;)
      halved = keep_half(true) || keep_half(false);
  }

  void drop_outputs() {
    for (int64_t position = std::ssize(best_.outputs) - 1; position >= 0; --position) {
      Graph fewer = best_;
      fewer.outputs.erase(fewer.outputs.begin() + position);
      if (!attempt([&] { return without_dead_nodes(fewer); })) attempt([&] { return fewer; });
    }
  }

  /// Halves, then quarters, and so on: a large model loses most of its operators in a few steps.
  void cut_ranges() {
    for (int length = best_.node_count() / 2; length >= 4;
         length = std::min(length, best_.node_count()) / 2) {
      for (int end = best_.node_count(); end > 0; end = std::min(end - length, best_.node_count())) {
        attempt([&] {
          std::vector<bool> removed(best_.nodes.size());
          for (NodeId id = std::max(end - length, 0); id < end; ++id)
            removed[id] = best_.nodes[id].is_operator();
          return without_dead_nodes(cut_nodes({best_, facts_, true}, std::move(removed)));
        });
      }
    }
  }

  void shrink_sizes() {
    for (const int64_t size : sizes_in(best_)) {
      for (const int64_t smaller : {int64_t{1}, int64_t{2}, size / 2}) {
        const auto replace = [&](bool in_lists) {
          return attempt([&] { return with_size_replaced(best_, size, smaller, in_lists); });
        };
        if (smaller < size && (replace(false) || replace(true))) break;
      }
    }
  }

  const Graph& graph_at(const Route& route) const {
    const Graph* graph = &best_;
    for (const auto& [owner, body] : route) graph = graph->nodes[owner].bodies[body].graph.get();
    return *graph;
  }

  struct Edit {
    NodeEdit apply;
    NodeId id;
    int way;
    /// Also in the corresponding node of each sibling branch, so that branches that are alike stay so.
    bool mirrored;
  };

  static std::optional<Graph> edited(const TypedBody& scope, std::span<const std::pair<NodeId, size_t>> route,
                                     const Edit& edit) {
    if (route.empty()) return edit.apply(scope, edit.id, edit.way);
    const auto [owner_id, chosen] = route.front();
    const Node& owner = scope.graph.nodes[owner_id];
    std::vector<Body> bodies = owner.bodies;
    for (size_t i = 0; i < bodies.size(); ++i) {
      if (i != chosen && (!edit.mirrored || route.size() > 1)) continue;
      const Graph& body = *owner.bodies[i].graph;
      Edit local = edit;
      if (i != chosen) local.id = counterpart(*owner.bodies[chosen].graph, edit.id, body);
      if (local.id == kNone) continue;
      std::optional<Graph> result =
          edited({body, facts_inside(owner, body, scope.facts), false}, route.subspan(1), local);
      if (!result && i == chosen) return std::nullopt;
      if (result) bodies[i].graph = std::make_shared<const Graph>(*std::move(result));
    }
    Graph graph = scope.graph;
    graph.nodes[owner_id].bodies = std::move(bodies);
    return graph;
  }

  bool edit_node(const Route& route, NodeId id, const std::vector<NodeEdit>& edits) {
    const Node& node = graph_at(route).nodes[id];
    const auto ways = static_cast<int>(std::max(
        {node.operands.size(), node.results.size(), node.control.size(), node.bodies.size(), size_t{16}}));
    for (const NodeEdit apply : edits) {
      for (int way = 0; way < ways; ++way) {
        for (const bool mirrored : {true, false}) {
          if (mirrored && route.empty()) continue;
          if (attempt([&] { return edited({best_, facts_, true}, route, {apply, id, way, mirrored}); }))
            return true;
        }
      }
    }
    return false;
  }

  void edit_nodes(const Route& route, const std::vector<NodeEdit>& edits) {
    for (NodeId id = graph_at(route).node_count() - 1; id >= 0 && !should_stop_();) {
      id = edit_node(route, id, edits) ? std::min(id, graph_at(route).node_count() - 1) : id - 1;
    }
    for (NodeId id = 0; id < graph_at(route).node_count(); ++id) {
      for (size_t body = 0;
           has_editable_bodies(graph_at(route).nodes[id]) && body < graph_at(route).nodes[id].bodies.size();
           ++body) {
        Route deeper = route;
        deeper.emplace_back(id, body);
        edit_nodes(deeper, edits);
      }
    }
  }

  const std::function<bool(const Graph&)>& still_fails_;
  const std::function<bool()>& should_stop_;
  Graph best_;
  Facts facts_;
  Complexity complexity_;
  const Recipes* recipes_;
  std::vector<Graph> passed_;
};

}  // namespace

Graph reduce(Graph graph, const std::function<bool(const Graph&)>& still_fails,
             const std::function<bool()>& should_stop) {
  return Reducer(std::move(graph), still_fails, should_stop).run();
}

Graph neighbourhood_of(const Graph& graph, NodeId centre, int radius) {
  std::set<NodeId> near{centre};
  for (int step = 0; step < radius; ++step) {
    std::set<NodeId> next = near;
    for (NodeId id = 0; id < graph.node_count(); ++id) {
      for (const ValueId operand : graph.nodes[id].operands) {
        if (operand == kNone || !graph.producer(operand).is_operator()) continue;
        const NodeId source = graph.values[operand].producer;
        if (near.contains(id) || near.contains(source)) next.insert({id, source});
      }
    }
    near = std::move(next);
  }
  std::vector<bool> removed(graph.nodes.size());
  for (NodeId id = 0; id < graph.node_count(); ++id)
    removed[id] = graph.nodes[id].is_operator() && !near.contains(id);
  const Graph bare = without_hints(graph);
  return without_dead_nodes(cut_nodes({bare, infer(bare), true}, std::move(removed)));
}

}  // namespace passproof
