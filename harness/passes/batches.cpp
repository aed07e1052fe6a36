#include "harness/passes/batches.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "core/ir/edit.h"
#include "core/ir/queries.h"
#include "core/support/clock.h"

namespace passproof {
namespace {

constexpr int kNodesInFirstBatch = 1500;
constexpr int kMostNodesInBatch = 6000;
constexpr size_t kGraphsForOneAlone = 32;

std::string prefix_of(size_t position) { return fmt::format("g{}_", position); }

void append(Graph& whole, const Graph& part, const std::string& prefix) {
  Copies copies{part};
  for (NodeId id = 0; id < part.node_count(); ++id) {
    Node& node = copies.copy(id, whole);
    if (!node.name.empty()) node.name.insert(0, prefix);
    for (const ValueId result : node.results) whole.values[result].name.insert(0, prefix);
  }
  copies.copy_interface(whole);
  for (Output& output : std::span(whole.outputs).last(part.outputs.size())) output.name.insert(0, prefix);
}

/// What bears the prefix, with all that it reads.
Graph part_of(Graph whole, const std::string& prefix) {
  const auto take_prefix = [&](std::string& name) {
    return name.starts_with(prefix) && (name.erase(0, prefix.size()), true);
  };
  std::vector<bool> removed(whole.nodes.size(), true);
  for (Value& value : whole.values) {
    if (take_prefix(value.name)) removed[value.producer] = false;
  }
  std::erase_if(whole.outputs, [&](const Output& output) { return !output.name.starts_with(prefix); });
  for (Output& output : whole.outputs) take_prefix(output.name);
  for (NodeId id = whole.node_count() - 1; id >= 0; --id) {
    for (const ValueId operand : whole.nodes[id].operands) {
      if (!removed[id] && operand != kNone) removed[whole.values[operand].producer] = false;
    }
  }
  std::erase_if(whole.inputs,
                [&](const Input& input) { return removed[whole.values[input.value].producer]; });
  return compact(std::move(whole), removed);
}

class Batches {
 public:
  Batches(Optimizer& optimizer, std::span<const Graph> graphs, const Call& call)
      : optimizer_(optimizer),
        graphs_(graphs),
        call_(call),
        attempts_(graphs.size()),
        most_nodes_(graphs.size(), kMostNodesInBatch) {
    if (optimizer.starts_anew) set_a_share_apart();
  }

  Attempt attempt_on(size_t position) {
    while (!attempts_[position]) {
      const std::vector<size_t> batch = batch_from(position);
      if (batch.size() == 1) {
        call_alone(position);
      } else {
        call_together(batch);
      }
    }
    return *std::move(attempts_[position]);
  }

 private:
  /// A tool may look at the whole model: its control flow, its first output or its size. So each operator
  /// also reaches it in graphs of their own, the smallest that there are.
  void set_a_share_apart() {
    std::vector<size_t> by_size(graphs_.size());
    std::iota(by_size.begin(), by_size.end(), 0);
    std::ranges::stable_sort(by_size, {}, [&](size_t position) { return operator_count(graphs_[position]); });
    std::map<std::string, size_t> times_alone;
    const auto is_wanted = [&](const Node& node) {
      return node.is_operator() && times_alone[node.op] < call_.times_alone;
    };
    for (const size_t position : by_size) {
      const Graph graph = without_dead_nodes(graphs_[position]);
      if (position % kGraphsForOneAlone != 0 && std::ranges::none_of(graph.nodes, is_wanted)) continue;
      most_nodes_[position] = 0;
      for (const Node& node : graph.nodes) ++times_alone[node.op];
    }
  }

  /// One model has one opset. Until a call has finished, there is no telling a slow batch from a hang.
  std::vector<size_t> batch_from(size_t first) const {
    std::vector<size_t> batch{first};
    int nodes = graphs_[first].node_count();
    for (size_t next = first + 1; optimizer_.starts_anew && ordinary_seconds_ > 0 && next < graphs_.size();
         ++next) {
      if (attempts_[next] || most_nodes_[next] == 0 || graphs_[next].opset != graphs_[first].opset) continue;
      nodes += graphs_[next].node_count();
      if (nodes > std::min(most_nodes_[first], usual_nodes_)) break;
      batch.push_back(next);
    }
    return batch;
  }

  Attempt attempt_at(const Graph& graph, const Call& call) {
    return optimizer_.optimize(tools_.hand_over(graph), call);
  }

  void call_alone(size_t position) {
    const Stopwatch stopwatch;
    attempts_[position] = attempt_at(graphs_[position], call_);
    if (attempts_[position]->end == Attempt::End::Finished) ordinary_seconds_ = stopwatch.seconds();
  }

  /// A batch should take about as long as the start-up does.
  Attempt timed_call(const Graph& whole) {
    Call call = call_;
    call.timeout = std::min(call.timeout, 1 + 3 * ordinary_seconds_);
    const Stopwatch stopwatch;
    Attempt attempt = attempt_at(whole, call);
    const bool is_quick = stopwatch.seconds() < 0.1 + 1.5 * ordinary_seconds_;
    if (attempt.end == Attempt::End::Finished && is_quick)
      usual_nodes_ = std::max(usual_nodes_, 2 * whole.node_count());
    if (attempt.end == Attempt::End::TimedOut) usual_nodes_ = std::min(usual_nodes_, whole.node_count() / 2);
    return attempt;
  }

  void call_together(const std::vector<size_t>& batch) {
    Graph whole{.opset = graphs_[batch[0]].opset};
    for (const size_t position : batch)
      append(whole, tools_.take_back(tools_.hand_over(graphs_[position])), prefix_of(position));
    try {
      // A call that failed has left no model, which the importer refuses.
      const Graph result = tools_.take_back(timed_call(whole).model);
      if (!std::ranges::equal(whole.outputs, result.outputs, {}, &Output::name, &Output::name))
        throw InvalidGraph("the outputs have changed");
      for (const size_t position : batch)
        attempts_[position] = {.model = tools_.hand_over(part_of(result, prefix_of(position)))};
    } catch (const Unavailable&) {
      throw;
    } catch (const Error&) {
      // Smaller and smaller batches close in on the graph that is to blame.
      for (const size_t position : batch) most_nodes_[position] = whole.node_count() / 3;
    }
  }

  Optimizer& optimizer_;
  const Tools& tools_ = *optimizer_.tools;
  std::span<const Graph> graphs_;
  const Call& call_;
  std::vector<std::optional<Attempt>> attempts_;
  std::vector<int> most_nodes_;  ///< For a batch that starts with that graph. With 0, it joins none.
  int usual_nodes_ = kNodesInFirstBatch;
  double ordinary_seconds_ = 0;
};

}  // namespace

void optimize_each(Optimizer& optimizer, std::span<const Graph> graphs, const Call& call,
                   const std::function<void(const Attempt&)>& take) {
  Batches batches(optimizer, graphs, call);
  for (size_t position = 0; position < graphs.size(); ++position) take(batches.attempt_on(position));
}

}  // namespace passproof
