#include "core/eval/plans.h"
#include <algorithm>
#include <unordered_map>
#include "core/ir/queries.h"

namespace passproof {
namespace {

constexpr size_t kMostPlans = 2048;
constexpr size_t kMostPlansOfOneKey = 8;
constexpr size_t kMostBytesInAPlan = 1 << 14;

struct Plan {
  Node whole;
  /// Each operand's type, and its contents if the plan serves no others. Nothing if it is omitted.
  std::vector<std::optional<Fact>> operands;
  /// A part that depends on other contents has only its type here.
  TypedGraph parts;
  std::vector<bool> varies;  ///< By node.
  int64_t own_work = 0;      ///< Of the definition itself.
  int64_t fixed_work = 0;    ///< Of the parts that do not vary.
  bool outgrows_its_type = false;
  bool misleads_loader = false;
};

/// It only saves time, so each thread may have its own.
std::unordered_multimap<size_t, std::shared_ptr<const Plan>>& plans() {
  thread_local std::unordered_multimap<size_t, std::shared_ptr<const Plan>> by_key;
  return by_key;
}

/// Nothing unless this is a run on plain tensors, and the node draws nothing.
std::optional<size_t> key_of(const OpCall& op) {
  if (!op.evaluation().running || op.node().def->draws != nullptr || !op.contested().empty())
    return std::nullopt;
  size_t key = hash_operation(op.node());
  for (const Fact* operand : op.operands()) {
    if (operand == nullptr) continue;
    if (!operand->value) return std::nullopt;
    key = key * 31 + static_cast<size_t>(operand->type.dtype);
    for (const int64_t size : operand->value.shape()) key = key * 31 + size;
  }
  return key;
}

bool serves(const Plan& plan, const OpCall& op) {
  const auto fits = [](const std::optional<Fact>& wanted, const Fact* given) {
    return wanted && given != nullptr
               ? wanted->type == given->type && (!wanted->value || wanted->value == given->value)
               : !wanted && given == nullptr;
  };
  return plan.whole.opset == op.node().opset && same_operation(plan.whole, op.node()) &&
         std::ranges::equal(plan.operands, op.operands(), fits);
}

/// False if a part departs from the plan.
bool apply_parts(const Plan& plan, OpCall& op, Evaluation& evaluation) {
  const Graph& graph = plan.parts.graph;
  Facts facts = plan.parts.facts;
  for (ValueId input = 0; const Fact* operand : op.operands()) {
    if (operand != nullptr) facts[input++] = *operand;
  }
  // Constants are shaken too.
  const bool is_shaken = evaluation.jitter.has_value();
  evaluation.work += plan.own_work + (is_shaken ? 0 : plan.fixed_work);
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    if (!graph.nodes[id].is_operator() || !(plan.varies[id] || is_shaken)) continue;
    for (size_t index = 0; Fact & result : apply(graph, id, facts, evaluation)) {
      Fact& part = facts[graph.nodes[id].results[index++]];
      if (result.undefined || result.contested || result.conditional || result.type != part.type)
        return false;
      part = std::move(result);
    }
  }
  for (int index = 0; index < op.result_count(); ++index)
    op.result(index) = facts[graph.outputs[index].value];
  return true;
}

}  // namespace

void keep_plan(Parts& parts, int64_t work) {
  const uint64_t seen = parts.seen_contents();
  const OpCall& op = parts.op();
  const std::optional<size_t> key = key_of(op);
  if (!key || op.evaluation().jitter || op.is_conditional() || !op.evaluation().unspecified.empty() ||
      op.evaluation().has_garbage)
    return;
  const auto varies = [&](ValueId part) { return (parts.sources(part) & ~seen) != 0; };
  TypedGraph& expansion = parts.expansion();
  size_t bytes = 0;
  for (ValueId part = 0; part < expansion.graph.value_count(); ++part) {
    Fact& fact = expansion.facts[part];
    if (!fact.value || has_identity(expansion.graph.producer(part))) return;
    if (varies(part)) fact.value = {};
    bytes += fact.value.bytes().size();
  }
  if (bytes > kMostBytesInAPlan || plans().count(*key) >= kMostPlansOfOneKey) return;

  Plan plan{.whole = op.node(),
            .own_work = work,
            .outgrows_its_type = parts.outgrows_its_type(),
            .misleads_loader = op.misleads_loader()};
  for (ValueId input = 0; const Fact* operand : op.operands())
    plan.operands.push_back(operand != nullptr ? std::optional(expansion.facts[input++]) : std::nullopt);
  for (NodeId id = 0; id < expansion.graph.node_count(); ++id) {
    plan.varies.push_back(std::ranges::any_of(expansion.graph.nodes[id].results, varies));
    const int64_t share = id < std::ssize(parts.work()) ? parts.work()[id] : 0;
    plan.own_work -= share;
    plan.fixed_work += plan.varies.back() ? 0 : share;
  }
  plan.parts = std::move(expansion);
  // What a plan keeps must not hold a mapped file open, or a large buffer of which it is a slice.
  for (Fact& fact : plan.parts.facts) fact.value = fact.value ? fact.value.clone() : Tensor();
  for (std::optional<Fact>& operand : plan.operands) {
    if (operand && operand->value) operand->value = operand->value.clone();
  }
  if (plans().size() >= kMostPlans) plans().clear();
  plans().emplace(*key, std::make_shared<const Plan>(std::move(plan)));
}

std::optional<bool> follow_plan(OpCall& op) {
  const std::optional<size_t> key = key_of(op);
  if (!key) return std::nullopt;
  const auto [first, last] = plans().equal_range(*key);
  const auto found = std::find_if(first, last, [&](const auto& entry) { return serves(*entry.second, op); });
  if (found == last) return std::nullopt;
  // Its parts may be composites, whose plans displace it.
  const std::shared_ptr<const Plan> plan = found->second;
  Evaluation& evaluation = op.evaluation();
  const std::tuple before(evaluation.work, evaluation.jitter, evaluation.first_failure,
                          evaluation.first_contested, evaluation.unspecified);
  if (!apply_parts(*plan, op, evaluation)) {
    std::tie(evaluation.work, evaluation.jitter, evaluation.first_failure, evaluation.first_contested,
             evaluation.unspecified) = before;
    return std::nullopt;
  }
  op.mislead_loader(plan->misleads_loader);
  return plan->outgrows_its_type;
}

}  // namespace passproof
