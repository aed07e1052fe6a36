// R1 to R6. The pass itself, the simplifier, is checked by EQ and the proofs. The Rewriter under it is also
// driven by scripts that depend on the graph alone, so that a saved graph is a whole case.

#include <algorithm>

#include "core/ir/queries.h"
#include "properties/refuter/compare.h"
#include "properties/suites/rewriter_session.h"
#include "properties/suites/suites.h"

namespace passproof {
namespace {

/// Replaces inputs, rebuilds everything, and runs the result with the replaced inputs zeroed. The
/// replacements hold what the inputs held, so naive substitution would give the outputs of the sample.
void substitute_inputs(Trial& trial, bool by_constants, Violations& violations) {
  const Sample* sample = trial.samples.at(0);
  if (trial.before.inputs.empty() || (by_constants && (sample == nullptr || !trial.samples.is_cheap())))
    return;
  RewriterSession session(trial.before, trial.before_facts, violations);
  std::vector<Tensor> inputs =
      sample != nullptr ? sample->inputs : std::vector<Tensor>(trial.before.inputs.size());
  for (size_t position = 0; position < (by_constants ? trial.before.inputs.size() : 1); ++position) {
    const ValueId input = trial.before.inputs[position].value;
    if (by_constants && !trial.before_facts[input].type.static_shape()) continue;
    const Tensor contents = inputs[position];
    session.replace(input,
                    by_constants ? session.typed().add_constant(contents) : session.stand_in_for(input));
    if (!by_constants) inputs.push_back(contents);
    if (contents) inputs[position] = Tensor(contents.dtype(), contents.shape());
  }
  for (NodeId id = 0; id < trial.before.node_count(); ++id) session.rebuild(id);
  const Graph result = session.finish();
  if (sample == nullptr) return;
  const RunResult actual = run(result, inputs, kComparableRun);
  const std::optional<Failure> failure = actual.failure
                                             ? Failure{.detail = actual.failure->message}
                                             : compare_exactly(trial.before, sample->result, actual);
  if (failure)
    violations.emplace(
        "R1", "the result differs from naive substitution: " + failure->message + " " + failure->detail);
}

/// Takes one operator through repeated rebuilds, chains of records, and each conflict.
void exercise_records(Trial& trial, Violations& violations) {
  const auto suitable = [](const Node& node) {
    return !node.operands.empty() && node.operands[0] != kNone && node.data_result_count() > 0;
  };
  const auto found = std::ranges::find_if(trial.before.nodes, suitable);
  if (found == trial.before.nodes.end()) return;
  const auto op = static_cast<NodeId>(found - trial.before.nodes.begin());
  const ValueId result = found->results[0];
  RewriterSession session(trial.before, trial.before_facts, violations);

  ValueId operand = found->operands[0];
  const auto replace_operand_and_rebuild = [&] {
    const ValueId next = session.stand_in_for(operand);
    session.replace(std::exchange(operand, next), next);
    const ValueId copy = session.rebuild(op).at(0);
    session.check_lookup(found->operands[0]);
    session.check_lookup(result);
    return copy;
  };
  replace_operand_and_rebuild();
  const ValueId copy = replace_operand_and_rebuild();
  // The copy may be the operand itself, or a constant that other records lead to.
  if (session.typed().graph.producer(copy).is_operator()) {
    session.replace(copy, session.stand_in_for(copy));
    session.check_lookup(result);
    replace_operand_and_rebuild();
  }

  const ValueId chosen = session.stand_in_for(result);
  session.replace(result, chosen);
  session.replace(result, chosen);
  session.replace(result, session.stand_in_for(result));
  session.replace(chosen, result);
  session.rebuild(op);
  session.check_lookup(result);
}

void check_simplified(const Trial& trial, Violations& violations) {
  // An operator that only a control edge keeps alive is left where it is.
  const std::vector<bool> live = live_nodes(trial.after);
  for (NodeId id = 0; id < trial.after.node_count(); ++id) {
    if (live[id] && is_foldable(trial.after, trial.after_facts, id)) {
      violations.emplace("R6", fmt::format("the pass leaves {}, which has only constant operands",
                                           describe(trial.after, id)));
    }
  }
}

Property scripted(const char* name, Engine engine, const char* claim) {
  const auto check = [name](Trial& trial) {
    auto& violations = trial.evidence<std::optional<Violations>>();
    if (!violations) {
      Violations& found = violations.emplace();
      exercise_records(trial, found);
      substitute_inputs(trial, false, found);
      substitute_inputs(trial, true, found);
      check_simplified(trial, found);
    }
    return violations->contains(name) ? violated("{}", violations->at(name)) : Outcome{};
  };
  return {name, engine, claim, check};
}

Rewrite apply_rewrite(const Graph& graph) {
  Rewrite rewrite{simplify(graph), false, std::optional<Violations>()};
  rewrite.changed = !same_graph(graph, rewrite.after);
  return rewrite;
}

}  // namespace

Suite rewrite_suite() {
  Suite suite{
      .name = "rewrite",
      .summary = "Drives the Rewriter to remove no-ops, fold constants and merge common subexpressions.",
      .mix = {.redundant_weight = 45, .case_weight = 2, .scratch_rate = 12, .tangle_rate = 5},
      .apply = apply_rewrite};
  suite.properties = {
      equal_results(),
      scripted("OK", Engine::Checker,
               "Valid replacements are accepted, and conflicts and cycles are errors."),
      scripted("R1", Engine::Interpreter, "Outputs match naive substitution of the manual replacements."),
      scripted("R2", Engine::Checker,
               "After a full traversal and commit, no replaced value reaches an output."),
      scripted("R3", Engine::Checker,
               "Unaffected operators keep their identity, and a repeated call creates nothing."),
      scripted("R4", Engine::Checker, "New and unnamed values take the old names, and others keep theirs."),
      scripted("R5", Engine::Checker, "Callbacks and lookups match a simple reference map."),
      scripted("R6", Engine::Checker,
               "An operator whose operands are all constants is folded, within the size limit."),
  };
  add_proofs(suite.properties);
  return suite;
}

}  // namespace passproof
