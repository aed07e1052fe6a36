#include "passproof/v1/passes.h"
#include <algorithm>
#include "api/graph_state.h"
#include "api/own_suite.h"
#include "core/ir/edit.h"
#include "core/passes/const_migration.h"
#include "core/passes/lifetimes.h"
#include "core/passes/partition.h"
#include "core/passes/rewriter.h"
#include "core/passes/shape_relevance.h"
#include "core/support/strings.h"
#include "properties/suites/suites.h"

namespace passproof::v1 {
namespace {

using detail::GraphState;

class UsersSelector final : public own::Selector {
 public:
  UsersSelector(const GraphState& graph, std::unique_ptr<v1::Selector> selector)
      : graph_(graph), selector_(std::move(selector)) {}

  bool select_start(const own::Graph& /*graph*/, NodeId op) override {
    return selector_->starts(graph_.node(op));
  }
  bool select_producer(const own::Graph& /*graph*/, NodeId member, NodeId producer) override {
    return selector_->takes_producer(graph_.node(member), graph_.node(producer));
  }
  bool select_consumer(const own::Graph& /*graph*/, NodeId member, NodeId consumer) override {
    return selector_->takes_consumer(graph_.node(member), graph_.node(consumer));
  }
  std::vector<NodeId> filter(const own::Graph& /*graph*/, std::vector<NodeId> members) override {
    std::vector<Node> nodes;
    nodes.reserve(members.size());
    for (const NodeId id : std::exchange(members, {})) nodes.push_back(graph_.node(id));
    for (const Node& node : selector_->filter(std::move(nodes))) members.push_back(graph_.id_of(node));
    return members;
  }

 private:
  const GraphState& graph_;
  std::unique_ptr<v1::Selector> selector_;
};

/// A group as a graph that can stand alone, and can be verified: its interface has distinct names.
Graph alone(own::Graph group) {
  for (size_t i = 0; i < group.inputs.size(); ++i)
    group.values[group.inputs[i].value].name = fmt::format("in{}", i);
  for (size_t i = 0; i < group.outputs.size(); ++i) group.outputs[i].name = fmt::format("out{}", i);
  Graph graph = GraphState::wrap(std::move(group));
  GraphState::of(graph).keep_inputs();
  return graph;
}

class UsersBackend final : public own::Backend {
 public:
  /// Unless it `compiles`, the user's backend only decides whether a group is taken.
  UsersBackend(const Partitioning& partitioning, bool compiles)
      : partitioning_(partitioning), compiles_(compiles) {}

  std::optional<BuiltCall> build(Subgraph group) override {
    if (!partitioning_.backend) return Backend::build(std::move(group));
    const std::optional<Graph> compiled = partitioning_.backend(alone(group.body));
    if (!compiled) return std::nullopt;
    if (compiled->inputs().size() != group.inputs.size() ||
        compiled->outputs().size() != group.outputs.size())
      throw PassError("the backend must keep the inputs and outputs of a group");
    if (compiles_) group.body = GraphState::of(*compiled).finished();
    return Backend::build(std::move(group));
  }

 private:
  const Partitioning& partitioning_;
  bool compiles_;
};

own::Graph partitioned(const own::Graph& graph, const Partitioning& partitioning, bool compiles) try {
  if (!partitioning.make_selector) throw InputError("a partitioning needs make_selector");
  const Graph view = GraphState::wrap(graph);
  UsersBackend backend(partitioning, compiles);
  return own::partition(
      graph,
      [&] { return std::make_unique<UsersSelector>(GraphState::of(view), partitioning.make_selector()); },
      backend);
} catch (const Error& error) {
  throw PassError("{}", error.what());
}

own::Property keeps_each_group(const Partitioning& partitioning) {
  const auto check = [partitioning](Trial& trial) -> Outcome {
    Outcome outcome;
    for (const own::Node& call : trial.after.nodes) {
      if (!partitioning.backend || !call.is(prim::Call) || call.origin != kNone) continue;
      const Graph group = alone(*call.bodies[0].graph);
      try {
        const Verification result =
            own::verify(GraphState::of(group).raw(),
                        GraphState::of(partitioning.backend(group).value_or(group)).finished());
        if (result.failure)
          return violated("the backend changes the meaning of a group: {}; {}", result.failure->message,
                          result.failure->detail);
        if (result.verdict != own::Verdict::Proved) outcome.unproved = result.blocker;
      } catch (const NeverDefined& error) {
        outcome.unproved = error.what();
      }
    }
    return outcome;
  };
  return {"B1", Engine::Z3, "What the backend returns for a group means the same as the group.", check};
}

class LifetimeList final : public TensorBuilder {
 public:
  void claim(ValueId tensor, int step) override { steps[tensor].first = step; }
  void release(ValueId tensor, int step) override { steps[tensor].second = step; }

  std::map<ValueId, std::pair<int, int>> steps;
};

/// The graph as it is read as a whole, where each node's origin is its number in the handles.
own::Graph with_handles(const GraphState& state) {
  own::Graph graph = state.raw();
  for (NodeId id = 0; id < graph.node_count(); ++id) graph.nodes[id].origin = id;
  return without_dead_nodes(compact(std::move(graph)));
}

Value handle_of(const GraphState& state, const own::Graph& graph, ValueId value) {
  return state.node(graph.producer(value).origin).result(graph.values[value].index);
}

}  // namespace

Graph partition(const Graph& graph, const Partitioning& partitioning) {
  return publicly(
      [&] { return GraphState::wrap(partitioned(GraphState::of(graph).finished(), partitioning, true)); });
}

Pass partition_pass(Partitioning partitioning) {
  own::Suite suite = partition_suite(
      [partitioning](const own::Graph& graph) { return partitioned(graph, partitioning, false); });
  suite.properties.push_back(keeps_each_group(partitioning));
  suite.mix = suite.mix.portable();
  return detail::OwnSuite::attach(
      [partitioning = std::move(partitioning)](const Graph& graph) { return partition(graph, partitioning); },
      std::move(suite));
}

Graph rewrite(const Graph& graph, const RewriteRule& rule) {
  return publicly([&] {
    Graph edited = GraphState::wrap(GraphState::of(graph).finished());
    GraphState& state = GraphState::of(edited);
    Inserter inserter;
    Rewriter rewriter(state.typed(), inserter);
    for (NodeId id = 0, count = state.raw().node_count(); id < count; ++id) {
      const std::vector<ValueId> results = rewriter.rebuild(id);
      if (results.empty() || !state.typed().graph.nodes[id].is_operator()) continue;
      const std::vector<Value> replacements =
          rule(edited, state.node(state.raw().values[results[0]].producer));
      if (replacements.size() > results.size())
        throw PassError("the rule gives {} values for {}", replacements.size(), describe(state.raw(), id));
      for (size_t i = 0; i < replacements.size(); ++i) {
        if (replacements[i] && state.id_of(replacements[i]) != results[i])
          rewriter.replace(results[i], state.id_of(replacements[i]));
      }
    }
    rewriter.commit();
    return GraphState::wrap(rewriter.swept());
  });
}

Pass rewrite_pass(RewriteRule rule) {
  return [rule = std::move(rule)](const Graph& graph) { return rewrite(graph, rule); };
}

Graph migrate_constants(const Graph& graph) {
  return publicly([&] { return GraphState::wrap(own::migrate_constants(GraphState::of(graph).finished())); });
}

std::vector<Value> shape_relevant_inputs(const Graph& graph) {
  return publicly([&] {
    own::Graph flagged = with_handles(GraphState::of(graph));
    flag_shape_relevant_inputs(flagged);
    std::vector<Value> found;
    for (const Input& input : flagged.inputs) {
      if (input.shape_relevant) found.push_back(handle_of(GraphState::of(graph), flagged, input.value));
    }
    return found;
  });
}

Schedule linearize(const Graph& graph) {
  return publicly([&] {
    const GraphState& state = GraphState::of(graph);
    const own::Graph sorted = with_handles(state);
    const own::Schedule sequences = own::linearize(sorted);
    Schedule schedule;
    for (const Sequence& sequence : sequences) {
      schedule.sequences.emplace_back();
      for (const NodeId op : sequence.ops)
        schedule.sequences.back().push_back(state.node(sorted.nodes[op].origin));
    }
    LifetimeList lifetimes;
    plan_lifetimes(sorted, sequences, {&lifetimes});
    for (const auto& [tensor, steps] : lifetimes.steps)
      schedule.lifetimes.push_back({handle_of(state, sorted, tensor), steps.first, steps.second});
    return schedule;
  });
}

Pass builtin_pass(std::string_view name) {
  const auto suite = std::ranges::find(builtin_suites(), name, &own::Suite::name);
  if (suite == builtin_suites().end())
    throw Error(
        fmt::format("there is no pass '{}'; the passes are {}", name,
                    join(builtin_suites(), ", ", [](const own::Suite& known) { return known.name; })));
  const auto apply = [suite](const Graph& graph) {
    return publicly([&] { return GraphState::wrap(suite->apply(GraphState::of(graph).finished()).after); });
  };
  return detail::OwnSuite::attach(apply, *suite);
}

}  // namespace passproof::v1
