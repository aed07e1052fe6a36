// Adding nodes to a draft. operands.cpp draws what they read.

#include "generators/recipes/draft.h"

#include <algorithm>

#include "core/ir/edit.h"
#include "generators/recipes/forms.h"

namespace passproof {
namespace {

/// Beyond this, the rounding error of one value would drown the faults of the next.
constexpr double kLargestMagnitude = 4096;
constexpr int64_t kTypicalSymbol = 3;
constexpr int kLongestControlEdge = 32;

int64_t typical_size(const Dim& dim) {
  int64_t size = dim.constant();
  for (const Dim::Term& term : dim.terms()) {
    int64_t part = term.coefficient;
    for (size_t i = 0; i < term.factors.size(); ++i) part *= kTypicalSymbol;
    size += part;
  }
  return size;
}

}  // namespace

bool surely_broadcast(const Dims& a, const Dims& b) {
  return std::equal(a.rbegin(), a.rbegin() + std::min(std::ssize(a), std::ssize(b)), b.rbegin(),
                    [](const Dim& x, const Dim& y) { return x == y || x == 1 || y == 1; });
}

int64_t typical_elements(const Type& type) {
  int64_t size = 1;
  for (size_t axis = 0; type.dims && axis < type.dims->size(); ++axis)
    size =
        std::min(size * std::clamp<int64_t>(typical_size((*type.dims)[axis]), 1, kLargestDim), kLargestDim);
  return size;
}

Draft::Draft(Choices& stream, const Profile& wanted, int opset, int nesting)
    : choices(stream), profile(wanted), depth(nesting), shares_results(wanted.mix.has_value()) {
  graph().opset = opset;
}

Draft::Draft(Choices& stream, const Profile& wanted, TypedGraph start)
    : choices(stream), profile(wanted), shares_results(true), typed_(std::move(start)) {
  for (const Fact& fact : typed_.facts) most_elements = std::max(most_elements, typical_elements(fact.type));
  if (is_probed()) probes_.catch_up(graph());
}

void Draft::name_and_offer(ValueId value, char prefix) {
  // Inputs keep distinct names, since those belong to the interface.
  const bool namesake = profile.mix && !graph().producer(value).is(prim::Input) && value > 0 &&
                        choices.chance(profile.mix->namesake_rate);
  graph().values[value].name =
      namesake ? graph().values[choices.pick(value)].name : fmt::format("{}{}", prefix, value);
  if (!graph().is_volatile(value) && !fact(value).type.is_sequence) pool_.push_back(value);
}

ValueId Draft::input(DType dtype, Dims dims) {
  const ValueId value = typed_.add_input("", {{dtype, std::move(dims)}});
  name_and_offer(value, 'x');
  return value;
}

ValueId Draft::data(int slot, const Fact& outer) {
  const ValueId value =
      graph().add_value(make_node("Data", {}, {{"parent_index", slot}, {"index", slot - 1}}));
  graph().values[value].declared = outer.type.declarable();
  typed_.facts.push_back({outer.type});
  name_and_offer(value, 'd');
  return value;
}

ValueId Draft::parameter(Draft& outer, ValueId value) {
  if (is_probed()) {
    outer.probes_.catch_up(outer.graph());
    probes_.inherit(outer.probes_, value);
  }
  const ValueId inner = typed_.add_input("", {outer.fact(value).type});
  name_and_offer(inner, 'p');
  return inner;
}

ValueId Draft::constant(Tensor payload) {
  return typed_.add_constant(std::move(payload), fmt::format("k{}", graph().value_count()));
}

NodeId Draft::add(Node node, int result_count) {
  const Operator* op = find_operator(node.op);
  require(op != nullptr || profile.mix);
  require(may_use_any_operator || profile.ops.empty() || profile.ops.contains(node.op));
  if (may_divide_by_zero(graph(), node, typed_.facts))
    node.operands[1] = add("Max", {node.operands[1], number(dtype(node.operands[1]), 1)});
  node = in_opset_form(std::move(node), graph());
  if (profile.mix) {
    while (graph().node_count() > 0 && node.control.size() < 2 && choices.chance(profile.mix->control_rate)) {
      node.control.push_back(graph().node_count() - 1 -
                             choices.pick(std::min(graph().node_count(), kLongestControlEdge)));
    }
    tidy_control(node);
    node.scratch_count = choices.chance(profile.mix->scratch_rate) ? 1 : 0;
    result_count += node.scratch_count;
  } else if (depth == 0 && op->family >= Family::Layout && node.bodies.empty()) {
    // Rewrites tend to assume that bounds, axes and the like are constants.
    for (ValueId& operand : node.operands) {
      const bool is_setting =
          operand != kNone && dtype(operand) == DType::I64 && graph().producer(operand).is_constant();
      if (is_setting && choices.chance(1)) operand = overridable(Tensor(fact(operand).value));
    }
  }
  const NodeId id = typed_.add(std::move(node), result_count);
  ++operator_count_;
  for (const ValueId result : graph().nodes[id].results) name_and_offer(result, 't');
  check_added(graph().nodes[id], op);
  return id;
}

void Draft::check_added(const Node& added, const Operator* op) {
  for (const ValueId result : added.results) {
    const Type& type = fact(result).type;
    require(!fact(result).undefined && !fact(result).contested && type.dims && type.dims->size() <= 5 &&
            typical_elements(type) <= most_elements);
  }
  if (op != nullptr && (!profile.mix || profile.mix->is_portable)) require(is_portable(added, typed_.facts));
  // Whether the operands broadcast must not depend on the sizes of symbols.
  const bool broadcasts = op != nullptr && op->family >= Family::Binary && op->family <= Family::Logic;
  for (const ValueId a : added.operands) {
    for (const ValueId b : added.operands) require(!broadcasts || surely_broadcast(dims(a), dims(b)));
  }
  if (!is_probed()) {
    const bool may_fail =
        added.bodies.empty() && !added.results.empty() && fact(added.results[0]).conditional;
    return require(!may_fail || fallible_operators-- > 0);
  }
  require(probes_.catch_up(graph()));
  for (const ValueId result : added.results) require(probes_.largest_magnitude(result) <= kLargestMagnitude);
}

ValueId Draft::add(std::string_view op, std::vector<ValueId> operands, Attributes attributes,
                   int result_count) {
  const NodeId id = add(make_node(op, std::move(operands), std::move(attributes)), result_count);
  return graph().nodes[id].results.front();
}

void Draft::take_back(NodeId first) {
  const std::vector<Node>& nodes = graph().nodes;
  operator_count_ -= static_cast<int>(
      std::count_if(nodes.begin() + first, nodes.end(), [](const Node& node) { return node.is_operator(); }));
  typed_.truncate(first);
  while (!pool_.empty() && pool_.back() >= graph().value_count()) pool_.pop_back();
  probes_.forget_from(graph().value_count());
}

const Operator& Draft::choose_operator(const std::function<bool(const Operator&)>& test) {
  const auto qualifies = [&](const Operator* op) {
    return op->exists_in(opset()) && (profile.ops.empty() || profile.ops.contains(op->name)) && test(*op);
  };
  // Most tests pass often, and a few draws then cost less than a look at every ticket.
  constexpr int kDraws = 4;
  for (int draw = 0; draw < kDraws; ++draw) {
    if (const Operator* op = choices.one_of(operator_tickets()); qualifies(op)) return *op;
  }
  std::vector<const Operator*> tickets;
  for (const Operator& op : prim_recipes()) {
    if (qualifies(&op)) tickets.insert(tickets.end(), static_cast<size_t>(op.usage), &op);
  }
  require(!tickets.empty());
  return *choices.one_of(tickets);
}

bool Draft::fits(const Operator& op, ValueId x) const {
  // Runtimes differ on most other operators when a tensor is empty.
  const bool any_shape = op.family <= Family::Logic;
  return !fact(x).type.is_sequence && op.takes(fact(x).type, opset()) &&
         satisfies(x, {.most_rank = 5, .any_shape = any_shape});
}

ValueId Draft::apply(const Operator& op, ValueId x) {
  require(fits(op, x));
  return op.build(*this, op.name, x);
}

}  // namespace passproof
