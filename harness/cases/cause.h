// What tells one bug of a pass from another. It is an estimate, made without reading the pass.
#pragma once

#include <set>
#include <string>

#include "core/ir/graph.h"
#include "properties/verdict.h"

namespace passproof {

struct Cause {
  FailureKind kind = FailureKind::Value;
  /// The optimizer's pass without which the failure is gone, if one is known.
  std::string guilty;
  /// For an exception or a broken form: the complaint, less all that varies with the graph.
  std::string complaint;
  /// The operators of the minimized graph that no others can stand in for.
  std::set<std::string> ops;
  /// It takes an input that has an initializer. That one oversight shows in every pass that reads constants.
  bool needs_overridable = false;
  /// There was time to try the graph without each operator. Otherwise `ops` may hold bystanders.
  bool is_settled = true;
};

/// `found` is the bug `known` again: the same kind, pass and complaint, and the same operators, perhaps among
/// others.
bool explains(const Cause& known, const Cause& found);

/// The words of a message that do not depend on the graph: no names, operators, types or numbers.
std::string gist_of(std::string_view message, const Graph& graph);

/// One name for operators that optimizers treat alike, such as all reductions.
std::string family_of(const Node& node);
constexpr std::string_view kRandomFamily = "Random";

}  // namespace passproof
