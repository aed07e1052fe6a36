#include "properties/kernel/terms/miter.h"

#include <algorithm>
#include <functional>

#include "core/eval/parts.h"
#include "core/eval/signature.h"
#include "core/ir/queries.h"
#include "core/support/strings.h"

namespace passproof::kernel {
namespace {

// Beyond this, a constant is cheaper to reason about than to compute.
constexpr int64_t kLargestComputed = int64_t{1} << 26;

/// Leaving out a kernel's optional results changes none of the others.
bool has_optional_results(const Node& node) {
  return node.def != nullptr && node.def->run != nullptr && !node.def->parsed->results.back().repeated;
}

}  // namespace

void Miter::note_node(int operation, bool is_old) {
  operations_of_.push_back(operation);
  old_.push_back(is_old);
}

ValueId Miter::add_input(std::string name, Fact fact, Nature nature) {
  note_node(kNone, true);
  const ValueId value = typed_.add_input(std::move(name), std::move(fact));
  inputs_[value] = nature;
  return value;
}

ValueId Miter::literal(const Tensor& tensor, const std::string& name) {
  const auto [entry, is_new] = literals_.try_emplace(tensor, graph().value_count());
  if (is_new) typed_.add_constant(tensor, name);
  if (is_new) note_node(kNone, false);
  return entry->second;
}

ValueId Miter::known(const Fact& fact, const std::string& name) {
  if (fact.value) return literal(fact.value, name);
  const std::string key =
      to_string(fact.type) + join(*fact.elements, ",", [](const Dim& dim) { return dim.key(); });
  const auto [entry, is_new] = expressions_.try_emplace(key, graph().value_count());
  if (is_new) add_input(name, {.type = fact.type, .elements = fact.elements}, {.varies = false});
  return entry->second;
}

Lack Miter::lack(ValueId value) const {
  for (auto next = static_cast<ValueId>(lacks_.size()); next <= value; ++next) {
    const Node& source = graph().producer(next);
    const bool is_number = !is_float(fact(next).type.dtype) && fact(next).type.dtype != DType::Unknown;
    const bool is_finite_constant = fact(next).value && is_finite(fact(next).value);
    Lack found = may_be_infinite(next) ? Lack::Nan : Lack::Never;
    if (found == Lack::Never && !is_number && !is_finite_constant && has_pole(producer(next)))
      found = Lack::NanOrPole;
    for (size_t slot = 0;
         !is_number && !is_finite_constant && !may_be_infinite(next) && slot < source.operands.size();
         ++slot) {
      if (source.operands[slot] != kNone && source.def->parsed->operand(slot).value_relevant)
        found = std::max(found, lacks_[source.operands[slot]]);
    }
    if (source.def != nullptr && source.def->has(kBounded)) found = std::min(found, Lack::Nan);
    lacks_.push_back(shown_lacks_.contains(next) ? shown_lacks_.at(next) : found);
  }
  return lacks_[value];
}

void Miter::set_lack(ValueId value, Lack shown) {
  shown_lacks_[value] = shown;
  lacks_.resize(std::min<size_t>(lacks_.size(), value));
}

int Miter::number_operation(const Node& node, int result_count) {
  Node pattern = node;
  pattern.results.resize(has_optional_results(node) ? 1 : result_count);
  const size_t hash = hash_operation(pattern);
  for (auto [entry, end] = operations_.equal_range(hash); entry != end; ++entry) {
    if (same_operation(entry->second.first, pattern)) return entry->second.second;
  }
  return operations_.emplace(hash, std::pair(std::move(pattern), operations_.size()))->second.second;
}

NodeId Miter::intern(const Graph& source, NodeId original, std::vector<ValueId> operands, int token) {
  Node node = source.nodes[original];
  const int result_count = node.data_result_count();
  const std::vector<ValueId> named = std::exchange(node.results, {});
  node.control.clear();
  node.scratch_count = 0;
  node.operands = operands;
  if (node.def != nullptr) node.attributes.erase(std::string(kOpenedMark));
  // A lowering would see through the spelling of an axis, but these may have none.
  if (node.def != nullptr && node.def->has(kCountsAxis) && fact(operands[0]).type.dims) {
    Evaluation unused;
    const int64_t axis = OpCall(source.nodes[original], {}, unused).integer("axis");
    const int64_t rank = std::ssize(*fact(operands[0]).type.dims);
    node.attributes["axis"] = axis < 0 && axis >= -rank ? axis + rank : axis;
  }
  const int operation = number_operation(node, result_count);
  operands.insert(operands.end(), {operation, token});
  std::u32string key(operands.begin(), operands.end());  // Which, unlike a vector, has a hash.
  for (auto [entry, end] = nodes_.equal_range(key); entry != end; ++entry) {
    if (std::ssize(this->node(entry->second).results) >= result_count) return entry->second;
  }
  const NodeId id = typed_.add(std::move(node), result_count);
  note_node(operation, false);
  for (int i = 0; i < result_count; ++i)
    typed_.graph.values[this->node(id).results[i]].name = source.values[named[i]].name;
  const std::vector<ValueId>& results = this->node(id).results;
  // Its bits would be rounded, and the scale in it could no longer cancel.
  const bool stays_exact = this->node(id).is(prim::QuantizeExactly);
  if (stays_exact) typed_.facts[results[0]].value = {};
  if (token == kNone && !stays_exact) compute(id);
  if (has_arbitrary_scale(this->node(id)) && result_count > 1) {
    ranges[results[1]] = {smallest_subnormal(DType::F32), HUGE_VAL};
    set_lack(results[1], Lack::Never);
  }
  nodes_.emplace(std::move(key), id);
  return id;
}

void Miter::compute(NodeId id) {
  const Node& added = node(id);
  const auto all_operands = [&](const auto& holds) {
    return std::ranges::all_of(added.operands,
                               [&](ValueId operand) { return operand == kNone || holds(fact(operand)); });
  };
  const auto is_pending = [&](ValueId result) {
    const std::optional<Dims>& dims = fact(result).type.dims;
    return !fact(result).is_known() && !fact(result).undefined &&
           (!dims || product(*dims).least() <= kLargestComputed);
  };
  if (std::ranges::any_of(added.results, is_pending) && all_operands(std::mem_fn(&Fact::is_known))) {
    // Even with a seed, each runtime draws its own numbers, and this run refuses to draw any.
    Evaluation run{.running = true};
    const Facts results = apply(graph(), id, typed_.facts, run);
    for (size_t i = 0; i < results.size(); ++i) {
      Fact& result = typed_.facts[added.results[i]];
      if (run.first_contested) result.conditional = result.contested = true;
      if (results[i].is_known() && !result.contested) result = results[i];
    }
  }
  // Only for a single operation does IEEE 754 say when it overflows. Elsewhere it may be our order of work.
  for (const ValueId result : added.results) {
    const auto has_finite_value = [](const Fact& fact) { return !fact.value || is_finite(fact.value); };
    if (fact(result).value && !added.def->has(kElementwise | kMoves | kFinite) &&
        !has_finite_value(fact(result)) && all_operands(has_finite_value))
      typed_.facts[result] = {.type = fact(result).type, .conditional = true};
  }
}

}  // namespace passproof::kernel
