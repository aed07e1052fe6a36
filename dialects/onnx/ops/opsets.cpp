#include "dialects/onnx/ops/opsets.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <span>
#include <unordered_map>
#include <utility>

#include "core/eval/registry.h"
#include "core/ir/op_def.h"
#include "core/support/strings.h"

namespace passproof {
namespace {

struct Place {
  char mark;      ///< '=' if it is required, '?' if it is optional, and '*' if it is repeated.
  char variable;  ///< Places of one letter have one type, unless that is '_'.
  // One bit for each type's number.
  uint32_t tensors = 0;
  uint32_t sequences = 0;
};

struct OpsetRule {
  int since = 0;
  bool is_removed = false;
  std::array<std::vector<Place>, 2> places;  ///< Of the operands, and of the results.
  std::vector<std::string_view> attributes;  ///< A required one ends in '!'.
};

Place read_place(std::string_view word) {
  Place place{word[0], word[1]};
  const char* end = std::from_chars(word.begin() + 2, word.end(), place.tensors, 16).ptr;
  if (end != word.end()) std::from_chars(end + 1, word.end(), place.sequences, 16);
  return place;
}

/// A row is "NAME OPSET OPERANDS | RESULTS | ATTRIBUTES", or ends early where an opset removes the operator.
OpsetRule read_rule(const std::vector<std::string_view>& words) {
  OpsetRule rule{std::stoi(std::string(words[1])), words.size() == 2};
  size_t part = 0;
  for (const std::string_view word : std::span(words).subspan(2)) {
    if (word == "|") {
      ++part;
    } else if (part < rule.places.size()) {
      rule.places[part].push_back(read_place(word));
    } else {
      rule.attributes.push_back(word);
    }
  }
  return rule;
}

/// From the oldest to the newest.
std::span<const OpsetRule> rules_of(std::string_view domain, std::string_view op) {
  static const auto table = [] {
    std::unordered_map<std::string_view, std::vector<OpsetRule>> rules;
    for (const std::string_view row : {
#include "dialects/onnx/ops/opsets.inc"
         }) {
      const std::vector<std::string_view> words = split(row, ' ');
      rules[words[0]].push_back(read_rule(words));
    }
    return rules;
  }();
  const auto found = domain.empty() ? table.find(op) : table.find(qualified_name(domain, op));
  return found == table.end() ? std::span<const OpsetRule>() : found->second;
}

using Bindings = std::array<DType, 26>;

std::string place_violation(const Graph& graph, const Facts& facts, std::span<const ValueId> values,
                            const std::vector<Place>& places, std::string_view noun, Bindings& bound) {
  if (values.size() > places.size() && (places.empty() || places.back().mark != '*'))
    return fmt::format("it has at most {} {}s", places.size(), noun);
  for (size_t at = 0; at < std::max(values.size(), places.size()); ++at) {
    const Place& place = places[std::min(at, places.size() - 1)];
    if (at >= values.size() || values[at] == kNone || graph.values[values[at]].omitted) {
      if (place.mark == '=' || (place.mark == '*' && at < values.size()))
        return fmt::format("it needs {} {}", noun, at);
      continue;
    }
    const Type& type = facts[values[at]].type;
    if (type.dtype == DType::Unknown) continue;
    if (((type.is_sequence ? place.sequences : place.tensors) >> static_cast<int>(type.dtype) & 1U) == 0)
      return fmt::format("{} {} cannot be {}{}", noun, at, type.is_sequence ? "seq " : "",
                         to_string(type.dtype));
    if (place.variable == '_') continue;
    const DType earlier = std::exchange(bound[place.variable - 'A'], type.dtype);
    if (earlier != DType::Unknown && earlier != type.dtype)
      return fmt::format("{} {} must be {}, as an earlier operand is,", noun, at, to_string(earlier));
  }
  return "";
}

std::string attribute_violation(const Node& node, const OpsetRule& rule) {
  const auto name_of = [](std::string_view word) { return word.substr(0, word.find('!')); };
  for (const auto& [name, value] : node.attributes) {
    if (!name.starts_with("passproof_") && (node.def == nullptr || !node.def->has(kAnyAttribute)) &&
        std::ranges::count(rule.attributes, name, name_of) == 0)
      return fmt::format("it has no attribute '{}'", name);
  }
  for (const std::string_view word : rule.attributes) {
    if (word.ends_with('!') && !node.attributes.contains(name_of(word)) &&
        std::ranges::count(node.bodies, name_of(word), &Body::name) == 0)
      return fmt::format("it needs the attribute '{}'", name_of(word));
  }
  return "";
}

/// Runtimes take no operators of this domain but their own.
bool is_closed_domain(std::string_view domain) { return domain.empty() || domain == "ai.onnx.ml"; }

}  // namespace

std::array<size_t, 2> most_places(std::string_view domain, std::string_view op, int64_t opset) {
  const std::span<const OpsetRule> rules = rules_of(domain, op);
  const auto later = std::ranges::upper_bound(rules, opset, {}, &OpsetRule::since);
  if (later == rules.begin() || later[-1].is_removed) return {SIZE_MAX, SIZE_MAX};
  const auto most = [](const std::vector<Place>& places) {
    return !places.empty() && places.back().mark == '*' ? SIZE_MAX : places.size();
  };
  return {most(later[-1].places[0]), most(later[-1].places[1])};
}

bool is_reserved(std::string_view domain, std::string_view op, int64_t opset) {
  const std::span<const OpsetRule> rules = rules_of(domain, op);
  return rules.empty() ? is_closed_domain(domain) : !rules.back().is_removed || opset < rules.back().since;
}

bool has_same_schema(std::string_view domain, std::string_view op, int64_t opset, int64_t other) {
  const std::span<const OpsetRule> rules = rules_of(domain, op);
  return std::ranges::upper_bound(rules, opset, {}, &OpsetRule::since) ==
         std::ranges::upper_bound(rules, other, {}, &OpsetRule::since);
}

int newest_version_of(std::string_view domain) {
  if (domain.empty()) return kNewestOpset;
  return domain == "ai.onnx.ml" ? 5 : domain == "com.microsoft" || domain == "com.microsoft.nchwc" ? 1 : 0;
}

std::string opset_violation(const Graph& graph, const Node& node, const Facts& facts) {
  if (node.opset > newest_version_of(node.domain)) return "";
  const std::span<const OpsetRule> rules = rules_of(node.domain, node.op);
  if (rules.empty() && !is_closed_domain(node.domain)) return "";
  const auto later = std::ranges::upper_bound(rules, node.opset, {}, &OpsetRule::since);
  if (later == rules.begin() || later[-1].is_removed) return "there is no such operator";
  const OpsetRule& rule = later[-1];
  Bindings bound{};
  std::string violation =
      place_violation(graph, facts, std::span(node.operands).first(node.operands.size() - node.capture_count),
                      rule.places[0], "operand", bound);
  if (violation.empty())
    violation = place_violation(graph, facts, std::span(node.results).first(node.data_result_count()),
                                rule.places[1], "result", bound);
  return violation.empty() ? attribute_violation(node, rule) : violation;
}

}  // namespace passproof
