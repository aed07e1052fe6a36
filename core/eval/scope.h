// A graph whose composites can be opened: the miter of a proof, or the parts of one composite.
#pragma once

#include <map>
#include <memory>

#include "core/eval/op_call.h"
#include "core/eval/typed_graph.h"

namespace passproof {

/// It can tell a NaN from an infinity, or a number from the next, by a jump or by a result that is no float.
bool decides(const Node& node, const Facts& facts);

/// Even a draw with a seed gives other numbers on each turn of a Loop.
bool may_draw(const Node& node);

class Scope {
 public:
  /// Of an input.
  struct Nature {
    bool may_be_infinite = false;
    bool varies = true;
  };

  const Graph& graph() const { return typed_.graph; }
  const Node& node(NodeId id) const { return graph().nodes[id]; }
  NodeId producer(ValueId value) const { return graph().values[value].producer; }
  const Fact& fact(ValueId value) const { return typed_.facts[value]; }

  /// The node applied to its operands' facts, for reading its attributes as its kernel does.
  OpCall call(NodeId id) const;
  /// Null unless the node is a composite whose parts can be told from its operands' facts.
  const Scope* parts(NodeId id) const;
  /// What the node asks of its operands' sizes, besides what its parts do.
  std::vector<Constraint> constraints(NodeId id) const;
  /// An infinite constant may reach it, so the laws of arithmetic may not hold for it.
  bool may_be_infinite(ValueId value) const;
  /// It depends on the elements of an input, and not only on constants and sizes.
  bool varies(ValueId value) const;
  /// On operands that are reals it may have no value, as a quotient has none at 0.
  bool has_pole(NodeId id) const;
  /// It may give an infinity whose sign is that of a zero.
  bool divides(NodeId id) const;
  /// Its result is the same whichever signs the zeros among its operands have.
  bool drops_signs(NodeId id) const;
  bool decides(NodeId id) const { return passproof::decides(node(id), typed_.facts); }

  // Of parts.
  const Scope* outer() const { return outer_; }
  NodeId owner() const { return owner_; }
  /// Which of the composite's operands an input is.
  int slot_of(ValueId input) const { return slots_[input]; }
  /// What a number in the composite's definition is before it is rounded to a tensor's type.
  std::optional<double> unrounded(ValueId value) const;

 protected:
  TypedGraph typed_;
  std::map<ValueId, Nature> inputs_;
  bool assumes_masks_ = false;

 private:
  std::unique_ptr<Scope> expand(NodeId id) const;
  bool may_hide_a_row(NodeId id, const OpCall::Mask& mask) const;
  bool find_infinite(ValueId value) const;

  const Scope* outer_ = nullptr;
  NodeId owner_ = kNone;
  std::vector<int> slots_;
  std::map<ValueId, double> unrounded_;
  std::vector<Constraint> owner_constraints_;

  mutable std::map<NodeId, std::unique_ptr<Scope>> parts_;
  mutable std::vector<bool> infinite_;
  mutable std::vector<bool> varying_;
  mutable Evaluation inference_;
};

}  // namespace passproof
