// Applying one operator: check its types, run its shape rule, then compute what can be computed.

#include <algorithm>
#include <array>
#include <cmath>

#include "core/eval/evaluate.h"
#include "core/eval/op_call.h"
#include "core/eval/parts.h"
#include "core/eval/registry.h"
#include "core/eval/shaking.h"
#include "core/eval/signature.h"
#include "core/ir/queries.h"
#include "core/support/clock.h"
#include "core/support/error.h"
#include "core/support/limits.h"

namespace passproof {
namespace {

bool is_small(const Fact& fact, int64_t limit) {
  const std::optional<Shape> shape = fact.type.static_shape();
  return shape && element_count(*shape) < limit;
}

bool worth_computing(const OpCall& op) {
  if (op.evaluation().running) return true;
  if (op.node().def->has(kEffect | kState | kOpaque)) return false;
  const bool operands_small = std::ranges::all_of(
      op.operands(), [](const Fact* fact) { return fact == nullptr || is_small(*fact, kFoldLimit); });
  // A result whose shape depends on the data is as small as the operands are.
  return std::ranges::all_of(op.results(), [&](const Fact& fact) {
    return fact.type.static_shape() ? is_small(fact, kFoldLimit) : operands_small;
  });
}

void run_kernel(OpCall& op) {
  Evaluation& evaluation = op.evaluation();
  const bool is_spared =
      evaluation.spares_constants && evaluation.on_constants && op.node().def->has(kElementwise);
  if (evaluation.jitter && op.node().def->has(kRounds) && !is_spared) {
    run_shaken(op);
  } else {
    op.node().def->run(op);
  }
  for (int index = 0; index < op.result_count(); ++index) evaluation.work += op.out(index).size() + 1;
  if (evaluation.jitter && evaluation.on_constants && op.node().def->slack != nullptr &&
      is_float(op.out().dtype()))
    loosen(op);
}

/// Follows symbolic elements through an operator that only moves them, by moving their positions instead.
void follow_moved_elements(OpCall& op) {
  const auto followed = [](const Fact& fact) { return is_small(fact, kMostFollowedElements + 1); };
  if (!is_integer(op.dtype(0)) || !std::ranges::all_of(op.results(), followed)) return;
  Dims table{0};
  Facts stand_ins(op.operand_count());
  std::vector<const Fact*> operands = op.operands();
  for (int slot = 0; slot < op.operand_count(); ++slot) {
    if (!op.has(slot)) continue;
    if (!shares_result_type(op.node(), slot)) {
      if (!op.operand(slot).value) return;
      continue;
    }
    const std::optional<Dims> elements =
        followed(op.operand(slot)) ? op.operand(slot).integers() : std::nullopt;
    if (!elements) return;
    Tensor positions(DType::I64, *op.operand(slot).type.static_shape());
    for (int64_t i = 0; i < positions.size(); ++i) positions.set(i, std::ssize(table) + i);
    table.insert(table.end(), elements->begin(), elements->end());
    stand_ins[slot] = Fact::of(positions);
    operands[slot] = &stand_ins[slot];
  }
  OpCall mover(op.node(), operands, op.evaluation());
  for (int index = 0; index < op.result_count(); ++index)
    mover.result(index).type = {DType::I64, op.result(index).type.dims};
  op.node().def->run(mover);
  for (int index = 0; index < op.result_count(); ++index) {
    Dims moved;
    for (const int64_t position : mover.out(index).indices()) moved.push_back(table[position]);
    op.set_elements(index, std::move(moved));
  }
}

bool operands_known(const OpCall& op) {
  return std::ranges::all_of(op.operands(), [](const Fact* fact) { return fact == nullptr || fact->value; });
}

void apply_composite(OpCall& op) {
  evaluate_parts(op);
  const bool unfinished = !std::ranges::all_of(op.results(), &Fact::is_known);
  if (op.evaluation().running || !unfinished || !operands_known(op) || !worth_computing(op)) return;
  // The results are small although some part is not.
  Evaluation run{.running = true};
  OpCall whole(op.node(), op.operands(), run);
  for (int index = 0; index < op.result_count(); ++index) whole.result(index).type = op.result(index).type;
  apply_shape_rule(whole);
  evaluate_parts(whole);
  if (!whole.contested().empty()) op.contest_part(whole.contested());
  op.results() = std::move(whole.results());
}

void apply_definition(OpCall& op) {
  const OpDef& def = *op.node().def;
  apply_shape_rule(op);
  if (def.parts != nullptr && def.run == nullptr) return apply_composite(op);
  for (const Fact& result : op.results()) {
    if (result.type.dims) limits().rank.enforce(std::ssize(*result.type.dims));
  }
  if (def.run == nullptr) return;
  if (operands_known(op)) {
    if (worth_computing(op)) run_kernel(op);
  } else if (def.follow != nullptr) {
    def.follow(op);
  } else if (def.has(kMoves)) {
    follow_moved_elements(op);
  }
}

/// A short run is finished even after Ctrl-C, so that a finding can still be confirmed.
constexpr int64_t kWorkThatAlwaysFinishes = 50'000'000;

std::shared_ptr<const Absence> try_apply(const Graph& graph, NodeId id, OpCall& op) {
  const bool running = op.evaluation().running;
  const auto absence = [&](const std::string& cause, bool unsupported) {
    return std::make_shared<const Absence>(Absence{describe(graph, id) + ": " + cause, unsupported});
  };
  if (op.node().def == nullptr) return running ? absence(why_unknown(op.node()), true) : nullptr;
  try {
    assign_result_types(op);
    for (const Fact* operand : op.operands()) {
      if (operand != nullptr && operand->undefined && !op.node().def->has(kLazy)) return operand->undefined;
    }
    if (running && op.evaluation().work > kWorkThatAlwaysFinishes && is_out_of_time())
      throw Unsupported("the time ran out");
    apply_definition(op);
  } catch (const NotStatic&) {
    op.may_fail();
    if (running) return absence("an operand has no usable value", true);
  } catch (const InvalidGraph& error) {
    if (!op.contested().empty()) return running ? absence(op.contested(), true) : nullptr;
    throw InvalidGraph("{}: {}", describe(graph, id), error.what());
  } catch (const Undefined& error) {
    if (op.contested().empty() && !is_unchecked(op.node())) return absence(error.what(), false);
    // What follows from a contested point is contested too.
    op.contest_part(fmt::format(
        "{}: {}",
        op.contested().empty()
            ? "Many: a constraint is broken that the runtime does not always check"_contested.reason
            : op.contested(),
        error.what()));
    if (running) return absence(op.contested(), true);
  } catch (const Unsupported& error) {
    if (running) return absence(error.what(), true);
    op.may_fail();
    for (Fact& result : op.results()) result.value = {};
  }
  return nullptr;
}

/// Of a contested node's results, only the types are sure, and perhaps not their sizes.
void forget_results(OpCall& op) {
  op.may_fail();
  for (Fact& result : op.results()) {
    result = {result.type};
    if (result.type.dims && op.are_sizes_contested())
      std::ranges::generate(*result.type.dims, [] { return Dim::unknown(); });
  }
}

}  // namespace

Facts apply(const Graph& graph, NodeId id, const Facts& facts, Evaluation& evaluation) {
  const Node& node = graph.nodes[id];
  std::vector<const Fact*> operands(node.operands.size());
  std::ranges::transform(node.operands, operands.begin(),
                         [&](ValueId operand) { return operand == kNone ? nullptr : &facts[operand]; });
  OpCall op(node, std::move(operands), evaluation);
  const std::shared_ptr<const Absence> absence = try_apply(graph, id, op);
  const bool is_contested = !op.contested().empty();
  if (is_contested && !evaluation.running) forget_results(op);
  if (is_contested && !evaluation.first_contested) {
    evaluation.first_contested = std::make_shared<const Absence>(
        Absence{fmt::format("{} is contested: {}", describe(graph, id), op.contested()), true, true});
  }
  Facts results = std::move(op.results());
  for (Fact& result : results) {
    if (absence)
      result = {.type = {result.type.dtype, std::nullopt, result.type.is_sequence}, .undefined = absence};
    result.conditional = op.is_conditional();
    result.contested = is_contested;
    result.misleads_loader = op.misleads_loader();
  }
  if (absence && !absence->unsupported && !evaluation.first_failure) evaluation.first_failure = absence;
  if (absence && evaluation.running && !evaluation.failed_effect && has_effects(node)) {
    evaluation.failed_effect = absence;
  }
  for (int i = 0; i < node.scratch_count; ++i) results.push_back(scratch_fact());
  return results;
}

}  // namespace passproof
