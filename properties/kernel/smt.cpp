#include "properties/kernel/smt.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>

#include "core/support/strings.h"

namespace passproof::kernel {
namespace {

using enum Kind;

// Z3 takes a few tenths of a second to read this much.
constexpr size_t kLongestQuery = 200'000;
// Outside IEEE 754 a float is a code. Codes are ordered as Max and Min order floats, and no number has this
// one.
constexpr const char* kNanCode = "0.5";

std::string number_text(Sort sort, const Rational& number) {
  std::string text = mpz_class(abs(number.get_num())).get_str() + (sort == kInt ? "" : ".0");
  if (number.get_den() != 1) text = fmt::format("(/ {} {}.0)", text, number.get_den().get_str());
  return number < 0 ? "(- " + text + ")" : text;
}

std::string applied(std::string_view function, const std::vector<std::string>& args) {
  return args.empty() ? std::string(function) : fmt::format("({} {})", function, join(args, " "));
}

/// It is a number that Z3 can work out.
bool is_numeral(Term term) { return term->variables.empty() && (term->roles & ~kTable) == 0; }

/// Empty if SMT-LIB has no such function.
std::string on_ieee(Term term, const std::vector<std::string>& args) {
  static const std::map<std::string_view, const char*> functions{{prim::Add, "fp.add RNE"},
                                                                 {prim::Mul, "fp.mul RNE"},
                                                                 {prim::Div, "fp.div RNE"},
                                                                 {prim::Neg, "fp.neg"},
                                                                 {prim::Less, "fp.lt"},
                                                                 {prim::LessOrEqual, "fp.leq"},
                                                                 {prim::Equal, "fp.eq"},
                                                                 {prim::Floor, "fp.roundToIntegral RTN"},
                                                                 {prim::Ceil, "fp.roundToIntegral RTP"},
                                                                 {prim::Round, "fp.roundToIntegral RNE"},
                                                                 {prim::IsNaN, "fp.isNaN"}};
  const Symbol& symbol = term->symbol();
  if (symbol.role != kFunction || args.empty() || !is_float(term->args[0]->sort)) return "";
  if (is_float(symbol.from) && is_float(term->sort))
    return fmt::format("((_ to_fp {}) RNE {})", smt_float_format(term->sort), args[0]);
  return functions.contains(symbol.meaning) ? applied(functions.at(symbol.meaning), args) : "";
}

/// {0} is the function's value, and {1} its operand. Empty if nothing is known of it.
std::string function_law(Term term) {
  static const std::map<std::string_view, const char*> laws{
      {prim::Exp, "(and (> {0} 0.0) (=> (= {1} 0.0) (= {0} 1.0)))"},
      {prim::Sqrt, "(and (>= {0} 0.0) (=> (> {1} 0.0) (> {0} 0.0)) (=> (= {1} 0.0) (= {0} 0.0)))"},
      {prim::Log, "(=> (> {1} 0.0) (and (= (> {0} 0.0) (> {1} 1.0)) (= (= {0} 0.0) (= {1} 1.0))))"},
      {prim::Pow, "(=> (> {1} 0.0) (> {0} 0.0))"},
      {prim::Cosh, "(>= {0} 1.0)"},
      {prim::Tanh, "(< (- 1.0) {0} 1.0)"},
      {prim::Erf, "(< (- 1.0) {0} 1.0)"},
      {prim::Sin, "(<= (- 1.0) {0} 1.0)"},
      {prim::Cos, "(<= (- 1.0) {0} 1.0)"},
      {prim::Floor, "(= {0} (to_real (to_int {1})))"},
      {prim::Ceil, "(= {0} (- (to_real (to_int (- {1})))))"},
      // Told that a rounded value is whole, Z3 may search for ever.
      {prim::Round,
       "(and (<= (- 0.5) (- {0} {1}) 0.5) (=> (>= {1} 0.0) (>= {0} 0.0)) (=> (<= {1} 0.0) (<= {0} 0.0)))"}};
  const Symbol& symbol = term->symbol();
  if (rounds_a_whole_number(term)) return "(= {0} {1})";
  if (laws.contains(symbol.name)) return laws.at(symbol.name);
  if (symbol.from == DType::Unknown || !is_number(term->sort) || !is_number(term->args[0]->sort)) return "";
  if (term->sort == kInt) {
    return fmt::format(
        "(=> (< {} {{1}} {}) (= {{0}} (ite (< {{1}} 0.0) (- (to_int (- {{1}}))) (to_int {{1}}))))",
        number_text(kReal, rational(symbol.least - 1)), number_text(kReal, rational(symbol.most + 1)));
  }
  // A cast keeps the sign, and the whole numbers that its type can hold.
  if (term->args[0]->sort == kReal)
    return "(and (=> (>= {1} 0.0) (>= {0} 0.0)) (=> (<= {1} 0.0) (<= {0} 0.0)))";
  return fmt::format(
      "(ite (> {{1}} {0}) (>= {{0}} {0}.0) (ite (< {{1}} (- {0})) (<= {{0}} (- {0}.0)) (= {{0}} (to_real "
      "{{1}}))))",
      static_cast<int64_t>(1 / unit_roundoff(symbol.to)));
}

}  // namespace

std::string Smt::sort_text(Sort sort) const {
  if (is_float(sort) && arithmetic_ == Arithmetic::Ieee)
    return fmt::format("(_ FloatingPoint {})", smt_float_format(sort));
  return sort == kBool ? "Bool" : sort == kInt ? "Int" : "Real";
}

std::string Smt::literal(Term term) const {
  if (term->value) return number_text(term->sort, *term->value);
  if (term->sort == kBool) return term->tag != 0 ? "true" : "false";
  if (arithmetic_ == Arithmetic::Ieee) {
    return fmt::format("((_ to_fp {}) RNE ((_ to_fp 11 53) #x{:016x}))", smt_float_format(term->sort),
                       static_cast<uint64_t>(term->tag));
  }
  const int64_t magnitude = term->tag & INT64_MAX;
  return std::isnan(std::bit_cast<double>(term->tag))
             ? kNanCode
             : number_text(kReal, rational(term->tag < 0 ? -1 - magnitude : magnitude));
}

std::string Smt::unknown(Term term) {
  const bool is_bounded = term->is(Variable) && !hidden_.contains(term);
  const std::string extent = is_bounded ? (*this)(term->args[0]) : "";
  const std::string name = fmt::format("{}{}",
                                       term->is(Variable)     ? "i"
                                       : term->is_reduction() ? kKindWords[static_cast<size_t>(term->kind)]
                                                              : "u",
                                       names_.size());
  if (commented_) comment(to_text(term));
  text_ += fmt::format("(declare-const {} {})\n", name, sort_text(term->sort));
  if (is_bounded) state(fmt::format("(and (<= 0 {0}) (< {0} {1}))", name, extent));
  return names_[term] = name;
}

std::string Smt::uninterpreted(const std::string& key, Term term, const Names& args) {
  const bool is_named = !term->is(Apply) || term->symbol().role == kFunction;
  const auto [entry, is_new] = functions_.try_emplace(
      key, fmt::format("{}.{}", is_named ? key : key.substr(0, key.find_first_of("0123456789")),
                       functions_.size()));
  if (is_new && commented_ && !is_named) comment(term->symbol().meaning);
  if (is_new) {
    text_ += fmt::format("(declare-fun {} ({}) {})\n", entry->second,
                         join(term->args, " ", [&](Term arg) { return sort_text(arg->sort); }),
                         sort_text(term->sort));
  }
  return applied(entry->second, args);
}

std::string Smt::spelled_table(Term term, const Names& args) const {
  const Tensor& table = term->symbol().table;
  TermList position;
  const std::function<std::string()> spell = [&] {
    const size_t axis = position.size();
    if (axis == args.size()) {
      const Term element = term->pool->make(Apply, position, term->tag);
      return literal(element->is(Literal) ? element : table_element(element));
    }
    const int64_t count = term->args[axis]->value ? 1 : table.shape()[axis];
    std::string text;
    for (int64_t i = 0; i < count; ++i) {
      position.push_back(term->args[axis]->value ? term->args[axis] : term->pool->index(i));
      text += i + 1 < count ? fmt::format("(ite (<= {} {}) {} ", args[axis], i, spell()) : spell();
      position.pop_back();
    }
    return text + std::string(count - 1, ')');
  };
  return spell();
}

void Smt::state_laws(Term term, const std::string& value, const Names& args) {
  const Symbol& symbol = term->symbol();
  if (symbol.role == kTable && term->sort == kReal) {
    // Of floats only the signs are stated, so that layers are alike.
    state(fmt::format("(or (and {1} (< {0} 0.0)) (and {2} (= {0} 0.0)) (and {3} (> {0} 0.0)))", value,
                      symbol.least < 0, !symbol.has_no_zero, symbol.most > 0));
  } else if (term->sort == kInt) {
    state(fmt::format("(<= {} {} {})", smt_integer(symbol.least), value, smt_integer(symbol.most)));
  }
  if (symbol.role == kValue && term->sort == kReal) elements_.push_back(value);
  if (symbol.role == kInfinity) infinities_.emplace_back(value, symbol.meaning == "inf");
  if (symbol.role != kFunction || args.empty()) return;
  if (const std::string law = function_law(term); !law.empty())
    state(fmt::format(fmt::runtime(law), value, args[0]));
  if (symbol.meaning == prim::Add || symbol.meaning == prim::Mul || symbol.meaning == prim::Equal)
    state(fmt::format("(= {} {})", value, uninterpreted(symbol.name, term, {args.rbegin(), args.rend()})));
}

std::string Smt::application(Term term, const Names& args) {
  const Symbol& symbol = term->symbol();
  const bool is_small = symbol.table.size() <= kLargestSpelledTable &&
                        (arithmetic_ != Arithmetic::Polynomial || term->sort != kReal);
  if (symbol.role == kTable &&
      (is_small || std::ranges::all_of(term->args, [](Term arg) { return arg->value.has_value(); })))
    return spelled_table(term, args);
  // Over the reals, a cast to the widest type only marks where a number came from.
  if (is_float(symbol.from) && symbol.to == DType::F64 && term->sort == kReal) return args[0];
  if (std::string text = arithmetic_ == Arithmetic::Ieee ? on_ieee(term, args) : ""; !text.empty())
    return text;
  const std::string value = uninterpreted(symbol.name, term, args);
  state_laws(term, value, args);
  return value;
}

std::string Smt::operation(Term term, const Names& args) {
  const auto unknown_factors = std::ranges::count_if(term->args, std::not_fn(is_numeral));
  const bool divides = term->is(Quotient) || term->is(Remainder);
  if (term->is(Mul) && unknown_factors > 1 && arithmetic_ == Arithmetic::Linear && term->sort == kReal) {
    const std::string value = uninterpreted(fmt::format("product{}", args.size()), term, args);
    for (size_t i = 0; args.size() == 2 && i < 2; ++i)
      state(fmt::format("(and (=> (= {1} 1.0) (= {0} {2})) (=> (= {1} 0.0) (= {0} 0.0)))", value, args[i],
                        args[1 - i]));
    return value;
  }
  if (divides && !(term->args[1]->value && *term->args[1]->value > 0)) {
    const std::string whole = term->is(Quotient) ? uninterpreted("quotient", term, args)
                                                 : (*this)(quotient(term->args[0], term->args[1]));
    const std::string rest = fmt::format("(- {} (* {} {}))", args[0], args[1], whole);
    state(fmt::format("(=> (> {1} 0) (and (<= 0 {0}) (< {0} {1}) (= (< {2} 0) (< {3} 0))))", rest, args[1],
                      whole, args[0]));
    return term->is(Quotient) ? whole : rest;
  }
  if (term->is(Inverse) && table_element(term->args[0]))
    return fmt::format("(ite (= {0} 0.0) 0.0 (/ 1.0 {0}))", args[0]);
  if (term->is(Inverse)) {
    const std::string value = uninterpreted("inverse", term, args);
    state(fmt::format("(and (= (> {0} 0.0) (> {1} 0.0)) (= (= {0} 0.0) (= {1} 0.0)))", value, args[0]));
    return value;
  }
  if (term->is(Wrap)) {
    const Wide lowest = lowest_integer(static_cast<DType>(term->tag));
    const Wide highest = highest_integer(static_cast<DType>(term->tag));
    return fmt::format("(ite (<= {1} {0} {2}) {0} (+ (mod (- {0} {1}) {3}) {1}))", args[0],
                       smt_integer(lowest), highest, highest - lowest + 1);
  }
  if ((term->is(Max) || term->is(Min)) && is_float(term->sort) && arithmetic_ == Arithmetic::Ieee) {
    return fmt::format("(ite (or (fp.isNaN {0}) ({2} {0} {1}) (and (fp.eq {0} {1}) ({3} {0}))) {0} {1})",
                       args[0], args[1], term->is(Max) ? "fp.gt" : "fp.lt",
                       term->is(Max) ? "fp.isPositive" : "fp.isNegative");
  }
  if (term->is(Max) || term->is(Min)) {
    std::string winner =
        fmt::format("(ite ({2} {0} {1}) {0} {1})", args[0], args[1], term->is(Max) ? '>' : '<');
    if (!is_float(term->sort)) return winner;
    return fmt::format("(ite (or (= {0} {2}) (= {1} {2})) {2} {3})", args[0], args[1], kNanCode, winner);
  }
  static const std::map<Kind, const char*> functions{
      {Add, "+"},      {Mul, "*"},     {Quotient, "div"}, {Remainder, "mod"}, {ToReal, "to_real"},
      {Choose, "ite"}, {AtMost, "<="}, {Equal, "="},      {And, "and"},       {Not, "not"}};
  return applied(functions.at(term->kind), args);
}

std::string Smt::operator()(Term term) {
  if (term->is(Literal)) return literal(term);
  if (const auto known = names_.find(term); known != names_.end()) return known->second;
  std::string definition;
  // A definition is taken out before it is followed, so that none can lead back to itself.
  if (auto defined = definitions_.extract(term)) {
    definition = (*this)(defined.mapped());
    if (names_.contains(term)) return names_.at(term);
    used_definitions_.insert(std::move(defined));
    if (commented_)
      comment(
          fmt::format("{}, which {}", to_text(term),
                      term->is_a(kStored) ? "AFTER stores for this" : "an earlier step shows to be this"));
  } else if (term->is(Variable) || term->is(Witness) || term->is_reduction() || hidden_.contains(term)) {
    return unknown(term);
  } else {
    Names args;
    for (const Term arg : term->args) args.push_back((*this)(arg));
    // An operand's definition may hold this very term.
    if (names_.contains(term)) return names_.at(term);
    definition = term->is(Apply) ? application(term, args) : operation(term, args);
  }
  demand(text_.size() <= kLongestQuery, "the formulas are too large for Z3");
  const std::string name = fmt::format("t{}", names_.size());
  text_ += fmt::format("(define-fun {} () {} {})\n", name, sort_text(term->sort), definition);
  return names_[term] = name;
}

void Smt::assume(Term statement) {
  if (statement->is(Equal)) {
    const auto used = used_definitions_.find(statement->args[0]);
    if (used != used_definitions_.end() && used->second == statement->args[1]) return;
    definitions_.erase(statement->args[0]);
  }
  state((*this)(statement));
}

Query Smt::query(std::string topic, std::string claim, const std::string& formula) const {
  std::string text = text_;
  for (const auto& [infinity, is_positive] : infinities_) {
    const auto beyond = [&, &name = infinity, sign = is_positive ? ">=" : "<="](const std::string& other) {
      text += fmt::format("(assert ({} {} {}))\n", sign, name, other);
    };
    beyond(number_text(kReal, Rational(largest_finite(DType::F64)) * (is_positive ? 2 : -2)));
    std::ranges::for_each(elements_, beyond);
  }
  const Difficulty difficulty = arithmetic_ == Arithmetic::Ieee ? Difficulty::Floats : Difficulty::Mixed;
  return {std::move(topic), std::move(claim), text + "(assert (not " + formula + "))\n", {}, difficulty};
}

}  // namespace passproof::kernel
