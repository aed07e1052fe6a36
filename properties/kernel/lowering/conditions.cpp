// When an element has a value over the reals, and when an operator does not fail.

#include <algorithm>

#include "core/ops/registry.h"
#include "properties/kernel/lowering/site.h"
#include "properties/kernel/opening.h"

namespace passproof::kernel {
namespace {

constexpr size_t kMostConditions = 4096;

bool is_total_function(const Symbol& function) {
  const OpDef* def = find_op("", function.name, kNewestOpset);
  return function.sort != kReal || function.from != DType::Unknown || (def != nullptr && def->has(kTotal));
}

Term condition_on_sizes(const Constraint& constraint, Lowering& lowering) {
  using Form = Constraint::Kind;
  const Term a = lowering.size(constraint.a);
  const Term b = lowering.size(constraint.b);
  if (constraint.kind == Form::AtLeast) return at_most(b, a);
  Term condition = equal(a, b);
  if (constraint.kind != Form::Equal) condition = either(condition, equal(a, number_like(a, 1)));
  return constraint.kind == Form::Broadcasts ? either(condition, equal(b, number_like(b, 1))) : condition;
}

/// A statement that does not mention the variable must not be made of an empty range.
Term for_each(Term variable, Term statement) {
  const bool is_implicit = !variable->is(Kind::Variable) || statement->mentions(variable);
  return is_implicit ? statement : implies(positive(variable->args[0]), statement);
}

}  // namespace

Term Lowering::own_condition(Term term) {
  if (term->is(Kind::Inverse)) return nonzero(term->args[0]);
  if (term->calls("Sqrt")) return non_negative(term->args[0]);
  if (term->calls("Log")) return positive(term->args[0]);
  const bool is_open = term->is_a(kValue) ? !miter_.is_total(value_of(term->tag))
                                          : term->is_a(kFunction) && !is_total_function(term->symbol());
  if (!is_open) return terms.truth(true);
  const Symbol& subject = term->symbol();
  const Term has_value = symbol({kValue, "has." + subject.name, kBool, {}, "has_value " + subject.meaning},
                                DType::Bool, term->args);
  if (term->is_a(kValue)) values_[has_value->tag] = value_of(term->tag);
  return term->calls("Pow") ? either(positive(term->args[0]), has_value) : has_value;
}

const TermList& Lowering::conditions(Term term) {
  if (const auto known = conditions_.find(term); known != conditions_.end()) return known->second;
  TermList found;
  const auto add = [&](Term condition) {
    if (!condition->is_literal(1) && std::ranges::count(found, condition) == 0) found.push_back(condition);
    demand(found.size() <= kMostConditions, "the formulas are too large");
  };
  for (size_t i = 0; !term->is(Kind::Variable) && i < term->args.size(); ++i) {
    for (const Term condition : conditions(term->args[i])) {
      const bool is_arm = term->is(Kind::Choose) && i > 0;
      add(is_arm                 ? implies(i == 1 ? term->args[0] : opposite(term->args[0]), condition)
          : term->is_reduction() ? for_each(term->args[1], condition)
                                 : condition);
    }
  }
  add(own_condition(term));
  return conditions_[term] = std::move(found);
}

void Lowering::requirements(const Scope& scope, NodeId id, Use use, TermList& found) {
  const Node& node = scope.node(id);
  const auto is_known = [&](ValueId value) { return value == kNone || scope.fact(value).is_known(); };
  if (node.is_parameter() || node.is("NoOp") || node.is("SequenceConstruct") ||
      (!node.results.empty() && std::ranges::all_of(node.results, is_known) &&
       std::ranges::all_of(node.operands, is_known)))
    return;
  const auto is_understood = [&](bool holds) {
    demand(holds || use == Use::Assumed, "proofs do not know when {} can fail", describe(scope.graph(), id));
    return holds;
  };
  if (!is_understood(node.def != nullptr && !node.results.empty() && !scope.fact(node.results[0]).undefined))
    return;
  const Fact& result = scope.fact(node.results[0]);
  if (!is_understood(!result.contested) || (use == Use::Assumed && is_unchecked(node))) return;
  if (node.is("Select")) {
    const std::optional<Dims>& dims = scope.fact(node.operands[0]).type.dims;
    if (is_understood(dims.has_value())) found.push_back(equal(size(product(*dims)), terms.index(1)));
    return;
  }

  // An operator that computes no element, or is given none, need check none.
  const auto for_each_element = [&](int slot, const std::function<Term(Term)>& holds,
                                    std::optional<Dim> coordinate = {}) {
    const std::optional<Dims>& dims = scope.fact(node.operands[slot]).type.dims;
    if (!is_understood(dims && result.type.dims)) return;
    TermList position = variables(*dims);
    if (coordinate) position.back() = size(*coordinate);
    Term statement = holds(operand(scope, id, slot, position));
    for (const Dims& walked : {*result.type.dims, *dims}) {
      for (const Dim& dim : use == Use::Assumed ? walked : Dims())
        statement = dim.least() > 0 ? statement : implies(positive(size(dim)), statement);
    }
    found.push_back(statement);
  };
  for (const Constraint& constraint : scope.constraints(id)) {
    if (constraint.is_contested && use == Use::Assumed) continue;
    if (constraint.is_on_elements()) {
      const Term extent = size(constraint.a);
      for_each_element(
          1, [&](Term index) { return within(index + extent, extent * 2); },
          constraint.kind == Constraint::Kind::Coordinate ? std::optional(constraint.b) : std::nullopt);
    } else if (constraint.kind == Constraint::Kind::NoClash) {
      if (use == Use::Assumed || !is_understood(result.type.dims.has_value())) continue;
      const TermList position = variables(*result.type.dims);
      Site site{*this, terms, scope, id, scope.call(id), 0, result.type.dtype, *result.type.dims, position};
      found.push_back(updates_agree(site));
    } else if (is_understood(constraint.is_on_sizes())) {
      found.push_back(condition_on_sizes(constraint, *this));
    }
  }
  if (const Scope* parts = scope.parts(id)) {
    for (NodeId part = 0; part < parts->graph().node_count(); ++part) requirements(*parts, part, use, found);
    return;
  }
  if (result.elements || (result.value && !is_float(result.type.dtype))) return;
  const LoweringRule* rule = rule_for(node.def);
  if (node.def->has(kChecksElements) && is_integer(result.type.dtype) &&
      is_understood(rule != nullptr && rule->on_integers)) {
    const auto [slot, holds, until, is_contested] = *rule->on_integers;
    const DType type = scope.fact(node.operands[slot]).type.dtype;
    if (node.opset <= until && !(is_contested && use == Use::Assumed) && is_understood(is_integer(type)))
      for_each_element(slot, [&, &holds = holds](Term element) { return holds(element, type); });
  }
  // Only of the forms that have a lowering is it known that the shape rule states every way to fail.
  for (const ValueId value :
       use == Use::Required && !node.is("Identity") ? node.results : std::vector<ValueId>()) {
    is_understood(scope.fact(value).type.dims.has_value());
    Terms unused;
    Lowering over_reals(miter_, unused, Floats::Real, {});
    Lowering& trial = node.def->has(kRounds) || node.is("MaxPool") ? over_reals : *this;
    trial.by_rule(scope, value, trial.variables(*scope.fact(value).type.dims));
  }
}

}  // namespace passproof::kernel
