// A graph under construction, with the ways in which recipes draw operands and add operators.
//
// A draft keeps its graph valid, small and defined: whatever would not be throws Error, and `tentatively`
// takes the work back. A draft for optimizers also keeps each node portable and each value finite.
#pragma once

#include <functional>

#include "core/eval/op_call.h"
#include "core/eval/typed_graph.h"
#include "generators/choices/choices.h"
#include "generators/recipes/probes.h"
#include "generators/recipes/profile.h"
#include "generators/recipes/table.h"

namespace passproof {

/// What a motif needs of an operand.
struct Need {
  DTypes types = kAnyType;
  int least_rank = 0;
  int most_rank = 4;
  bool any_shape = false;  ///< Accepts dimensions that only a run can tell.
};

class Draft {
 public:
  /// `nesting` counts the bodies around it. Below the root, new operands are constants and not inputs.
  Draft(Choices& stream, const Profile& wanted, int opset, int nesting = 0);
  /// Goes on with a valid graph.
  Draft(Choices& stream, const Profile& wanted, TypedGraph start);

  Choices& choices;
  const Profile& profile;
  const int depth = 0;
  /// Lets a recipe use operators beyond the wished ones, where it cannot do without them.
  bool may_use_any_operator = false;
  /// Results may get a second reader. Mostly they do not, since that stops most rewrites.
  bool shares_results = false;
  bool prefers_integers = false;
  bool is_tangled = false;
  /// How many more operators may be defined on some inputs only. Each makes inputs harder to find.
  int fallible_operators = 0;
  /// No result may have more elements.
  int64_t most_elements = 256;

  Graph& graph() { return typed_.graph; }
  TypedGraph release() && { return std::move(typed_); }
  int opset() const { return typed_.graph.opset; }
  const Fact& fact(ValueId value) const { return typed_.facts[value]; }
  DType dtype(ValueId value) const { return fact(value).type.dtype; }
  /// Empty if the rank is unknown.
  Dims dims(ValueId value) const { return fact(value).type.dims.value_or(Dims{}); }
  int rank(ValueId value) const { return static_cast<int>(dims(value).size()); }
  int operator_count() const { return operator_count_; }
  /// The values that later operators may read.
  const std::vector<ValueId>& pool() const { return pool_; }
  /// The five passes keep every bit, so their graphs need no trial runs.
  bool is_probed() const { return !profile.mix; }
  const Probes& probes() const { return probes_; }

  /// The result of `build`. If that throws or gives kNone, kNone, and the draft is as it was.
  template <class Build>
  ValueId tentatively(Build build, int tries = 1) {
    for (const NodeId first = graph().node_count(); tries > 0; --tries) {
      try {
        if (const ValueId result = build(); result != kNone) return result;
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it only means that these choices do not fit.
      }
      take_back(first);
    }
    return kNone;
  }

  /// Takes the node in the newest opset's form, and may give it a control edge or a volatile result.
  NodeId add(Node node, int result_count);
  /// Returns the first result.
  ValueId add(std::string_view op, std::vector<ValueId> operands, Attributes attributes = {},
              int result_count = 1);
  ValueId cast(ValueId x, DType to) { return add("Cast", {x}, {{"to", static_cast<int64_t>(to)}}); }

  ValueId input(DType dtype, Dims dims);
  ValueId data(int slot, const Fact& outer);
  /// These are not offered to later operators.
  ValueId constant(Tensor payload);
  ValueId list(const Ints& values) { return constant(Tensor::list(values)); }
  ValueId number(DType dtype, double value) { return constant(Tensor::scalar(dtype, value)); }

  /// An existing value, most often a recent one, or else a new input or constant.
  ValueId operand(Need need = {});
  /// A constant that is sure to broadcast with `other`.
  ValueId constant_partner(ValueId other);
  /// An existing value of just this type, or else a new one. Any dimension must be a number or a symbol.
  ValueId of_type(DType dtype, const Dims& dims);
  /// Negative about one time in three.
  int64_t axis(int rank);

  /// The wished operators of this opset that pass the test, common ones more often. Throws if there is none.
  const Operator& choose_operator(const std::function<bool(const Operator&)>& test);
  bool fits(const Operator& op, ValueId x) const;
  ValueId apply(const Operator& op, ValueId x);
  ValueId apply(std::string_view op, ValueId x) { return apply(*find_operator(op), x); }

  /// It has enough elements, and enough variety among them, to show a fault in the operator that reads it.
  bool is_lively(ValueId value) const;
  /// A value for the operator to read: a recent, lively one, or else a new input.
  ValueId subject(const Operator& op);
  /// A new input that the operator takes, and if possible the one that is to follow it.
  ValueId fresh_subject(const Operator& op, const Operator* next = nullptr);
  /// A constant, an input, an earlier value or now and then `x` itself; it broadcasts with `x`.
  ValueId companion(ValueId x);
  /// Another value of the same type as `x`, and no constant if that can be helped.
  ValueId twin(ValueId x);
  /// An input of this type. In a body, or where no file could declare the type, a constant.
  ValueId variable(DType dtype, const Dims& dims);
  /// An input of a body, which stands for a value of the draft around it.
  ValueId parameter(Draft& outer, ValueId value);

  /// Its elements are often those that optimizers look for: 0, 1, -1, and nearly so.
  ValueId random_constant(DType dtype, const Shape& shape);
  /// Unremarkable numbers, all different: mostly a new constant, else a shared one or one that can be
  /// overridden.
  ValueId weights(DType dtype, const Shape& shape);
  ValueId positive_weights(DType dtype, const Shape& shape);
  /// Numbers from `least` to `most`.
  ValueId indices(const Shape& shape, int64_t least, int64_t most, DType dtype = DType::I64);
  ValueId overridable(const Tensor& fallback);

  /// The size of an axis, which may be negative. Throws unless it is a number.
  int64_t size(ValueId x, int64_t axis) const;
  Shape shape(ValueId x) const;
  /// Distinct axes in any order, some of them negative.
  Ints some_axes(int rank, int count);
  Ints permutation(int64_t count);

  /// Sets an attribute to one of the values, or leaves it to its default.
  template <class Item>
  void vary(Attributes& attributes, const char* name, std::initializer_list<Item> values, int percent = 55) {
    if (choices.chance(percent)) attributes[name] = choices.one_of(values);
  }

 private:
  void check_added(const Node& added, const Operator* op);
  void name_and_offer(ValueId value, char prefix);
  /// Forgets every node from `first` on.
  void take_back(NodeId first);

  bool satisfies(ValueId value, const Need& need) const;
  bool is_free(ValueId value) const;
  /// The latest values that broadcast with `other` and have its element type, other than itself.
  std::vector<ValueId> partners_in_pool(ValueId other) const;
  ValueId choose_among(const std::vector<ValueId>& candidates);
  ValueId special_constant(DType dtype, const Shape& shape);
  Tensor scattered(DType dtype, const Shape& shape, bool positive);

  TypedGraph typed_;
  Probes probes_;
  std::vector<ValueId> pool_;
  int operator_count_ = 0;
};

/// At every size of the symbols.
bool surely_broadcast(const Dims& a, const Dims& b);
/// The elements of a tensor at small sizes of the symbols, counting an empty axis as 1.
int64_t typical_elements(const Type& type);

}  // namespace passproof
