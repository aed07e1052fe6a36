#include "core/eval/guards.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "core/support/error.h"
#include "core/support/limits.h"
#include "core/support/strings.h"

namespace passproof {
namespace {

using SymbolMeanings = std::map<std::string_view, double (*)(double, double)>;

double truth(bool holds) { return holds ? 1 : 0; }

/// A function of one operand ignores the second.
const SymbolMeanings& meanings() {
  static const SymbolMeanings all{
      {"add", [](double a, double b) { return a + b; }},
      {"sub", [](double a, double b) { return a - b; }},
      {"mul", [](double a, double b) { return a * b; }},
      {"truediv", [](double a, double b) { return a / b; }},
      {"floordiv", [](double a, double b) { return std::floor(a / b); }},
      {"mod", [](double a, double b) { return a - b * std::floor(a / b); }},
      {"pow", [](double a, double b) { return std::pow(a, b); }},
      {"sym_min", [](double a, double b) { return std::min(a, b); }},
      {"sym_max", [](double a, double b) { return std::max(a, b); }},
      {"eq", [](double a, double b) { return truth(a == b); }},
      {"ne", [](double a, double b) { return truth(a != b); }},
      {"lt", [](double a, double b) { return truth(a < b); }},
      {"le", [](double a, double b) { return truth(a <= b); }},
      {"gt", [](double a, double b) { return truth(a > b); }},
      {"ge", [](double a, double b) { return truth(a >= b); }},
      {"and_", [](double a, double b) { return truth(a != 0 && b != 0); }},
      {"or_", [](double a, double b) { return truth(a != 0 || b != 0); }},
      {"sym_not", [](double a, double) { return truth(a == 0); }},
      {"neg", [](double a, double) { return -a; }},
      {"floor", [](double a, double) { return std::floor(a); }},
      {"ceil", [](double a, double) { return std::ceil(a); }},
      {"trunc", [](double a, double) { return std::trunc(a); }},
  };
  return all;
}

bool is_in_name(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' || letter == '.';
}

class GuardReader {
 public:
  explicit GuardReader(std::string_view text) : whole_(text), rest_(text) {}

  SizeExpression read() {
    SizeExpression expression = either();
    if (accept(""); !rest_.empty()) fail();
    return expression;
  }

 private:
  using Signs = std::initializer_list<std::pair<std::string_view, std::string_view>>;

  [[noreturn]] void fail() const {
    throw InputError("'{}' is no condition on sizes, such as (rows % 2 == 0); it cannot be read from '{}' on",
                     whole_, rest_);
  }

  bool accept(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(' '), rest_.size()));
    const bool runs_on = !token.empty() && is_in_name(token.back()) && rest_.size() > token.size() &&
                         is_in_name(rest_[token.size()]);
    if (!rest_.starts_with(token) || runs_on) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  SizeExpression applied(std::string_view function, SizeExpression first,
                         std::optional<SizeExpression> second = {}) {
    // Whatever walks the expression recurses.
    limits().nesting.enforce(++size_ / 32);
    SizeExpression result{meanings().find(function)->first};
    result.operands.push_back(std::move(first));
    if (second) result.operands.push_back(*std::move(second));
    return result;
  }

  /// Operands joined from left to right.
  SizeExpression chain(SizeExpression (GuardReader::*operand)(), Signs signs) {
    for (SizeExpression result = (this->*operand)();;) {
      const auto* sign = std::ranges::find_if(signs, [&](const auto& entry) { return accept(entry.first); });
      if (sign == signs.end()) return result;
      result = applied(sign->second, std::move(result), (this->*operand)());
    }
  }

  SizeExpression either() { return chain(&GuardReader::both, {{"or", "or_"}}); }
  SizeExpression both() { return chain(&GuardReader::comparison, {{"and", "and_"}}); }
  SizeExpression sum() { return chain(&GuardReader::term, {{"+", "add"}, {"-", "sub"}}); }
  SizeExpression term() {
    return chain(&GuardReader::factor, {{"*", "mul"}, {"//", "floordiv"}, {"/", "truediv"}, {"%", "mod"}});
  }

  SizeExpression comparison() {
    const bool is_negated = accept("not");
    SizeExpression result = sum();
    for (const auto& [sign, function] :
         Signs{{"==", "eq"}, {"!=", "ne"}, {"<=", "le"}, {">=", "ge"}, {"<", "lt"}, {">", "gt"}}) {
      if (!accept(sign)) continue;
      result = applied(function, std::move(result), sum());
      break;
    }
    return is_negated ? applied("sym_not", std::move(result)) : result;
  }

  SizeExpression factor() {
    limits().nesting.enforce(++depth_);
    SizeExpression result = accept("-") ? applied("neg", factor()) : atom();
    if (accept("**")) result = applied("pow", std::move(result), factor());
    --depth_;
    return result;
  }

  SizeExpression atom() {
    const std::string_view word =
        rest_.substr(0, std::ranges::find_if_not(rest_, is_in_name) - rest_.begin());
    rest_.remove_prefix(word.size());
    if (accept("(")) {
      std::vector arguments{either()};
      while (accept(",")) arguments.push_back(either());
      if (!accept(")")) fail();
      return called(lower_case(word.substr(word.rfind('.') + 1)), std::move(arguments));
    }
    if (word.empty()) fail();
    if (std::isdigit(static_cast<unsigned char>(word[0])) == 0) return {.name = std::string(word)};
    SizeExpression constant;
    if (std::from_chars(word.begin(), word.end(), constant.number).ptr != word.end()) fail();
    return constant;
  }

  SizeExpression called(std::string name, std::vector<SizeExpression> arguments) {
    const auto is_among = [&](std::initializer_list<std::string_view> names) {
      return std::ranges::count(names, name) > 0;
    };
    if (is_among({"min", "max"})) name.insert(0, "sym_");
    SizeExpression result = std::move(arguments[0]);
    if (is_among({"sym_min", "sym_max", "add", "mul"}) ||
        (arguments.size() == 2 && is_among({"mod", "floordiv", "pow"}))) {
      for (size_t i = 1; i < arguments.size(); ++i)
        result = applied(name, std::move(result), std::move(arguments[i]));
      return result;
    }
    if (arguments.size() != 1) fail();
    if (is_among({"", "integer", "float", "sym_float"})) return result;
    if (name == "abs") {
      size_ *= 2;
      return applied("sym_max", result, applied("neg", result));
    }
    if (!is_among({"floor", "ceil", "trunc", "int"})) fail();
    return applied(name == "int" ? "trunc" : name, std::move(result));
  }

  std::string_view whole_;
  std::string_view rest_;
  int depth_ = 0;
  int size_ = 0;
};

}  // namespace

SizeExpression SizeExpression::parse(std::string_view text) { return GuardReader(text).read(); }

std::set<std::string> SizeExpression::names() const {
  std::set<std::string> all;
  if (!name.empty()) all.insert(name);
  for (const SizeExpression& operand : operands) all.merge(operand.names());
  return all;
}

std::optional<double> SizeExpression::value(const Sizes& sizes) const {
  if (function.empty() && name.empty()) return number;
  if (function.empty())
    return sizes.contains(name) ? std::optional(static_cast<double>(sizes.at(name))) : std::nullopt;
  const std::optional<double> first = operands.front().value(sizes);
  const std::optional<double> second = operands.size() > 1 ? operands.back().value(sizes) : first;
  return first && second ? std::optional(meanings().at(function)(*first, *second)) : std::nullopt;
}

std::optional<Dim> SizeExpression::polynomial() const {
  if (!name.empty()) return Dim::symbol(name);
  if (function.empty())
    return number == std::trunc(number) && number <= kLargestDim
               ? std::optional<Dim>(static_cast<int64_t>(number))
               : std::nullopt;
  const std::optional<Dim> first = operands.front().polynomial();
  const std::optional<Dim> second = operands.size() > 1 ? operands.back().polynomial() : first;
  if (!first || !second) return std::nullopt;
  if (function == "neg") return -*first;
  if (function == "mul") return *first * *second;
  if (function == "add" || function == "sub") return function == "add" ? *first + *second : *first - *second;
  return std::nullopt;
}

}  // namespace passproof
