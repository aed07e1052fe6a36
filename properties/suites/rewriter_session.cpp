#include "properties/suites/rewriter_session.h"

#include <algorithm>

#include "core/eval/run.h"
#include "core/ir/queries.h"

namespace passproof {
namespace {

constexpr const char* kMessage = "by the checker";

bool is_small(const Fact& fact) {
  const std::optional<Shape> shape = fact.type.static_shape();
  return shape && element_count(*shape) < kFoldLimit;
}

}  // namespace

bool is_foldable(const Graph& graph, const Facts& facts, NodeId id) {
  const Node& node = graph.nodes[id];
  const auto is_constant = [&](ValueId value) {
    return value == kNone || graph.producer(value).is_constant();
  };
  if (node.operands.empty() || node.data_result_count() == 0 ||
      !std::ranges::all_of(node.operands, is_constant) || has_identity(node) || !node.bodies.empty() ||
      !std::ranges::all_of(node.results, [&](ValueId value) { return is_small(facts[value]); })) {
    return false;
  }
  const auto is_own_scratch = [&](const Output& output) {
    return graph.values[output.value].producer == id && graph.is_volatile(output.value);
  };
  Evaluation evaluation = start_run({});
  return std::ranges::all_of(apply(graph, id, facts, evaluation), &Fact::is_known) &&
         std::ranges::none_of(graph.outputs, is_own_scratch);
}

RewriterSession::RewriterSession(const Graph& graph, const Facts& facts, Violations& violations)
    : typed_{graph, facts},
      simplifier_(graph),
      rewriter_(typed_, simplifier_,
                [this](ValueId from, ValueId to, std::string_view message) {
                  events_.emplace_back(from, to, message);
                }),
      violations_(violations) {}

ValueId RewriterSession::stand_in_for(ValueId value) {
  return typed_.add_input("", {typed_.facts[value].type});
}

RewriterSession::Link RewriterSession::follow(ValueId value) const {
  Link chain{value, false};
  for (auto link = reference_.find(value); link != reference_.end(); link = reference_.find(chain.target)) {
    chain = {link->second.target, chain.manual || link->second.manual};
  }
  return chain;
}

bool RewriterSession::attempt(bool allowed, const std::string& what, const std::function<void()>& action) {
  for (size_t value = names_.size(); value < typed_.graph.values.size(); ++value)
    names_.push_back(typed_.graph.values[value].name);
  events_.clear();
  const int node_count = typed_.graph.node_count();
  try {
    action();
  } catch (const PassError& error) {
    expect(!allowed, "OK", "{} is refused: {}", what, error.what());
    expect(events_.empty() && typed_.graph.node_count() == node_count, "OK", "refusing {} changed the graph",
           what);
    return false;
  }
  expect(allowed, "OK", "{} should be an error", what);
  return allowed;
}

void RewriterSession::replace(ValueId old_value, ValueId new_value) {
  const auto existing = reference_.find(old_value);
  const bool conflict =
      existing != reference_.end() && existing->second.manual && existing->second.target != new_value;
  bool cycle = false;
  for (ValueId step = new_value; reference_.contains(step) && !cycle; step = reference_.at(step).target) {
    cycle = reference_.at(step).target == old_value;
  }
  const std::string what = fmt::format("replacing '{}'", describe_value(typed_.graph, old_value));
  if (!attempt(!conflict && !cycle, what, [&] { rewriter_.replace(old_value, new_value, kMessage); })) return;

  reference_[old_value] = {new_value, true};
  expect(events_ == std::vector{Event{old_value, new_value, kMessage}}, "R5", "{} fires the wrong callbacks",
         what);
  if (names_[new_value].empty()) names_[new_value] = names_[old_value];
  expect(typed_.graph.values[new_value].name == names_[new_value], "R4",
         "after {}, its replacement has the wrong name", what);
}

void RewriterSession::check_copy(NodeId op, const std::vector<ValueId>& results, ValueId first_new) {
  const Graph& graph = typed_.graph;
  const std::vector<ValueId>& old_results = graph.nodes[op].results;
  std::vector<Event> expected;
  for (size_t i = 0; i < std::min(old_results.size(), results.size()); ++i) {
    expected.emplace_back(old_results[i], results[i], "");
    reference_[old_results[i]] = {results[i], false};
    // One constant may stand for several results, and then has the name of one of them.
    if (std::ranges::count(results, results[i]) > 1) continue;
    const bool keeps_name = results[i] < first_new && !names_[results[i]].empty();
    const std::string& name = names_[keeps_name ? results[i] : old_results[i]];
    expect(graph.values[results[i]].name == name, "R4", "after rebuilding {}, '{}' should be named '{}'",
           describe(graph, op), describe_value(graph, results[i]), name);
  }
  for (const ValueId result : results) {
    if (result < first_new) names_[result] = graph.values[result].name;
  }
  expect(events_ == expected, "R5", "rebuilding {} fires the wrong callbacks", describe(graph, op));
}

void RewriterSession::check_folded(NodeId op, const std::vector<ValueId>& results) {
  const Graph& graph = typed_.graph;
  const auto is_returned = [&](ValueId value) {
    return std::ranges::count(graph.outputs, value, &Output::value) > 0;
  };
  const std::vector<ValueId>& old_results = graph.nodes[op].results;
  if (results.empty() ||
      std::any_of(old_results.end() - graph.nodes[op].scratch_count, old_results.end(), is_returned))
    return;
  const NodeId copy = graph.values[results[0]].producer;
  const bool is_copy = graph.nodes[copy].origin == graph.nodes[op].origin;
  expect(!is_copy || !is_foldable(graph, typed_.facts, copy), "R6",
         "{} has only constant operands, but is not folded", describe(graph, op));
}

std::vector<ValueId> RewriterSession::rebuild(NodeId op) {
  const Node& node = typed_.graph.nodes[op];
  std::vector<ValueId> old_results = node.results;
  const bool affected =
      std::ranges::any_of(node.operands, [&](ValueId operand) { return reference_.contains(operand); }) ||
      std::ranges::any_of(node.control, [&](NodeId earlier) { return rebuilt_.contains(earlier); });
  const bool conflict = affected && std::ranges::any_of(old_results, [&](ValueId result) {
                          return reference_.contains(result) && reference_.at(result).manual;
                        });
  const std::string what = "rebuilding " + describe(typed_.graph, op);
  const ValueId first_new = typed_.graph.value_count();
  std::vector<ValueId> results;
  if (!attempt(!conflict, what, [&] { results = rewriter_.rebuild(op); })) return old_results;
  if (!affected) {
    expect(results == old_results && events_.empty() && typed_.graph.value_count() == first_new, "R3",
           "{} touches it, though nothing changed", what);
    return old_results;
  }
  rebuilt_.insert(op);
  check_copy(op, results, first_new);
  check_folded(op, results);

  const int node_count = typed_.graph.node_count();
  std::vector<ValueId> again;
  if (attempt(true, what + " again", [&] { again = rewriter_.rebuild(op); })) {
    expect(again == results && typed_.graph.node_count() == node_count, "R3",
           "{} twice in a row makes another copy", what);
  }
  return results;
}

void RewriterSession::check_lookup(ValueId value) {
  const Link expected = follow(value);
  expect(
      rewriter_.lookup(value) == expected.target && rewriter_.is_manually_replaced(value) == expected.manual,
      "R5", "looking up '{}' differs from following its records", describe_value(typed_.graph, value));
}

Graph RewriterSession::finish() {
  for (const auto& record : reference_) check_lookup(record.first);
  rewriter_.commit();
  const Graph& graph = typed_.graph;
  std::vector<bool> reachable(graph.values.size());
  for (const Output& output : graph.outputs) reachable[output.value] = true;
  for (ValueId value = graph.value_count() - 1; value >= 0; --value) {
    if (!reachable[value]) continue;
    expect(!reference_.contains(value), "R2", "the replaced value '{}' still reaches an output",
           describe_value(graph, value));
    for (const ValueId operand : graph.producer(value).operands) {
      if (operand != kNone) reachable[operand] = true;
    }
  }
  return rewriter_.swept();
}

}  // namespace passproof
