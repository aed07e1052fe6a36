#include "core/eval/assumptions.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "core/eval/guards.h"
#include "core/support/error.h"
#include "core/support/strings.h"

namespace passproof {
namespace {

template <class Number>
std::optional<Number> whole_word_as(std::string_view word) {
  Number number{};
  const auto [end, error] = std::from_chars(word.begin(), word.end(), number);
  return error == std::errc() && end == word.end() ? std::optional(number) : std::nullopt;
}

std::string_view trimmed(std::string_view word) {
  word.remove_prefix(std::min(word.find_first_not_of(' '), word.size()));
  return word.substr(0, word.find_last_not_of(' ') + 1);
}

/// NaN unless it is a number. A whole one is not rounded.
long double read_bound(std::string_view word) {
  if (const auto whole = whole_word_as<int64_t>(trimmed(word))) return static_cast<long double>(*whole);
  if (const auto whole = whole_word_as<uint64_t>(trimmed(word))) return static_cast<long double>(*whole);
  return whole_word_as<double>(trimmed(word)).value_or(NAN);
}

std::string bound_text(long double bound) {
  const auto nearest = static_cast<double>(bound);
  return nearest == bound ? fmt::format("{}", nearest) : fmt::format("{}", static_cast<Wide>(bound));
}

Dim read_polynomial(std::string_view text) {
  const auto complain = [&] {
    return InputError("'{}' is no sum of products of dimensions and whole numbers, such as past+seq or 2",
                      text);
  };
  if (std::ranges::count(text, '+') + 1 != std::ssize(split(text, '+'))) throw complain();
  Dim sum = 0;
  for (const std::string_view term : split(text, '+')) {
    if (std::ranges::count(term, '*') + 1 != std::ssize(split(term, '*'))) throw complain();
    Dim product = 1;
    for (const std::string_view factor : split(term, '*')) {
      const std::optional<int32_t> number = whole_word_as<int32_t>(trimmed(factor));
      if (trimmed(factor).empty() || number.value_or(0) < 0) throw complain();
      product = product * (number ? Dim(*number) : Dim::symbol(std::string(trimmed(factor))));
    }
    sum = sum + product;
  }
  if (sum.has_unknown()) throw complain();
  return sum;
}

/// The symbols of a graph's inputs, by name.
std::map<std::string, Dim> symbols_in(const Facts& inputs) {
  std::map<std::string, Dim> symbols;
  for (const Fact& input : inputs) {
    for (const Dim& dim : input.type.dims.value_or(Dims{})) symbols.emplace(dim.symbol_name(), dim);
  }
  symbols.erase("");
  return symbols;
}

Dim resolved(const std::string& name, const std::map<std::string, Dim>& symbols,
             const Assumptions& assumptions, size_t depth = 0) {
  if (!symbols.contains(name)) {
    throw InputError("no input has a dimension named '{}'; {}", name,
                     symbols.empty()
                         ? "all are fixed"
                         : "they are " + join(symbols, ", ", [](const auto& entry) { return entry.first; }));
  }
  if (!assumptions.dims.contains(name)) {
    const Dim::Atom& own = *symbols.at(name).as_atom();
    const auto least = assumptions.least_sizes.find(name);
    const auto most = assumptions.most_sizes.find(name);
    const int64_t lower = std::max(own.least, least == assumptions.least_sizes.end() ? 0 : least->second);
    const int64_t upper = std::min(own.most, most == assumptions.most_sizes.end() ? own.most : most->second);
    if (lower > upper)
      throw InputError("the dimension '{}' cannot be at least {} and at most {}", name, lower, upper);
    return Dim::symbol(name, lower, own.inputs, upper);
  }
  if (depth > assumptions.dims.size()) throw InputError("the dimension '{}' is defined by itself", name);
  const Dim& polynomial = assumptions.dims.at(name);
  Dim sum = polynomial.constant();
  for (const Dim::Term& term : polynomial.terms()) {
    Dim product = term.coefficient;
    for (const auto& factor : term.factors)
      product = product * resolved(factor->name, symbols, assumptions, depth + 1);
    sum = sum + product;
  }
  return sum;
}

/// With those that follow a `...`.
std::map<std::string, Dim> symbols_in(const Graph& graph) {
  Facts inputs = input_facts(graph);
  for (const Input& input : graph.inputs)
    inputs.push_back({{.dims = graph.values[input.value].declared.value_or(Type{}).last_dims}});
  return symbols_in(inputs);
}

bool is_one_integer(const Type& type) { return type.dtype == DType::I64 && type.dims == Dims{}; }

bool is_about(const SizeExpression& guard, const Graph& graph) {
  const std::map<std::string, Dim> symbols = symbols_in(graph);
  return std::ranges::all_of(guard.names(), [&](const std::string& name) {
    return symbols.contains(name) || std::ranges::any_of(graph.inputs, [&](const Input& input) {
             return graph.values[input.value].name == name &&
                    is_one_integer(graph.values[input.value].declared.value_or(Type{}));
           });
  });
}

/// A bound that lets through just the numbers of the type that are above `bound`.
long double strictly_above(long double bound, DType type) {
  if (!is_float(type)) return std::floor(bound) + 1;
  const auto nearest = static_cast<double>(bound);
  if (round_to(type, nearest) != nearest) return nearest;
  return std::max(std::nextafter(nearest, HUGE_VAL),
                  nearest + std::max(smallest_subnormal(type), std::abs(nearest) * unit_roundoff(type) / 2));
}

/// "x>0", "x<=1" or "N>=2".
void add_inequality(std::string_view text, size_t sign, const Graph& graph, Assumptions& assumptions) {
  const std::string name(text.substr(0, sign));
  const bool is_strict = !text.substr(sign + 1).starts_with('=');
  const double side = text[sign] == '>' ? 1 : -1;
  const long double bound = read_bound(text.substr(sign + (is_strict ? 1 : 2)));
  if (!std::isfinite(bound))
    throw InputError("'{}' does not compare with a number, as x > 0 and N >= 2 do", text);
  const auto input =
      std::ranges::find(graph.inputs, name, [&](const Input& any) { return graph.values[any.value].name; });
  if (input == graph.inputs.end()) {
    const long double whole = side * (is_strict ? std::floor(side * bound) + 1 : std::ceil(side * bound));
    return assumptions.add_dim(fmt::format("{}{}={}", name, text[sign], bound_text(whole)));
  }
  const long double limit =
      is_strict
          ? side * strictly_above(side * bound, graph.values[input->value].declared.value_or(Type{}).dtype)
          : bound;
  assumptions.add(side > 0 ? fmt::format("{}={}:inf", name, bound_text(limit))
                           : fmt::format("{}=-inf:{}", name, bound_text(limit)));
}

}  // namespace

void Assumptions::add_dim(std::string_view text) {
  if (text.starts_with('(')) {
    guards.emplace(text, SizeExpression::parse(text));
    return;
  }
  const size_t equals = text.rfind('=');
  if (equals == std::string_view::npos)
    throw InputError("'{}' is not of the form batch=2 or total=past+seq", text);
  if (const bool is_lower = text.substr(0, equals).ends_with('>');
      is_lower || text.substr(0, equals).ends_with('<')) {
    const int32_t size = whole_word_as<int32_t>(trimmed(text.substr(equals + 1))).value_or(-1);
    if (size < 0) throw InputError("'{}' is not of the form seq>=2 or seq<=512", text);
    int64_t& bound = (is_lower ? least_sizes : most_sizes)
                         .try_emplace(std::string(trimmed(text.substr(0, equals - 1))), size)
                         .first->second;
    bound = is_lower ? std::max<int64_t>(bound, size) : std::min<int64_t>(bound, size);
    return;
  }
  const std::string name(trimmed(text.substr(0, equals)));
  const Dim size = read_polynomial(text.substr(equals + 1));
  if (dims.emplace(name, size).first->second != size)
    throw InputError("the dimension '{}' is given two sizes", name);
}

void Assumptions::add(std::string_view text) {
  if (text == "masks" || text == "moved-weights") {
    (text == "masks" ? masks : moved_weights) = true;
    return;
  }
  const size_t equals = text.rfind('=');
  const std::vector<std::string_view> bounds = split(text.substr(equals + 1), ':');
  const auto bound = [&](size_t i) { return bounds.size() == 2 ? read_bound(bounds[i]) : NAN; };
  if (equals == std::string_view::npos || !(bound(1) - bound(0) >= 0) ||
      (std::isinf(bound(0)) && std::isinf(bound(1))))
    throw InputError(
        "'{}' is neither 'masks', 'moved-weights' nor an input with a lower and an upper bound, as in "
        "NAME=0:1",
        text);
  auto& [name, range] = *ranges.try_emplace(std::string(text.substr(0, equals)), -HUGE_VAL, HUGE_VAL).first;
  range = {std::max(range.first, bound(0)), std::min(range.second, bound(1))};
  if (range.first > range.second)
    throw InputError("the ranges that are assumed of '{}' have no number in common", name);
}

Assumptions with_stated(Assumptions assumptions, const Graph& graph) {
  for (const std::string& text : graph.assumed) {
    const size_t equals = text.rfind('=');
    if (text.starts_with('(')) {
      assumptions.add_dim(text);
    } else if (equals != std::string::npos && text.find(':', equals) != std::string::npos) {
      assumptions.add(text);
    } else if (const size_t sign = text.find_last_of("<>"); sign != std::string::npos) {
      add_inequality(text, sign, graph, assumptions);
    } else {
      equals == std::string::npos ? assumptions.add(text) : assumptions.add_dim(text);
    }
  }
  return assumptions;
}

std::vector<std::string> Assumptions::statements() const {
  std::vector<std::string> all = flags();
  for (std::string& flag : all) flag.erase(0, flag.find(' ') + 1);
  return all;
}

std::vector<std::string> Assumptions::flags() const {
  std::vector<std::string> all;
  all.reserve(dims.size() + least_sizes.size() + most_sizes.size() + guards.size() + ranges.size() + 2);
  for (const auto& [name, least] : least_sizes) all.push_back(fmt::format("--dim {}>={}", name, least));
  for (const auto& [name, most] : most_sizes) all.push_back(fmt::format("--dim {}<={}", name, most));
  for (const auto& guard : guards) all.push_back("--dim " + guard.first);
  for (const auto& [name, dim] : dims) all.push_back(fmt::format("--dim {}={}", name, to_string(dim)));
  for (const auto& [name, range] : ranges)
    all.push_back(fmt::format("--assume {}={}:{}", name, bound_text(range.first), bound_text(range.second)));
  if (masks) all.emplace_back("--assume masks");
  if (moved_weights) all.emplace_back("--assume moved-weights");
  return all;
}

void check_assumptions(const Graph& graph, const Assumptions& assumptions) {
  const Facts inputs = input_facts(graph);
  for (const auto& entry : assumptions.dims) resolved(entry.first, symbols_in(graph), assumptions);
  for (const auto& entry : assumptions.least_sizes) resolved(entry.first, symbols_in(graph), assumptions);
  for (const auto& entry : assumptions.most_sizes) resolved(entry.first, symbols_in(graph), assumptions);
  for (const auto& [text, guard] : assumptions.guards) {
    if (!is_about(guard, graph))
      throw InputError("{} names something that is no dimension of an input", text);
  }
  for (const auto& [name, range] : assumptions.ranges) {
    const auto input =
        std::ranges::find(graph.inputs, name, [&](const Input& any) { return graph.values[any.value].name; });
    if (input == graph.inputs.end()) throw InputError("the graph has no input named '{}'", name);
    const DType dtype = inputs[input - graph.inputs.begin()].type.dtype;
    const long double least = is_float(dtype) ? range.first : std::ceil(range.first);
    const bool is_empty =
        is_float(dtype)
            ? least > largest_finite(dtype) || range.second < -largest_finite(dtype)
            : !is_computable(dtype) ||
                  least > std::min(range.second, static_cast<long double>(highest_integer(dtype))) ||
                  range.second < static_cast<long double>(lowest_integer(dtype));
    if (is_empty)
      throw InputError("the input '{}' is {}, so no element lies from {} to {}", name, to_string(dtype),
                       bound_text(range.first), bound_text(range.second));
  }
}

Assumptions applicable_to(const Graph& graph, Assumptions assumptions) {
  const std::map<std::string, Dim> symbols =
      assumptions.limits_sizes() ? symbols_in(graph) : assumptions.dims;
  std::erase_if(assumptions.least_sizes, [&](const auto& entry) { return !symbols.contains(entry.first); });
  std::erase_if(assumptions.most_sizes, [&](const auto& entry) { return !symbols.contains(entry.first); });
  std::erase_if(assumptions.guards, [&](const auto& guard) { return !is_about(guard.second, graph); });
  std::erase_if(assumptions.dims, [&](const auto& entry) {
    const auto is_missing = [&](const auto& factor) { return !symbols.contains(factor->name); };
    return !symbols.contains(entry.first) ||
           std::ranges::any_of(entry.second.terms(), [&](const Dim::Term& term) {
             return std::ranges::any_of(term.factors, is_missing);
           });
  });
  std::erase_if(assumptions.ranges, [&](const auto& entry) {
    return std::ranges::none_of(
        graph.inputs, [&](const Input& input) { return graph.values[input.value].name == entry.first; });
  });
  return assumptions;
}

Facts assumed_inputs(const Graph& graph, const Assumptions& assumptions, EmptyDims empty) {
  Facts inputs = input_facts(graph, empty);
  if (!assumptions.limits_sizes()) return inputs;
  const std::map<std::string, Dim> symbols = symbols_in(inputs);
  for (Fact& input : inputs) {
    for (Dim& dim : input.type.dims ? std::span(*input.type.dims) : std::span<Dim>()) {
      if (symbols.contains(dim.symbol_name())) dim = resolved(dim.symbol_name(), symbols, assumptions);
    }
  }
  return inputs;
}

Facts pinned(Facts arguments, const Sizes& sizes) {
  for (Fact& argument : arguments) {
    for (size_t axis = 0; argument.type.dims && axis < argument.type.dims->size(); ++axis) {
      Dim& dim = (*argument.type.dims)[axis];
      if (const std::optional<int64_t> size = evaluate(dim, sizes)) dim = *size;
    }
  }
  return arguments;
}

bool meets_assumptions(const Graph& graph, const std::vector<Tensor>& inputs,
                       const Assumptions& assumptions) {
  if (!assumptions.limits_sizes() && assumptions.ranges.empty()) return true;
  const Facts declared = input_facts(graph);
  Sizes sizes;
  for (size_t position = 0; position < inputs.size(); ++position) {
    const Tensor& input = inputs[position];
    const Value& value = graph.values[graph.inputs[position].value];
    const Dims dims =
        declared[position].type.dims.value_or(value.declared.value_or(Type{}).last_dims.value_or(Dims{}));
    for (int64_t back = 1; back <= std::min<int64_t>(std::ssize(dims), input.rank()); ++back)
      sizes[dims.end()[-back].symbol_name()] = input.shape().end()[-back];
    const std::string& name = value.name;
    if (is_one_integer(declared[position].type)) sizes.emplace(name, input.index(0));
    const auto range = assumptions.ranges.find(name);
    for (int64_t at = 0; range != assumptions.ranges.end() && at < input.size(); ++at) {
      const long double element =
          is_integer(input.dtype()) ? static_cast<long double>(input.integer(at)) : input.real(at);
      if (!(element >= range->second.first && element <= range->second.second)) return false;
    }
  }
  return assumptions.allow(sizes);
}

bool Assumptions::allow(const Sizes& sizes) const {
  const auto holds = [&](const auto& bounds, auto compare) {
    return std::ranges::all_of(bounds, [&](const auto& entry) {
      return !sizes.contains(entry.first) || compare(sizes.at(entry.first), entry.second);
    });
  };
  return holds(least_sizes, std::greater_equal()) && holds(most_sizes, std::less_equal()) &&
         holds(dims, [&](int64_t size, const Dim& dim) { return evaluate(dim, sizes) == size; }) &&
         std::ranges::all_of(guards, [&](const auto& guard) { return guard.second.value(sizes) != 0; });
}

Assumptions with_sizes_from(int64_t least, Assumptions assumptions, const Graph& graph) {
  for (const Input& input : least > 1 ? graph.inputs : std::vector<Input>()) {
    for (const Dim& dim : graph.values[input.value].declared.value_or(Type{}).dims.value_or(Dims{})) {
      const std::string symbol = dim.symbol_name();
      if (!symbol.empty() && !assumptions.dims.contains(symbol) && !assumptions.most_sizes.contains(symbol))
        assumptions.least_sizes.emplace(symbol, least);
    }
  }
  return assumptions;
}

}  // namespace passproof
