// Drives a Rewriter beside a naive reference map, and notes every way in which the two disagree.
#pragma once

#include <map>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "core/passes/simplify.h"
#include "core/support/error.h"

namespace passproof {

/// The first violation of each property, by its name.
using Violations = std::map<std::string, std::string>;

class RewriterSession {
 public:
  RewriterSession(const Graph& graph, const Facts& facts, Violations& violations);
  RewriterSession(const RewriterSession&) = delete;
  RewriterSession& operator=(const RewriterSession&) = delete;

  TypedGraph& typed() { return typed_; }
  /// A new, unnamed input of the same type.
  ValueId stand_in_for(ValueId value);

  /// Each expects an error exactly where the specification calls for one.
  void replace(ValueId old_value, ValueId new_value);
  std::vector<ValueId> rebuild(NodeId op);
  void check_lookup(ValueId value);

  /// Commits, and returns what is left.
  Graph finish();

 private:
  struct Link {
    ValueId target;
    bool manual;
  };
  using Event = std::tuple<ValueId, ValueId, std::string>;

  template <class... Args>
  void expect(bool holds, const char* property, fmt::format_string<Args...> format, Args&&... args) {
    if (!holds) violations_.emplace(property, fmt::format(format, std::forward<Args>(args)...));
  }
  /// False if the action threw.
  bool attempt(bool allowed, const std::string& what, const std::function<void()>& action);
  Link follow(ValueId value) const;
  void check_copy(NodeId op, const std::vector<ValueId>& results, ValueId first_new);
  void check_folded(NodeId op, const std::vector<ValueId>& results);

  TypedGraph typed_;
  Simplifier simplifier_;
  Rewriter rewriter_;
  Violations& violations_;
  std::map<ValueId, Link> reference_;
  std::set<NodeId> rebuilt_;
  std::vector<Event> events_;
  /// The name of each value when it was last looked at.
  std::vector<std::string> names_;
};

/// An operator without identity or bodies, on constants, whose results are defined and small.
bool is_foldable(const Graph& graph, const Facts& facts, NodeId id);

}  // namespace passproof
