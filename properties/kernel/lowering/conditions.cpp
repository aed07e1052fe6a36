// When an element has a value over the reals, and when an operator does not fail.

#include <algorithm>

#include "core/eval/registry.h"
#include "properties/kernel/enclosure.h"
#include "properties/kernel/lowering/site.h"

namespace passproof::kernel {
namespace {

constexpr size_t kMostConditions = 4096;

Lack lack_of(const Symbol& function) {
  const OpDef* def = find_op("", function.meaning, kNewestOpset);
  const auto is_marked = [&](std::string_view mark) { return function.name.find(mark) != std::string::npos; };
  // To these, an infinity is a value.
  if ((is_marked(".extended") && !is_marked(".bits")) || function.meaning == "Real") return Lack::Nan;
  return function.from != DType::Unknown || (def != nullptr && (def->has(kTotal) || !def->has(kRounds)))
             ? Lack::Never
             : Lack::NanOrPole;
}

/// Even where an infinity is a value, its sign may be that of a zero, which reals do not have.
bool may_divide_by_zero(Term term) {
  if (!term->is_a(kFunction) || term->args.empty()) return false;
  const std::string& op = term->symbol().meaning;
  const Term last = term->args.back();
  return (op == prim::Div || op == prim::Reciprocal || op == prim::Pow) &&
         term->symbol().name.find(".extended") != std::string::npos && !(positive(last)->is_literal(1));
}

/// It is not finite if an argument is not.
bool keeps_poles(Term term) {
  constexpr std::array kFunctions{prim::Ceil,  prim::Cos, prim::Floor, prim::Log,
                                  prim::Round, prim::Sin, prim::Sqrt};
  if (term->sort == kInt || term->sort == kBool) return false;
  return term->is(Kind::Add) || term->is(Kind::Mul) || term->is(Kind::Sum) || term->is(Kind::Choose) ||
         std::ranges::any_of(kFunctions, [&](Op name) { return term->calls(name); }) ||
         (term->is_a(kFunction) && term->symbol().from != DType::Unknown);
}

/// Runtimes differ in whether an extreme does, and any number to the power 0 is 1.
bool keeps_nan(Term term) {
  return keeps_poles(term) || term->is(Kind::Inverse) ||
         (term->is_a(kFunction) && term->sort != kInt && term->sort != kBool &&
          term->symbol().meaning != prim::Pow);
}

/// Of the functions whose domains the conditions do not spell out.
bool is_finite_constant(Term term) try {
  if (!term->is_a(kFunction) || !term->variables.empty() || (term->roles & ~(kTable | kFunction)) != 0)
    return false;
  Evaluator(*term->pool, DType::F64).real(term);
  return true;
} catch (const Rejected&) {
  return false;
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

Condition Lowering::own_condition(Term term) {
  const auto applies = [&](Op op) {
    return term->is_a(kFunction) && term->symbol().meaning == op &&
           lack_of(term->symbol()) == Lack::NanOrPole;
  };
  if (term->sort != kReal || is_finite_constant(term)) return {terms.truth(true), Lack::Never};
  if (term->is(Kind::Inverse) || applies(prim::Div)) return {nonzero(term->args.back()), Lack::NanOrPole};
  if (applies(prim::Sqrt)) return {non_negative(term->args[0]), Lack::NanOrPole};
  if (applies(prim::Log)) return {positive(term->args[0]), Lack::NanOrPole};
  const ValueId read = term->is_a(kValue) ? value_of(term->tag) : kNone;
  const Lack lack = read != kNone              ? miter_.lack(read)
                    : term->is_a(kValue)       ? Lack::Nan
                    : may_divide_by_zero(term) ? Lack::NanOrPole
                    : term->is_a(kFunction)    ? lack_of(term->symbol())
                                               : Lack::Never;
  if (lack == Lack::Never) return {terms.truth(true), Lack::Never};
  const Symbol& subject = term->symbol();
  const Term has_value = symbol({kValue, "has." + subject.name, kBool, {}, "has_value " + subject.meaning},
                                DType::Bool, term->args);
  if (term->is_a(kValue)) values_[has_value->tag] = read;
  return {term->calls(prim::Pow) ? either(positive(term->args[0]), has_value) : has_value, lack};
}

const std::vector<Condition>& Lowering::conditions(Term term) {
  if (const auto known = conditions_.find(term); known != conditions_.end()) return known->second;
  std::vector<Condition> found;
  const auto add = [&](Condition condition) {
    if (bounded_.contains(term)) condition.otherwise = std::min(condition.otherwise, Lack::Nan);
    if (!condition.holds->is_literal(1) && std::ranges::count(found, condition) == 0)
      found.push_back(condition);
    demand(found.size() <= kMostConditions, "the formulas are too large");
  };
  // If a choice may be made on NaN, it is not known which arm counts.
  const bool may_stray = term->is(Kind::Choose) && !conditions(term->args[0]).empty();
  TermList sure_conjuncts{terms.truth(true)};
  for (const Term arg : term->is(Kind::And) ? term->args : TermList()) {
    if (conditions(arg).empty()) sure_conjuncts.push_back(arg);
  }
  for (size_t i = 0; !term->is(Kind::Variable) && i < term->args.size(); ++i) {
    for (auto [holds, otherwise] : conditions(term->args[i])) {
      if (term->is(Kind::Choose) && i > 0)
        holds = implies(i == 1 ? term->args[0] : opposite(term->args[0]), holds);
      if (term->is(Kind::And)) holds = implies(make(Kind::And, sure_conjuncts), holds);
      if (term->is_reduction()) holds = for_each(term->args[1], holds);
      const bool is_lost = may_stray || !(otherwise == Lack::Nan ? keeps_nan(term) : keeps_poles(term));
      add({holds, is_lost ? Lack::Never : otherwise});
    }
  }
  // Where an operand has no value, what stands in for it must not excuse anything.
  Condition own = own_condition(term);
  for (const Condition& inner : found) {
    if (inner.otherwise == Lack::Never) own.holds = implies(inner.holds, own.holds);
  }
  add(own);
  return conditions_[term] = std::move(found);
}

void Lowering::requirements(const Scope& scope, NodeId id, Use use, TermList& found) {
  const Node& node = scope.node(id);
  const auto is_known = [&](ValueId value) { return value == kNone || scope.fact(value).is_known(); };
  if (node.is_parameter() || node.is(prim::NoOp) || node.is(prim::SequenceConstruct) ||
      (!node.results.empty() && std::ranges::all_of(node.results, is_known) &&
       std::ranges::all_of(node.operands, is_known)))
    return;
  const auto is_understood = [&](bool holds) {
    demand(holds || use == Use::Assumed, "proofs do not know when {} can fail", describe(scope.graph(), id));
    return holds;
  };
  if (node.def == nullptr || node.results.empty() || scope.fact(node.results[0]).undefined)
    return void(is_understood(false));
  const Fact& result = scope.fact(node.results[0]);
  if (!is_understood(!result.contested) || (use == Use::Assumed && is_unchecked(node))) return;
  if (node.is(prim::Select)) {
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
  const bool checks = node.def->has(kChecksElements) && is_integer(result.type.dtype);
  if (checks && (rule == nullptr || !rule->on_integers)) {
    is_understood(false);
  } else if (checks) {
    const auto [slot, holds, until, is_contested] = *rule->on_integers;
    const DType type = scope.fact(node.operands[slot]).type.dtype;
    if (node.opset <= until && !(is_contested && use == Use::Assumed) && is_understood(is_integer(type)))
      for_each_element(slot, [&, &holds = holds](Term element) { return holds(element, type); });
  }
  // Only of the forms that have a lowering is it known that the shape rule states every way to fail.
  for (const ValueId value :
       use == Use::Required && !node.is(prim::Identity) ? node.results : std::vector<ValueId>()) {
    is_understood(scope.fact(value).type.dims.has_value());
    Terms unused;
    Lowering over_reals(miter_, unused, Floats::Real, {});
    Lowering& trial = node.def->has(kRounds) || node.is(prim::MaxPool) ? over_reals : *this;
    trial.by_rule(scope, value, trial.variables(*scope.fact(value).type.dims));
  }
}

}  // namespace passproof::kernel
