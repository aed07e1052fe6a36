// The nodes that hold a graph together: parameters, calls, branches, variables and effects.

#include "core/prim/structure.h"

#include <algorithm>

#include "core/eval/op_call.h"
#include "core/prim/families.h"

namespace passproof {
namespace {

Facts arguments_from(const OpCall& op, int first_slot) {
  Facts arguments;
  for (int slot = first_slot; slot < op.operand_count(); ++slot) arguments.push_back(op.operand(slot));
  return arguments;
}

Facts results_of(const OpCall& op, const Body& body, const Facts& arguments) {
  check(std::ssize(body.graph->outputs) == op.result_count(), "body '{}' has {} outputs for {} results",
        body.name, body.graph->outputs.size(), op.result_count());
  check(op.node().is(prim::Case) || body.graph->inputs.size() == arguments.size(),
        "body '{}' has {} inputs for {} operands", body.name, body.graph->inputs.size(), arguments.size());
  return evaluate_outputs(*body.graph, arguments, op.evaluation());
}

void call(OpCall& op) {
  check(op.node().bodies.size() == 1, "it needs exactly one body");
  op.may_fail();
  op.results() = results_of(op, op.node().bodies[0], arguments_from(op, 0));
}

/// What holds whichever alternative is taken. One that is never defined need not be considered.
Fact either(const std::vector<const Fact*>& alternatives) {
  std::optional<Fact> joined;
  for (const Fact* fact : alternatives) {
    const DType first = alternatives.front()->type.dtype;
    check(first == DType::Unknown || fact->type.dtype == DType::Unknown || fact->type.dtype == first,
          "its branches yield {} and {}", to_string(first), to_string(fact->type.dtype));
    if (!fact->undefined) joined = Fact{joined ? either_type(joined->type, fact->type) : fact->type};
  }
  return joined.value_or(*alternatives.front());
}

/// The alternative that the selector takes, if that is known.
std::optional<size_t> taken(OpCall& op, size_t count) {
  op.require_single(0);
  return op.operand(0).value ? std::optional(taken_branch(op.in(0), count)) : std::nullopt;
}

void run_branches(OpCall& op, const std::vector<const Body*>& branches, const Facts& arguments) {
  op.may_fail();
  const std::shared_ptr<const Absence>& no_selector = op.operand(0).undefined;
  const std::optional<size_t> chosen = no_selector ? std::nullopt : taken(op, branches.size());
  if (op.evaluation().running) {
    if (!chosen) throw_absence(no_selector);
    op.results() = results_of(op, *branches[*chosen], arguments);
    return;
  }
  std::vector<Facts> outcomes;
  outcomes.reserve(branches.size());
  for (const Body* branch : branches) outcomes.push_back(results_of(op, *branch, arguments));
  for (int index = 0; index < op.result_count(); ++index) {
    std::vector<const Fact*> alternatives(outcomes.size());
    std::ranges::transform(outcomes, alternatives.begin(), [&](const Facts& facts) { return &facts[index]; });
    op.result(index) = either(alternatives);
    if (chosen) op.result(index) = outcomes[*chosen][index];
  }
  if (no_selector) throw_absence(no_selector);
}

void case_of(OpCall& op) {
  std::vector<const Body*> branches;
  for (const Body& body : op.node().bodies) branches.push_back(&body);
  check(!branches.empty() || op.result_count() == 0, "it has results but no branches");
  if (!branches.empty()) run_branches(op, branches, arguments_from(op, 0));
}

void if_then_else(OpCall& op) {
  const std::vector<Body>& bodies = op.node().bodies;
  check(bodies.size() == 2 && bodies[0].name == "else_branch" && bodies[1].name == "then_branch",
        "it needs an else_branch and a then_branch, in that order");
  check(op.node().capture_count == op.operand_count() - 1, "all operands but the condition must be captures");
  run_branches(op, {&bodies.front(), &bodies.back()}, arguments_from(op, 1));
}

void select(OpCall& op) {
  op.may_fail();
  const std::vector<const Fact*> alternatives(op.operands().begin() + 1, op.operands().end());
  op.result(0) = either(alternatives);
  if (op.operand(0).undefined) throw_absence(op.operand(0).undefined);
  if (const std::optional<size_t> chosen = taken(op, alternatives.size()))
    op.result(0) = *alternatives[*chosen];
}

/// The result is the last operand. Outside a run its contents are withheld, so that nothing folds it away.
void pass_through(OpCall& op) {
  const Fact& contents = op.operand(op.operand_count() - 1);
  op.result(0) = op.evaluation().running ? contents : Fact{contents.type};
  if (!op.evaluation().running || !op.node().def->has(kEffect)) return;
  Effect& effect = op.evaluation().effects.emplace_back(Effect{op.node().op});
  for (int slot = 0; slot < op.operand_count(); ++slot) effect.operands.push_back(op.in(slot));
}

void assign(OpCall& op) {
  op.require(may_be_equal(op.type(0), op.type(1)), "a {} variable cannot hold {}", to_string(op.type(0)),
             to_string(op.type(1)));
  pass_through(op);
}

void nothing(OpCall& /*op*/) {}

}  // namespace

size_t taken_branch(const Tensor& selector, size_t count) {
  const int64_t number = selector.index(0);
  return number >= 0 && static_cast<size_t>(number) < count ? number : count - 1;
}

OpList structure_ops() {
  constexpr Traits kOwner = kLazy | kBodies;
  return {
      {"Input", "-> _", "", nothing, nullptr, kNative | kFinite, 1},
      {"Data", "-> _", "parent_index:int? index:int?", nothing, nullptr, kNative | kFinite, 1},
      {"Call", "all*? -> _*?", "", call, nullptr, kNative | kOwner, 1},
      {"Case", "index, all*? -> _*?", "multi_batch:int=0", case_of, nullptr, kNative | kOwner, 1},
      {"If", "bool, all*? -> _*", "", if_then_else, nullptr, kOwner, 1},
      // What is left of a Case or an If once its branches are inlined.
      {"Select", "index|bool!, all* -> _", "", select, nullptr, kNative | kLazy | kFinite, 1},
      // Only carries control edges.
      {"NoOp", "->", "", nothing, nullptr, kNative | kFinite, 1},
      {"Variable", "T:any -> T", "", pass_through, nullptr, kNative | kState | kFinite, 1},
      {"Assign", "T:any, T -> T", "", assign, nullptr, kNative | kEffect | kFinite, 1},
      {"Print", "T:any -> T", "", pass_through, nullptr, kNative | kEffect | kFinite, 1},
  };
}

}  // namespace passproof
