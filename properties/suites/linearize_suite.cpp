// L1 to L6. Constants and inputs are not operators here.

#include <algorithm>
#include <set>

#include "properties/kernel/multiplicity.h"
#include "properties/refuter/compare.h"
#include "properties/suites/planned_run.h"
#include "properties/suites/suites.h"

namespace passproof {
namespace {

struct Plan {
  Schedule schedule;
  Timeline timeline;
  std::vector<NodeId> order;
};

/// The graph's edges, gathered the slow and obvious way.
struct Edges {
  std::vector<std::set<NodeId>> successors;
  std::vector<int> reading_slots;
  std::vector<bool> returned;

  explicit Edges(const Graph& graph)
      : successors(graph.nodes.size()), reading_slots(graph.values.size()), returned(graph.values.size()) {
    for (NodeId id = 0; id < graph.node_count(); ++id) {
      for (const NodeId earlier : graph.nodes[id].control) successors[earlier].insert(id);
      for (const ValueId operand : graph.nodes[id].operands) {
        if (operand == kNone) continue;
        successors[graph.values[operand].producer].insert(id);
        ++reading_slots[operand];
      }
    }
    for (const Output& output : graph.outputs) returned[output.value] = true;
  }

  bool yields_output(const Node& op) const {
    return std::ranges::any_of(op.results, [&](ValueId value) { return returned[value]; });
  }
};

Outcome each_op_once_in_order(Trial& trial) {
  const Graph& graph = trial.before;
  std::vector<int> position(graph.nodes.size(), kNone);
  int next = 0;
  for (const NodeId op : trial.evidence<Plan>().order) {
    if (!graph.nodes.at(op).is_operator() || position[op] != kNone)
      return violated("{} is scheduled once too often", describe(graph, op));
    position[op] = next++;
  }
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    int latest = kNone;
    for (const NodeId earlier : graph.nodes[id].control) latest = std::max(latest, position[earlier]);
    for (const ValueId operand : graph.nodes[id].operands) {
      if (operand != kNone) latest = std::max(latest, position[graph.values[operand].producer]);
    }
    // A constant hands its predecessors' position on to its readers.
    if (!graph.nodes[id].is_operator()) {
      position[id] = latest;
    } else if (position[id] <= latest) {
      return violated("{} is not scheduled after its predecessors", describe(graph, id));
    }
  }
  return {};
}

Outcome sequences_are_chains(Trial& trial) {
  const Graph& graph = trial.before;
  const Edges edges(graph);
  for (const Sequence& sequence : trial.evidence<Plan>().schedule) {
    if (sequence.ops.empty()) return violated("a sequence is empty");
    std::multiset<ValueId> outside;
    for (size_t i = 0; i < sequence.ops.size(); ++i) {
      const NodeId op = sequence.ops[i];
      if (i + 1 < sequence.ops.size() &&
          (edges.successors[op] != std::set{sequence.ops[i + 1]} || edges.yields_output(graph.nodes[op]))) {
        return violated("{} is inside a sequence, but the next operator is not all that needs it",
                        describe(graph, op));
      }
      for (const ValueId operand : graph.nodes[op].operands) {
        const bool from_inside =
            operand == kNone || (i > 0 && graph.values[operand].producer == sequence.ops[i - 1]);
        if (!from_inside && !outside.contains(operand)) outside.insert(operand);
      }
    }
    if (outside != std::multiset(sequence.inputs.begin(), sequence.inputs.end()) ||
        sequence.outputs != graph.nodes[sequence.ops.back()].results) {
      return violated("the sequence that ends in {} lists the wrong inputs or outputs",
                      describe(graph, sequence.ops.back()));
    }
  }
  return {};
}

bool starts_a_sequence(const Graph& graph, const Edges& edges, const Node& op) {
  std::vector<ValueId> operands = op.operands;
  std::erase(operands, kNone);
  const auto count = [&](auto predicate) { return std::ranges::count_if(operands, predicate); };
  return !op.control.empty() ||
         count([&](ValueId value) { return graph.producer(value).is_operator(); }) > 1 ||
         count([&](ValueId value) { return edges.reading_slots[value] > 1; }) > 0 ||
         count([&](ValueId value) {
           return graph.producer(value).is_constant() && !graph.producer(value).control.empty();
         }) > 0;
}

Outcome sequences_are_maximal(Trial& trial) {
  const Graph& graph = trial.before;
  const Edges edges(graph);
  std::vector<NodeId> next_in_sequence(graph.nodes.size(), kNone);
  for (const Sequence& sequence : trial.evidence<Plan>().schedule) {
    for (size_t i = 1; i < sequence.ops.size(); ++i) next_in_sequence[sequence.ops[i - 1]] = sequence.ops[i];
  }
  std::vector<bool> starts;
  starts.reserve(graph.nodes.size());
  for (const Node& node : graph.nodes) starts.push_back(starts_a_sequence(graph, edges, node));
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    if (!graph.nodes[id].is_operator()) continue;
    const NodeId only = edges.successors[id].size() == 1 ? *edges.successors[id].begin() : kNone;
    const bool joins = only != kNone && !starts[only] && !edges.yields_output(graph.nodes[id]);
    if (next_in_sequence[id] != (joins ? only : kNone)) {
      return violated("{} should {} its sequence", describe(graph, id), joins ? "not end" : "end");
    }
  }
  return {};
}

Outcome kernels_follow_the_schedule(Trial& trial) {
  const auto& plan = trial.evidence<Plan>();
  // Names may hold line breaks, so there can be more lines than sequences.
  if (std::ranges::count(listing(trial.before, plan.schedule), '\n') < std::ssize(plan.schedule))
    return violated("the listing leaves out a sequence");
  return kernel_order(trial.before, plan.schedule) == plan.order
             ? Outcome{}
             : violated("the kernels are not those of the operators, in order");
}

/// The tensors that a moment reads or writes.
std::vector<ValueId> touched_at(const Graph& graph, const Moment& moment) {
  std::vector<ValueId> tensors;
  if (moment.kind == Moment::Kind::Kernel) {
    tensors = graph.nodes[moment.subject].operands;
    std::erase(tensors, kNone);
    tensors.insert(tensors.end(), graph.nodes[moment.subject].results.begin(),
                   graph.nodes[moment.subject].results.end());
  } else if (moment.kind == Moment::Kind::End) {
    for (const Output& output : graph.outputs) tensors.push_back(output.value);
    for (const Node& node : graph.nodes) {
      if (node.is_constant()) tensors.push_back(node.results[0]);
    }
  }
  return tensors;
}

Outcome tensors_live_when_touched(Trial& trial) {
  enum State : uint8_t { kUnclaimed, kLive, kReleased };
  const Graph& graph = trial.before;
  std::vector<State> state(graph.values.size(), kUnclaimed);
  for (const Moment& moment : trial.evidence<Plan>().timeline) {
    for (const ValueId tensor : touched_at(graph, moment)) {
      if (state[tensor] != kLive)
        return violated("'{}' is not live when it is needed", describe_value(graph, tensor));
    }
    const bool claim = moment.kind == Moment::Kind::Claim;
    if ((claim || moment.kind == Moment::Kind::Release) &&
        std::exchange(state[moment.subject], claim ? kLive : kReleased) != (claim ? kUnclaimed : kLive)) {
      return violated("'{}' is {} out of turn", describe_value(graph, moment.subject),
                      claim ? "claimed" : "released");
    }
  }
  const auto leak = std::ranges::find_if(state, [](State last) { return last != kReleased; });
  return leak == state.end() ? Outcome{}
                             : violated("'{}' is never released",
                                        describe_value(graph, static_cast<ValueId>(leak - state.begin())));
}

Outcome runs_in_reused_storage(Trial& trial) {
  for (size_t i = 0; const Sample* sample = trial.samples.at(i); ++i) {
    const RunResult actual =
        run_in_pool(trial.before, trial.evidence<Plan>().timeline, sample->inputs, kComparableRun);
    std::optional<Failure> failure =
        actual.failure ? Failure{FailureKind::Value, "the planned run fails", {}, actual.failure->message}
                       : compare_exactly(trial.before, sample->result, actual);
    if (!failure) continue;
    failure->witness = sample->inputs;
    return {std::move(failure)};
  }
  return {};
}

Outcome lifetimes_are_short(Trial& trial) {
  const Graph& graph = trial.before;
  const auto& plan = trial.evidence<Plan>();
  const int end = static_cast<int>(plan.order.size());
  std::vector<int> born(graph.values.size(), -1);
  std::vector<int> last_needed(graph.values.size(), end);
  for (int step = 0; step < end; ++step) {
    for (const ValueId result : graph.nodes[plan.order[step]].results)
      born[result] = last_needed[result] = step;
    for (const ValueId operand : graph.nodes[plan.order[step]].operands) {
      if (operand != kNone && !graph.producer(operand).is_constant()) last_needed[operand] = step;
    }
  }
  for (const Output& output : graph.outputs) last_needed[output.value] = end;
  for (const Moment& moment : plan.timeline) {
    const bool claim = moment.kind == Moment::Kind::Claim;
    if (!claim && moment.kind != Moment::Kind::Release) continue;
    const int due = claim ? born[moment.subject] : last_needed[moment.subject];
    if (moment.step == due) continue;
    return violated("'{}' is {} at step {}, not at step {}", describe_value(graph, moment.subject),
                    claim ? "claimed" : "released", moment.step, due);
  }
  return {};
}

/// Each touch of a tensor must lie between its first claim and its first release.
Outcome prove_lifetimes(Trial& trial) {
  const Graph& graph = trial.before;
  const Timeline& timeline = trial.evidence<Plan>().timeline;
  const int64_t never = std::ssize(timeline);
  std::vector<int64_t> claimed(graph.values.size(), never);
  std::vector<int64_t> released = claimed;
  std::vector<std::pair<ValueId, int64_t>> touches;
  for (int64_t time = never - 1; time >= 0; --time) {
    const Moment& moment = timeline[time];
    if (moment.kind == Moment::Kind::Claim) claimed[moment.subject] = time;
    if (moment.kind == Moment::Kind::Release) released[moment.subject] = time;
    for (const ValueId tensor : touched_at(graph, moment)) touches.emplace_back(tensor, time);
  }
  for (size_t first = 0; first < touches.size(); first += kernel::kRegionSize) {
    std::string goal;
    for (size_t i = first; i < std::min(first + kernel::kRegionSize, touches.size()); ++i) {
      const auto [tensor, time] = touches[i];
      goal += fmt::format("\n  (< 0 {} {})", smt_integer(time - claimed[tensor]),
                          smt_integer(released[tensor] - claimed[tensor]));
    }
    const Query query{"lifetimes", "Counting from a tensor's claim, each touch comes before its release.",
                      smt_denial(goal)};
    if (trial.solver.dump_and_decide(query) != Answer::Holds)
      return {.unproved = "a tensor may be touched outside its lifetime"};
  }
  return {};
}

Rewrite apply_linearize(const Graph& graph) {
  Plan plan{linearize(graph)};
  for (const Sequence& sequence : plan.schedule)
    plan.order.insert(plan.order.end(), sequence.ops.begin(), sequence.ops.end());
  plan.timeline = timeline_of(graph, plan.schedule);
  const bool merged = plan.order.size() > plan.schedule.size();
  return {graph, merged, std::move(plan)};
}

}  // namespace

Suite linearize_suite() {
  Suite suite{
      .name = "linearize",
      .summary = "Orders operators into sequences and stages, and plans the lifetimes of their tensors.",
      .mix = {.case_weight = 2, .scratch_rate = 8},
      .apply = apply_linearize,
      .properties = {
          {"L1", Engine::Checker, "Every operator appears once, after its predecessors.",
           each_op_once_in_order},
          {"L2", Engine::Checker,
           "Sequences are chains with complete interfaces, and only their last results escape.",
           sequences_are_chains},
          {"L3", Engine::Checker, "Two operators share a sequence exactly when the rules allow it.",
           sequences_are_maximal},
          {"L4", Engine::Checker, "Kernel order equals operator order.", kernels_follow_the_schedule},
          {"L5", Engine::Checker,
           "Each tensor is claimed once, released once, and live whenever it is touched.",
           tensors_live_when_touched},
          {"L6", Engine::Checker,
           "A tensor is claimed at its producer and, unless held, released at its last reader.",
           lifetimes_are_short},
          {"EQ", Engine::Interpreter, "Results are identical with released storage poisoned and reused.",
           runs_in_reused_storage},
          {"lifetimes", Engine::Z3, "No tensor is touched outside its lifetime.", prove_lifetimes},
      }};
  add_proofs(suite.properties);
  return suite;
}

}  // namespace passproof
