#include "core/ops/guards.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <numeric>

#include "core/support/error.h"
#include "core/support/limits.h"
#include "core/support/strings.h"

namespace passproof {
namespace {

double floored_rest(double a, double b) { return a - b * std::floor(a / b); }
double truth(bool holds) { return holds ? 1 : 0; }
bool is_in_name(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' || letter == '.';
}

class GuardReader {
 public:
  GuardReader(std::string_view text, const Sizes& sizes) : whole_(text), rest_(text), sizes_(sizes) {}

  std::optional<double> read() {
    const double value = either();
    if (accept(""); !rest_.empty()) fail();
    return lacks_a_size_ ? std::nullopt : std::optional(value);
  }

 private:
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

  double either() {
    double value = both();
    while (accept("or")) value = std::max(truth(both() != 0), truth(value != 0));
    return value;
  }

  double both() {
    double value = comparison();
    while (accept("and")) value = std::min(truth(comparison() != 0), truth(value != 0));
    return value;
  }

  double comparison() {
    const bool is_negated = accept("not");
    double value = sum();
    if (accept("==")) {
      value = truth(value == sum());
    } else if (accept("!=")) {
      value = truth(value != sum());
    } else if (accept("<")) {
      value = truth(accept("=") ? value <= sum() : value < sum());
    } else if (accept(">")) {
      value = truth(accept("=") ? value >= sum() : value > sum());
    }
    return is_negated ? truth(value == 0) : value;
  }

  double sum() {
    double value = term();
    for (bool adds = false; (adds = accept("+")) || accept("-");) value += adds ? term() : -term();
    return value;
  }

  double term() {
    for (double value = factor();;) {
      if (accept("*")) {
        value *= factor();
      } else if (accept("/")) {
        value = accept("/") ? std::floor(value / factor()) : value / factor();
      } else if (accept("%")) {
        value = floored_rest(value, factor());
      } else {
        return value;
      }
    }
  }

  double factor() {
    limits().nesting.enforce(++depth_);
    double value = accept("-") ? -factor() : atom();
    if (accept("**")) value = std::pow(value, factor());
    --depth_;
    return value;
  }

  double atom() {
    const std::string_view word =
        rest_.substr(0, std::ranges::find_if_not(rest_, is_in_name) - rest_.begin());
    rest_.remove_prefix(word.size());
    if (accept("(")) {
      std::vector arguments{either()};
      while (accept(",")) arguments.push_back(either());
      if (!accept(")")) fail();
      return called(lower_case(word.substr(word.rfind('.') + 1)), arguments);
    }
    if (word.empty()) fail();
    if (double number = 0; std::isdigit(static_cast<unsigned char>(word[0])) != 0) {
      if (std::from_chars(word.begin(), word.end(), number).ptr != word.end()) fail();
      return number;
    }
    const auto found = sizes_.find(std::string(word));
    lacks_a_size_ = lacks_a_size_ || found == sizes_.end();
    return found == sizes_.end() ? 1 : static_cast<double>(found->second);
  }

  double called(std::string_view name, const std::vector<double>& arguments) const {
    const double first = arguments.front();
    if (name == "min" || name == "sym_min") return std::ranges::min(arguments);
    if (name == "max" || name == "sym_max") return std::ranges::max(arguments);
    if (name == "add") return std::reduce(arguments.begin(), arguments.end());
    if (name == "mul") return std::reduce(arguments.begin(), arguments.end(), 1.0, std::multiplies());
    if (arguments.size() == 2 && name == "mod") return floored_rest(first, arguments[1]);
    if (arguments.size() == 2 && name == "floordiv") return std::floor(first / arguments[1]);
    if (arguments.size() == 2 && name == "pow") return std::pow(first, arguments[1]);
    if (arguments.size() != 1) fail();
    if (name.empty() || name == "integer" || name == "float" || name == "sym_float") return first;
    if (name == "abs") return std::abs(first);
    if (name == "floor" || name == "ceil") return name == "floor" ? std::floor(first) : std::ceil(first);
    if (name == "trunc" || name == "int") return std::trunc(first);
    fail();
  }

  std::string_view whole_;
  std::string_view rest_;
  const Sizes& sizes_;
  bool lacks_a_size_ = false;
  int depth_ = 0;
};

}  // namespace

std::optional<double> evaluate_guard(std::string_view text, const Sizes& sizes) {
  return GuardReader(text, sizes).read();
}

}  // namespace passproof
