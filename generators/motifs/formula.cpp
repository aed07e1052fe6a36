#include "generators/motifs/formula.h"

#include <algorithm>
#include <map>

#include "core/eval/parts.h"
#include "core/support/strings.h"

namespace passproof {
namespace {

struct Term {
  std::string_view text;
  std::string_view word;
  bool repeats = false;
  std::vector<Term> arguments;

  /// A constant that takes its type from the operand beside it.
  bool is_dependent() const {
    return arguments.empty() && word.find_first_of("xyzpq@") == std::string_view::npos;
  }
};

Term parse(std::string_view& rest) {
  rest.remove_prefix(rest.find_first_not_of(' '));
  const std::string_view start = rest;
  Term term{.word = rest.substr(0, rest.find_first_of("'(),"))};
  rest.remove_prefix(term.word.size());
  term.repeats = rest.starts_with('\'');
  rest.remove_prefix(term.repeats ? 1 : 0);
  if (rest.starts_with('(')) {
    while (!rest.starts_with(')')) {
      rest.remove_prefix(1);
      term.arguments.push_back(parse(rest));
    }
    rest.remove_prefix(1);
  }
  term.text = start.substr(0, start.size() - rest.size());
  return term;
}

bool stands_for(std::string_view word, const Operator& op) {
  static const std::map<std::string_view, Family> families{
      {"unary", Family::Unary},   {"binary", Family::Binary}, {"compare", Family::Compare},
      {"layout", Family::Layout}, {"reduce", Family::Reduce}, {"row", Family::Row},
      {"window", Family::Window}};
  static const std::map<std::string_view, std::string_view> shorthands{
      {"mean", "ReduceMean"}, {"max", "ReduceMax"},  {"sum", "ReduceSum"},
      {"swap", "Transpose"},  {"undo", "Transpose"}, {"back", "Reshape"}};
  return word == "any" || word == op.name || (families.contains(word) && families.at(word) == op.family) ||
         (shorthands.contains(word) && shorthands.at(word) == op.name);
}

class FormulaBuilder {
 public:
  FormulaBuilder(Draft& draft, int terms)
      : draft_(draft),
        choices_(draft.choices),
        until_bend_(choices_.chance(terms > 4 ? 50 : 25) ? choices_.pick(terms) : -1) {}

  ValueId add(std::string_view text) {
    std::erase_if(values_, [](const auto& entry) {
      return entry.first.size() > 1 && entry.first.find('@') != std::string_view::npos;
    });
    return values_["@"] = build(parse(text), nullptr);
  }

 private:
  ValueId build(const Term& term, const Operator* reader) {
    if (const auto known = values_.find(term.text); known != values_.end()) return known->second;
    const Operator& op = meaning(term.word);
    std::vector<ValueId> operands(term.arguments.size(), kNone);
    ValueId beside = kNone;
    for (size_t slot = 0; slot < operands.size(); ++slot) {
      const Term& argument = term.arguments[slot];
      if (argument.is_dependent()) continue;
      beside = operands[slot] =
          argument.arguments.empty() ? leaf(argument.word, op, reader) : build(argument, &op);
    }
    for (size_t slot = 0; slot < operands.size(); ++slot) {
      if (operands[slot] != kNone) continue;
      const bool needs_x = beside == kNone || (op.name == "Where" && draft_.dtype(beside) == DType::Bool);
      operands[slot] = constant(term.arguments[slot].word, needs_x ? leaf("x", op, reader) : beside);
    }
    const ValueId result =
        bends() ? bent(term, op, std::move(operands)) : straight(term, op, std::move(operands));
    latest_[&op] = result;
    return values_[term.text] = result;
  }

  /// True for at most one term.
  bool bends() { return until_bend_-- == 0; }

  const Operator& meaning(std::string_view word) {
    const Operator*& op = meanings_[word];
    if (op != nullptr) return *op;
    if (std::islower(word.front()) != 0 && std::isdigit(word.back()) != 0) word.remove_suffix(1);
    const std::string_view chosen = choices_.one_of(split(word, '|'));
    op = &draft_.choose_operator([&](const Operator& candidate) { return stands_for(chosen, candidate); });
    return *op;
  }

  ValueId leaf(std::string_view word, const Operator& op, const Operator* reader) {
    if (!values_.contains("x"))
      values_["x"] = choices_.chance(50) ? draft_.fresh_subject(op, reader) : draft_.subject(op);
    const ValueId x = values_["x"];
    if (bends() && word != "p") return draft_.companion(x);
    if (values_.contains(word)) return values_[word];
    return values_[word] = word == "p"   ? draft_.variable(DType::Bool, draft_.dims(x))
                           : word == "q" ? draft_.random_constant(draft_.dtype(x), draft_.shape(x))
                                         : draft_.twin(x);
  }

  ValueId constant(std::string_view word, ValueId beside) {
    const DType dtype = draft_.dtype(beside);
    const int rank = draft_.rank(beside);
    const bool bend = bends();
    if (word == "k" && choices_.chance(12)) word = "s";
    if (word == "k" || (bend && choices_.chance(40))) return draft_.constant_partner(beside);
    // A single element with one axis more than the other operand raises the result's rank.
    if (word == "s")
      return draft_.random_constant(dtype, Shape(bend || choices_.chance(10) ? rank + 1 : 0, 1));
    if (word == "n") {
      Shape shape(choices_.between(0, rank + 1), 1);
      if (!shape.empty() && choices_.chance(40))
        shape[0] = std::ssize(shape) > rank ? 2 : draft_.size(beside, -std::ssize(shape));
      return draft_.constant(
          Tensor::of(dtype, shape, std::vector<double>(element_count(shape), choices_.pick(2))));
    }
    if (word == "v" || word == "c") {
      Shape shape(word == "v" ? 1 : std::max(rank - choices_.between(0, 1), 1), 1);
      shape[word == "c" && std::ssize(shape) == rank && rank > 1 ? 1 : 0] =
          draft_.size(beside, word == "v" ? -1 : 1);
      return bend ? draft_.variable(dtype, {shape.begin(), shape.end()}) : draft_.weights(dtype, shape);
    }
    const double number = std::stod(std::string(word));
    if (!bend) return draft_.number(dtype, number);
    if (choices_.chance(35)) return draft_.constant(Tensor::of(dtype, Shape(rank + 1, 1), {number}));
    return draft_.number(dtype, choices_.one_of({number + 1, number * 1.01 + 1e-4, -number, number / 2}));
  }

  ValueId straight(const Term& term, const Operator& op, std::vector<ValueId> operands) {
    const ValueId a = operands[0];
    if (term.repeats) return again(op, a);
    if (term.word == "mean" || term.word == "max" || term.word == "sum") return reduce_trailing(op, a);
    if (term.word == "swap" || term.word == "undo")
      return draft_.add(op.name, {a}, {{"perm", order_for(term.word, op, a)}});
    if (term.word == "back") {
      const ValueId x = values_.at("x");
      return draft_.add(op.name,
                        {a, choices_.chance(40) ? draft_.add("Shape", {x}) : draft_.list(draft_.shape(x))});
    }
    if (operands.size() == 1) return draft_.apply(op, a);
    if ((op.name == "Add" || op.name == "Mul") && choices_.chance(25)) std::swap(operands[0], operands[1]);
    // Neither is defined on all integers.
    require(is_float(draft_.dtype(a)) || (op.name != "Pow" && op.name != "BitShift"));
    return draft_.add(op.name, std::move(operands),
                      op.name == "Concat" ? Attributes{{"axis", draft_.axis(draft_.rank(a))}} : Attributes{});
  }

  ValueId bent(const Term& term, const Operator& op, std::vector<ValueId> operands) {
    const int way = choices_.pick(3);
    if (way == 0) {
      // A second reader keeps the value alive.
      const ValueId result = straight(term, op, std::move(operands));
      draft_.apply(draft_.choose_operator([&](const Operator& any) { return draft_.fits(any, result); }),
                   result);
      return result;
    }
    const Operator& other =
        way == 1 ? op : draft_.choose_operator([&](const Operator& any) { return any.family == op.family; });
    if (operands.size() == 1) return draft_.apply(other, operands[0]);
    if (way == 1) std::swap(operands.back(), operands[operands.size() - 2]);
    return straight(term, other, std::move(operands));
  }

  ValueId again(const Operator& op, ValueId operand) {
    require(latest_.contains(&op));
    const ValueId earlier = latest_.at(&op);
    Node node = draft_.graph().producer(earlier);
    require(node.bodies.empty() && node.is(Op(op.name)));
    const int index = draft_.graph().values[earlier].index;
    const int count = node.data_result_count();
    node.operands[0] = operand;
    const NodeId id = draft_.add(std::move(node), count);
    return draft_.graph().nodes[id].results[index];
  }

  ValueId reduce_trailing(const Operator& op, ValueId a) {
    if (trailing_.empty()) {
      const int end = choices_.chance(30) ? draft_.rank(a) : 0;
      trailing_ = axes_between(end - (draft_.rank(a) > 2 && choices_.chance(20) ? 2 : 1), end);
    }
    return draft_.add(op.name, {a, draft_.list(trailing_)}, {{"keepdims", 1}});
  }

  Ints order_for(std::string_view word, const Operator& transpose, ValueId a) {
    Ints order = axes_between(0, draft_.rank(a));
    require(order.size() > 1);
    if (word == "swap") {
      std::swap(order.back(), order[order.size() - 2]);
      return order;
    }
    const auto* forward = draft_.graph().producer(latest_.at(&transpose)).attribute<Ints>("perm");
    require(forward != nullptr && forward->size() == order.size());
    return inverse_of(*forward);
  }

  Draft& draft_;
  Choices& choices_;
  int until_bend_;
  std::map<std::string_view, ValueId> values_;
  std::map<std::string_view, const Operator*> meanings_;
  std::map<const Operator*, ValueId> latest_;
  Ints trailing_;
};

}  // namespace

ValueId add_formula(Draft& draft, std::string_view formula) {
  const auto terms =
      std::ranges::count_if(formula, [](char letter) { return letter == '(' || letter == ','; }) + 1;
  FormulaBuilder builder(draft, static_cast<int>(terms));
  ValueId result = kNone;
  for (const std::string_view text : split(formula, ';')) result = builder.add(text);
  return result;
}

}  // namespace passproof
