// C1 to C6. migration_model.h says which constants are due to go, and which went.

#include <algorithm>

#include "core/ir/queries.h"
#include "core/passes/const_migration.h"
#include "generators/motifs/multi_batch.h"
#include "properties/refuter/compare.h"
#include "properties/suites/migration_model.h"
#include "properties/suites/suites.h"

namespace passproof {
namespace {

const std::vector<CaseChange>& changes_of(const Trial& trial) {
  auto& changes = trial.evidence<std::shared_ptr<std::vector<CaseChange>>>();
  if (!changes) changes = std::make_shared<std::vector<CaseChange>>(case_changes(trial.before, trial.after));
  return *changes;
}

/// The first outcome of `check(case, branch, old node)` that is a failure.
template <class Check>
Outcome for_each_old_node(const Trial& trial, Check check) {
  for (const CaseChange& change : changes_of(trial)) {
    for (const BranchChange& branch : change.branches) {
      for (NodeId id = 0; id < branch.before.node_count(); ++id) {
        if (Outcome outcome = check(change, branch, id); outcome.failure) return outcome;
      }
    }
  }
  return {};
}

/// A graph whose marked Cases have one branch each, which they take whatever the selector is.
class ForcedBranch {
 public:
  explicit ForcedBranch(const Graph& whole) : whole_(whole), forced_(whole) {}

  const Graph& at(size_t branch) {
    for (NodeId id = 0; id < whole_.node_count(); ++id) {
      const std::vector<Body>& bodies = whole_.nodes[id].bodies;
      if (!bodies.empty() && is_marked_case(whole_.nodes[id]))
        forced_.nodes[id].bodies = {bodies[std::min(branch, bodies.size() - 1)]};
    }
    return forced_;
  }

 private:
  const Graph& whole_;
  Graph forced_;
};

Outcome equal_for_every_selector(Trial& trial) {
  size_t branch_count = 0;
  for (const CaseChange& change : changes_of(trial))
    branch_count = std::max(branch_count, change.branches.size());
  const Sample* sample = trial.rewrite.changed ? trial.samples.at(0) : nullptr;
  if (sample == nullptr) return {};
  ForcedBranch old_graph(trial.before);
  ForcedBranch new_graph(trial.after);
  for (size_t branch = 0; branch < branch_count; ++branch) {
    const Graph& before = old_graph.at(branch);
    const Sample forced{sample->inputs, run(before, sample->inputs, kComparableRun)};
    if (forced.result.failure) continue;
    std::optional<Failure> failure =
        compare_on(before, new_graph.at(branch), forced, {Floats::Exact}).failure;
    if (!failure) continue;
    // The inputs alone do not take this branch, so they are no witness. EQ reports those that are.
    return violated("in branch {}, {}: {}", branch, failure->message, failure->detail);
  }
  return {};
}

Outcome data_matches_its_slot(Trial& trial) {
  return for_each_old_node(
      trial, [&](const CaseChange& change, const BranchChange& branch, NodeId id) -> Outcome {
        if (!branch.migrated(id)) return {};
        const NodeId data = branch.data_for(id);
        if (data == kNone) return violated("no Data took the place of {}", describe(branch.before, id));
        const int slot = parent_slot(branch.after, data);
        const Type& slot_type = trial.after_facts[change.after.operands[slot]].type;
        if (branch.after.values[branch.after.nodes[data].results[0]].declared == slot_type) return {};
        return violated("the Data of slot {} is not declared {}", slot, to_string(slot_type));
      });
}

bool precedes(const Graph& graph, NodeId first, NodeId last) {
  if (std::ranges::count(graph.nodes[last].control, first) > 0) return true;
  std::vector<bool> needed(graph.nodes.size());
  needed[last] = true;
  for (NodeId id = last; id > first; --id) {
    if (!needed[id]) continue;
    for (const NodeId earlier : graph.nodes[id].control) needed[earlier] = true;
    for (const ValueId operand : graph.nodes[id].operands) {
      if (operand != kNone) needed[graph.values[operand].producer] = true;
    }
  }
  return needed[first];
}

/// The surviving nodes that a node precedes directly, or through deleted ones only.
std::set<NodeId> surviving_successors(const BranchChange& branch, NodeId id) {
  std::set<NodeId> reached;
  for (std::vector<NodeId> pending{id}; !pending.empty();) {
    const NodeId from = pending.back();
    pending.pop_back();
    const std::span<const NodeId> controlled = branch.old_uses.control_successors(from);
    std::vector<NodeId> later(controlled.begin(), controlled.end());
    if (from != id) {
      for (const Use& use : branch.old_uses.of(branch.before.nodes[from].results[0]))
        later.push_back(use.reader);
    }
    for (const NodeId next : later) {
      if (reached.insert(next).second && branch.copy[next] == kNone &&
          !branch.before.nodes[next].results.empty())
        pending.push_back(next);
    }
  }
  std::erase_if(reached, [&](NodeId next) { return branch.copy[next] == kNone; });
  return reached;
}

Outcome ordering_is_kept(Trial& trial) {
  return for_each_old_node(trial, [&](const CaseChange&, const BranchChange& branch, NodeId id) -> Outcome {
    std::set<NodeId> later;
    NodeId first = branch.copy[id];
    if (branch.migrated(id)) {
      first = branch.data_for(id);
      for (const NodeId next : branch.old_uses.control_successors(id)) later.insert(next);
    } else if (first != kNone && !branch.before.nodes[id].is(prim::Data)) {
      later = surviving_successors(branch, id);
    }
    for (const NodeId next : later) {
      if (first == kNone || branch.copy[next] == kNone || precedes(branch.after, first, branch.copy[next]))
        continue;
      return violated("{} no longer follows {}", describe(branch.before, next),
                      describe(branch.after, first));
    }
    return {};
  });
}

Outcome nothing_due_remains(Trial& trial) {
  for (const Node& node : trial.after.nodes) {
    const std::vector<std::set<NodeId>> due =
        is_marked_case(node) ? constants_due(node) : std::vector<std::set<NodeId>>();
    for (size_t branch = 0; branch < due.size(); ++branch) {
      if (due[branch].empty()) continue;
      return violated("{} should have left branch {}",
                      describe(*node.bodies[branch].graph, *due[branch].begin()), branch);
    }
  }
  const Uses uses(trial.after);
  int64_t migrated = 0;
  Outcome outcome = for_each_old_node(
      trial, [&](const CaseChange& change, const BranchChange& branch, NodeId id) -> Outcome {
        if (!branch.migrated(id) || branch.data_for(id) == kNone) return {};
        migrated += &branch == &change.branches.front() ? 1 : 0;
        const ValueId fed = change.after.operands[parent_slot(branch.after, branch.data_for(id))];
        const Node& root_copy = trial.after.producer(fed);
        if (root_copy.is_constant() && root_copy.payload() == branch.before.nodes[id].payload() &&
            uses.of(fed).size() == 1)
          return {};
        return violated("{} has no equal copy of its own in the root", describe(branch.before, id));
      });
  const std::map<int, NodeId> old_nodes = by_origin(trial.before);
  const auto added = std::ranges::count_if(
      trial.after.nodes, [&](const Node& node) { return !old_nodes.contains(node.origin); });
  return outcome.failure || added == migrated
             ? outcome
             : violated("{} keys migrated, but the root has {} new nodes", migrated, added);
}

NodeId data_of_slot(const Graph& branch, int slot) {
  for (NodeId id = 0; id < branch.node_count(); ++id) {
    if (branch.nodes[id].is(prim::Data) && parent_slot(branch, id) == slot) return id;
  }
  return kNone;
}

/// Unread in every branch to begin with, and neither taken nor deleted by the migration of another key.
bool stayed_free(const CaseChange& change, int slot, int chosen_slot) {
  return std::ranges::all_of(change.branches, [&](const BranchChange& branch) {
    const NodeId data = data_of_slot(branch.before, slot);
    if (data == kNone || branch.was_read(data)) return false;
    if (branch.copy[data] != kNone)
      return !branch.new_uses.is_read(branch.after.nodes[branch.copy[data]].results[0]);
    return std::ranges::any_of(branch.old_uses.control_successors(data), [&](NodeId later) {
      return branch.migrated(later) && branch.data_for(later) != kNone &&
             parent_slot(branch.after, branch.data_for(later)) == chosen_slot;
    });
  });
}

Outcome slots_are_reused(const CaseChange& change, const BranchChange& branch, NodeId id) {
  if (!branch.migrated(id) || branch.data_for(id) == kNone) return {};
  const int chosen = parent_slot(branch.after, branch.data_for(id));
  for (const NodeId earlier : branch.before.nodes[id].control) {
    if (!branch.before.nodes[earlier].is(prim::Data)) continue;
    const int slot = parent_slot(branch.before, earlier);
    if (&branch == &change.branches.front() && slot < chosen && stayed_free(change, slot, chosen)) {
      return violated("{} went to slot {}, although slot {} was free", describe(branch.before, id), chosen,
                      slot);
    }
    // Deleting an unread constant leaves its predecessors where they are.
    const auto is_unread_constant = [&](NodeId later) {
      return branch.copy[later] == kNone && !branch.migrated(later);
    };
    const NodeId left = branch.copy[earlier];
    if (left != kNone && !branch.new_uses.is_read(branch.after.nodes[left].results[0]) &&
        branch.new_uses.control_successors(left).empty() &&
        std::ranges::none_of(branch.old_uses.control_successors(earlier), is_unread_constant)) {
      return violated("the Data of slot {} is left without edges", slot);
    }
  }
  return {};
}

Outcome no_slot_or_orphan_is_wasted(Trial& trial) {
  if (Outcome outcome = for_each_old_node(trial, slots_are_reused); outcome.failure) return outcome;
  const Uses uses(trial.after);
  const std::map<int, NodeId> survivors = by_origin(trial.after);
  for (const CaseChange& change : changes_of(trial)) {
    for (const ValueId operand : change.before.operands) {
      const Node& producer = trial.before.producer(operand);
      if (!producer.is_constant() || !survivors.contains(producer.origin)) continue;
      const NodeId left = survivors.at(producer.origin);
      if (!uses.is_read(trial.after.nodes[left].results[0]) && uses.control_successors(left).empty() &&
          producer.control.empty()) {
        return violated("{} is left without edges", describe(trial.after, left));
      }
    }
  }
  return {};
}

Outcome the_rest_is_untouched(Trial& trial) {
  const std::map<int, NodeId> survivors = by_origin(trial.after);
  for (NodeId id = 0; id < trial.before.node_count(); ++id) {
    const Node& node = trial.before.nodes[id];
    if (!node.is(prim::Case) || is_marked_case(node)) continue;
    if (!survivors.contains(node.origin) ||
        !same_operation(node, trial.after.nodes[survivors.at(node.origin)])) {
      return violated("the unmarked {} changed", describe(trial.before, id));
    }
  }
  for (const CaseChange& change : changes_of(trial)) {
    const std::vector<std::set<NodeId>> due = constants_due(change.before);
    for (size_t i = 0; i < due.size(); ++i) {
      const BranchChange& branch = change.branches[i];
      for (NodeId id = 0; id < branch.before.node_count(); ++id) {
        if (branch.copy[id] != kNone || branch.before.nodes[id].is(prim::Data) || due[i].contains(id))
          continue;
        return violated("{} should have stayed in branch {}", describe(branch.before, id), i);
      }
    }
  }
  return same_graph(migrate_constants(trial.after), trial.after)
             ? Outcome{}
             : violated("a second run changes the graph again");
}

Rewrite apply_const_migration(const Graph& graph) {
  Rewrite rewrite{migrate_constants(graph), false, std::shared_ptr<std::vector<CaseChange>>()};
  rewrite.changed = !same_graph(graph, rewrite.after);
  return rewrite;
}

}  // namespace

Suite const_migration_suite() {
  Suite suite{.name = "const-migration",
              .summary = "Hoists constants that every branch of a multi-batch Case repeats.",
              .mix = {.case_weight = 2, .multi_batch_weight = 25, .tangle_rate = 0},
              .apply = apply_const_migration,
              .regroups = true,
              .prepare = multi_batch_form};
  suite.properties = {
      {"C1", Engine::Interpreter, "Results are identical for every selector value.",
       equal_for_every_selector},
      equal_results(),
      {"C2", Engine::Checker, "Each chosen Data matches its slot's type and index.", data_matches_its_slot},
      {"C3", Engine::Checker, "Orderings within a branch are kept; a Data takes over its constant's.",
       ordering_is_kept},
      {"C4", Engine::Checker, "No eligible or unread constant remains, and each key has one root constant.",
       nothing_due_remains},
      {"C5", Engine::Checker, "A slot is appended only if none is reusable, and orphans are gone.",
       no_slot_or_orphan_is_wasted},
      {"C6", Engine::Checker, "Everything else is untouched, and a second run changes nothing.",
       the_rest_is_untouched},
  };
  add_proofs(suite.properties);
  return suite;
}

}  // namespace passproof
