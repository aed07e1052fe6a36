// S1 to S3, on the flattened graph, where bodies need no special care.

#include <algorithm>
#include <unordered_set>

#include "core/ir/queries.h"
#include "core/passes/shape_relevance.h"
#include "properties/kernel/multiplicity.h"
#include "properties/suites/slot_marks.h"
#include "properties/suites/suites.h"

namespace passproof {
namespace {

/// The flagged graph, flattened.
struct View {
  bool reported_change;
  Flat flat;
  Facts facts;
  std::vector<bool> considered;
};

const View& view_of(const Trial& trial) {
  auto& view = trial.evidence<View>();
  if (!view.considered.empty()) return view;
  view.flat = flatten(trial.after);
  view.facts = infer(view.flat.graph);
  view.considered = considered_nodes(view.flat.graph);
  return view;
}

std::vector<bool> flags_of(const Graph& graph) {
  std::vector<bool> flags;
  flags.reserve(graph.inputs.size());
  for (const Input& input : graph.inputs) flags.push_back(input.shape_relevant);
  return flags;
}

std::vector<std::optional<Type>> executed_types(const Graph& graph, const std::vector<Tensor>& inputs) {
  Evaluation evaluation = start_run(kComparableRun);
  std::vector<std::optional<Type>> types;
  for (const Fact& fact : evaluate(graph, facts_of(inputs), evaluation)) {
    types.push_back(fact.value ? std::optional(fact.type) : std::nullopt);
  }
  return types;
}

Outcome runs_agree_in_shape(Trial& trial) {
  const View& view = view_of(trial);
  const Graph& graph = view.flat.graph;
  for (size_t i = 0; const Sample* first = trial.samples.at(i); ++i) {
    const std::optional<Sample> second = trial.samples.finder().vary(*first, flags_of(graph));
    if (!second || second->inputs == first->inputs) continue;
    const auto first_types = executed_types(graph, first->inputs);
    const auto second_types = executed_types(graph, second->inputs);
    for (ValueId value = 0; value < graph.value_count(); ++value) {
      const auto [a, b] = std::tie(first_types[value], second_types[value]);
      if (!view.considered[graph.values[value].producer] || !a || !b || a == b) continue;
      Outcome outcome = violated("with equal flagged inputs, '{}' is {} in one run and {} in another",
                                 describe_value(graph, value), to_string(*a), to_string(*b));
      outcome.failure->witness = first->inputs;
      return outcome;
    }
  }
  return {};
}

Outcome flags_are_exactly_those_reached(Trial& trial) {
  const View& view = view_of(trial);
  const Graph& graph = view.flat.graph;
  std::vector<bool> matters(graph.nodes.size());
  for (NodeId id = graph.node_count() - 1; id >= 0; --id) {
    const Node& node = graph.nodes[id];
    for (size_t slot = 0; view.considered[id] && slot < node.operands.size(); ++slot) {
      if (node.operands[slot] == kNone) continue;
      if (decides_shape(view.flat, view.facts, id, slot) || (matters[id] && decides_contents(node, slot))) {
        matters[graph.values[node.operands[slot]].producer] = true;
      }
    }
  }
  for (const Input& input : graph.inputs) {
    if (input.shape_relevant == matters[graph.values[input.value].producer]) continue;
    return violated("input '{}' should {}be flagged", graph.values[input.value].name,
                    input.shape_relevant ? "not " : "");
  }
  return {};
}

Outcome only_flags_change(Trial& trial) {
  if (!same_graph(trial.before, trial.after)) return violated("something other than a flag changed");
  const bool reported = trial.evidence<View>().reported_change;
  if (reported != trial.rewrite.changed)
    return violated("the pass reports {} change, wrongly", reported ? "a" : "no");
  Graph again = trial.after;
  const bool reported_again = flag_shape_relevant_inputs(again);
  return reported_again || flags_of(again) != flags_of(trial.after)
             ? violated("a second run reports or makes a change")
             : Outcome{};
}

/// Two runs of a range of nodes. A shape is an uninterpreted function of the operands' shapes and of the
/// contents that decide it; contents likewise. What earlier ranges showed to be equal is one constant, and
/// contents that are not claimed to be equal are left free. Nodes are numbered from the range's first.
class TwoRuns {
 public:
  TwoRuns(const View& view, std::vector<bool>& fixed, NodeId first)
      : view_(view), graph_(view.flat.graph), fixed_(fixed), first_(first) {}

  void add(NodeId id) {
    const Node& node = graph_.nodes[id];
    if (node.is(prim::Input) || node.is_constant()) {
      fixed_[id] = node.is_constant() || graph_.inputs[parent_slot(graph_, id)].shape_relevant;
      return;
    }
    fixed_[id] = true;
    for (size_t slot = 0; slot < node.operands.size(); ++slot) {
      if (node.operands[slot] != kNone && decides_contents(node, slot))
        fixed_[id] = fixed_[id] && fixed_[producer(node, slot)];
    }
    for (const char* aspect : {"shape", "contents"}) {
      if (aspect[0] == 'c' && !fixed_[id]) continue;
      for (const char run : {'a', 'b'}) define(id, aspect, run);
      goal_ += fmt::format("\n  (= {0}{1}a {0}{1}b)", aspect, id - first_);
    }
  }

  std::string text() const {
    return "(declare-sort Thing 0)\n" + declarations_ + definitions_ + smt_denial(goal_);
  }

 private:
  NodeId producer(const Node& node, size_t slot) const { return graph_.values[node.operands[slot]].producer; }

  std::string declare(std::string name, const std::string& sorts = "") {
    if (declared_.insert(name).second)
      declarations_ += fmt::format("(declare-fun {} ({}) Thing)\n", name, sorts);
    return name;
  }

  /// Of all the node's results together.
  std::string term(NodeId id, std::string_view aspect, char run) {
    const bool is_equal = aspect == "shape" || fixed_[id];
    if (is_equal && id >= first_ && graph_.nodes[id].is_operator())
      return fmt::format("{}{}{}", aspect, id - first_, run);
    return declare(fmt::format("{}{}{}", aspect, id - first_, is_equal ? '_' : run));
  }

  void define(NodeId id, std::string_view aspect, char run) {
    const Node& node = graph_.nodes[id];
    std::string sorts;
    std::string arguments;
    const auto depend_on = [&](const std::string& argument) {
      sorts += " Thing";
      arguments += " " + argument;
    };
    for (size_t slot = 0; slot < node.operands.size(); ++slot) {
      if (node.operands[slot] == kNone) continue;
      depend_on(term(producer(node, slot), "shape", run));
      if (aspect == "shape" ? decides_shape(view_.flat, view_.facts, id, slot)
                            : decides_contents(node, slot)) {
        depend_on(term(producer(node, slot), "contents", run));
      }
    }
    const std::string function = declare(fmt::format("{}_of{}", aspect, id - first_), sorts);
    definitions_ += fmt::format("(define-fun {}{}{} () Thing {})\n", aspect, id - first_, run,
                                sorts.empty() ? function : "(" + function + arguments + ")");
  }

  const View& view_;
  const Graph& graph_;
  std::vector<bool>& fixed_;  ///< The nodes whose contents are claimed to be the same in both runs.
  NodeId first_;
  std::unordered_set<std::string> declared_;
  std::string declarations_;
  std::string definitions_;
  std::string goal_;
};

Outcome prove_shapes_are_fixed(Trial& trial) {
  const View& view = view_of(trial);
  const int count = view.flat.graph.node_count();
  std::vector<bool> fixed(count);
  for (NodeId first = 0; first < count; first += kernel::kRegionSize) {
    TwoRuns runs(view, fixed, first);
    for (NodeId id = first; id < std::min(first + kernel::kRegionSize, count); ++id) {
      if (view.considered[id]) runs.add(id);
    }
    const Query query{"shapes",
                      "Two runs with equal input shapes and equal flagged inputs have equal shapes.",
                      runs.text()};
    if (trial.solver.dump_and_decide(query) != Answer::Holds)
      return {.unproved = "an unflagged input may decide a shape"};
  }
  return {};
}

Rewrite apply_shape_relevance(const Graph& graph) {
  Rewrite rewrite{graph};
  rewrite.evidence = View{flag_shape_relevant_inputs(rewrite.after)};
  rewrite.changed = flags_of(graph) != flags_of(rewrite.after);
  return rewrite;
}

}  // namespace

Suite shape_relevance_suite() {
  Suite suite{
      .name = "shape-relevance",
      .summary = "Flags the graph inputs whose contents can influence a shape.",
      .mix = {.dynamic_weight = 30, .case_weight = 6, .tangle_rate = 0},
      .apply = apply_shape_relevance,
      .properties = {
          equal_results(),
          {"S1", Engine::Interpreter,
           "Runs with equal input shapes and equal flagged inputs have equal shapes.", runs_agree_in_shape},
          {"S2", Engine::Checker, "The flags equal an independently computed reachability set.",
           flags_are_exactly_those_reached},
          {"S3", Engine::Checker,
           "Only flags change, the report is accurate, and a second run changes nothing.", only_flags_change},
          {"flags", Engine::Z3, "S1, for all inputs.", prove_shapes_are_fixed},
      }};
  add_proofs(suite.properties);
  return suite;
}

}  // namespace passproof
