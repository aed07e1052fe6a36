// The Rewriter lets an optimization replace single values while it rebuilds their dependents.
//
// It never edits an operator: it appends copies, and keeps a map from old values to new ones. A driver
// visits the operators in order, calls `rebuild` on each, and only then may `replace` its results.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/eval/typed_graph.h"

namespace passproof {

/// Puts a copy of an operator into the graph, or finds something equivalent.
class Inserter {
 public:
  virtual ~Inserter() = default;
  /// `copy` is `original` with new operands and control predecessors. The values returned may exist already,
  /// and may be fewer or more than the original's results. This one just appends the copy.
  virtual std::vector<ValueId> insert(TypedGraph& graph, NodeId original, Node copy);
};

/// Each error is a PassError, and leaves both the map and the graph as they were.
class Rewriter {
 public:
  /// Called for each recording. An automatic one has no message.
  using Callback = std::function<void(ValueId old_value, ValueId new_value, std::string_view message)>;

  Rewriter(TypedGraph& graph, Inserter& inserter, Callback callback = nullptr)
      : graph_(graph), inserter_(inserter), callback_(std::move(callback)) {}

  /// The end of the value's chain of records.
  ValueId lookup(ValueId value) { return resolve(value).end; }
  /// Whether any link of that chain is manual.
  bool is_manually_replaced(ValueId value) { return resolve(value).manual; }

  /// Manual replacement. It overrides an automatic record, and may repeat a manual one. A different second
  /// target, a cycle, a different type or shape, and a volatile `old_value` are errors.
  void replace(ValueId old_value, ValueId new_value, std::string_view message = "");

  /// Automatic replacement: if an operand was replaced, or a control predecessor rebuilt, inserts a copy and
  /// records its results. Returns the values that now stand for the operator's results.
  std::vector<ValueId> rebuild(NodeId op);

  /// Replaces each graph output by its lookup.
  void commit();

  /// The graph without the operators that neither an output nor a current effect needs.
  Graph swept() const;

 private:
  struct Record {
    ValueId target = kNone;
    bool manual = false;
    /// Further along the chain than `target`, past manual links only: those alone can never be overwritten.
    ValueId shortcut = kNone;
  };

  struct Resolution {
    ValueId end;
    bool manual;
  };

  /// The latest copy of an operator.
  struct Copy {
    std::vector<ValueId> operands;
    std::vector<NodeId> control;
    std::vector<ValueId> results;
    NodeId anchor = kNone;  ///< Takes over the operator's outgoing control edges.
  };

  Record& record_of(ValueId value);
  Resolution resolve(ValueId value);
  ValueId skip_manual_links(ValueId value);
  bool leads_to(ValueId from, ValueId to);
  void check_pairing(NodeId op, const std::vector<ValueId>& results);
  void record(ValueId old_value, ValueId new_value, bool manual, std::string_view message);

  TypedGraph& graph_;
  Inserter& inserter_;
  Callback callback_;
  std::vector<Record> records_;
  std::unordered_map<NodeId, Copy> copies_;
  std::vector<NodeId> outdated_copies_;
};

}  // namespace passproof
