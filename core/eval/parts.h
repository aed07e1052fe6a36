// Composite operators are defined once, by their parts. Inference, execution and proofs all follow from that.
#pragma once

#include <initializer_list>
#include <optional>
#include <utility>

#include "core/eval/op_call.h"
#include "core/eval/typed_graph.h"

namespace passproof {

/// The prover gives this attribute to a composite whose parts it has written out beside it. No valid graph
/// has it.
constexpr std::string_view kOpenedMark = "opened";

/// Builds the parts of one node. They are operators of the newest opset, applied as they are added.
class Parts {
 public:
  explicit Parts(OpCall& whole);

  /// The composite itself, for its attributes and its operands' shapes.
  OpCall& op() const { return whole_; }
  /// kNone if the operand is omitted.
  ValueId operand(int slot) const {
    whole_.note_read(slot);
    return whole_.has(slot) ? operands_[slot] : kNone;
  }
  const Fact& fact(ValueId part) const {
    seen_contents_ |= sources(part);
    return expansion_.facts[part];
  }
  const Type& type(ValueId part) const { return expansion_.facts[part].type; }
  /// This does not count as reading it.
  const Type& type_of_operand(int slot) const { return type(operands_[slot]); }
  DType dtype(ValueId part) const;
  Dims dims(ValueId part) const;
  int rank(ValueId part) const { return static_cast<int>(dims(part).size()); }

  ValueId operator()(std::string_view op, std::vector<ValueId> operands, Attributes attributes = {});
  std::vector<ValueId> several(std::string_view op, std::vector<ValueId> operands, int result_count,
                               Attributes attributes = {});

  /// The same, for one part that the runtime's kernel for the whole has nothing in common with.
  std::vector<ValueId> borrowed(std::string_view op, std::vector<ValueId> operands, int result_count,
                                Attributes attributes);

  ValueId constant(Tensor tensor) { return expansion_.add_constant(std::move(tensor)); }
  /// A scalar of the same element type as `like`.
  ValueId number(double value, ValueId like);
  /// For a part that `number` made, the value that was asked for, before it was rounded to the part's type.
  std::optional<double> unrounded(ValueId part) const;
  /// A 16-bit float could not hold one of its numbers, or its sums. Runtimes compute such an operator in f32.
  void outgrow_its_type() { outgrows_its_type_ = true; }
  bool outgrows_its_type() const { return outgrows_its_type_; }
  ValueId list(const Ints& values) { return constant(Tensor::list(values)); }
  /// An i64 scalar.
  ValueId integer(int64_t value) { return constant(Tensor::list({value}).reshaped({})); }
  ValueId cast(ValueId part, DType to);
  /// Dimensions [first, last) of a part, as an i64 list.
  ValueId shape(ValueId part, int64_t first, int64_t last);
  /// 0, 1, ... along one axis of a part, as an i64 list.
  ValueId positions(ValueId part, int64_t axis);
  /// Reshapes to the concatenation of i64 lists, in which 0 means 0.
  ValueId reshape(ValueId part, std::vector<ValueId> pieces);
  ValueId transpose(ValueId part, Ints permutation) {
    return (*this)("Transpose", {part}, {{"perm", std::move(permutation)}});
  }
  ValueId unsqueeze(ValueId part, const Ints& axes);
  ValueId slice(ValueId part, int64_t axis, int64_t start, int64_t end, int64_t step = 1);
  ValueId reduce(std::string_view op, ValueId part, const Ints& axes, bool keep_dims = true);

  /// Indices as i64, of which a negative one is out of range, and does not count from the end.
  ValueId without_wrapping(ValueId indices);

  /// Sets the results, in order. Optional ones that the node does not have are ignored.
  void yield(const std::vector<ValueId>& results);

  /// The parts from here on only do arithmetic for the whole, which says for itself what is contested.
  void borrow() { is_borrowing_ = true; }

  /// The parts as a graph whose inputs are the operands that are present.
  TypedGraph& expansion() { return expansion_; }
  /// The operands whose contents a part depends on, as bits.
  uint64_t sources(ValueId part) const { return part < std::ssize(sources_) ? sources_[part] : 0; }
  /// Those whose contents the definition has looked at, and may have built other parts for.
  uint64_t seen_contents() { return seen_contents_ |= whole_.take_seen_contents(); }
  /// For each node, the work of applying it.
  const std::vector<int64_t>& work() const { return work_; }

 private:
  NodeId add(std::string_view op, std::vector<ValueId> operands, int result_count, Attributes attributes);

  OpCall& whole_;
  TypedGraph expansion_;
  std::vector<ValueId> operands_;
  std::vector<std::pair<ValueId, double>> numbers_;
  std::vector<uint64_t> sources_;
  std::vector<int64_t> work_;
  mutable uint64_t seen_contents_ = 0;
  bool outgrows_its_type_ = false;
  bool is_borrowing_ = whole_.node().is_borrowed;
};

/// Adds a composite's parts. Throws Unsupported if its definition leaves an operand or an attribute unread.
void expand(Parts& parts);

/// Sets the results of a composite from its parts.
void evaluate_parts(OpCall& op);

/// first, first + 1, ..., last - 1.
Ints axes_between(int64_t first, int64_t last);
/// The permutation that undoes this one.
Ints inverse_of(const Ints& order);

}  // namespace passproof
