// What the meaning of one of PyTorch's operators is written with: its arguments by name, and type promotion.
#pragma once

#include "core/eval/parts.h"
#include "dialects/aten/ops/schema.h"

namespace passproof::aten {

/// The smallest type that PyTorch takes to hold both.
DType promote_types(DType a, DType b);
/// A float may not be written into integers, nor an integer into bools.
bool can_cast(DType from, DType to);
inline bool is_mask_type(DType type) { return type == DType::Bool || type == DType::U8; }

/// The order in which permute, transpose and their like take the dimensions of their operand.
Ints permutation_of(const Node& node, int rank);

class Call {
 public:
  using Names = std::initializer_list<std::string_view>;

  Call(Parts& parts, const Operator& entry) : parts_(parts), entry_(entry) {}

  // Arguments.
  bool has(std::string_view name) const;
  ValueId operand(int slot) const;
  /// A tensor as it is, or a Python number as a bool, an i64 or an f64 scalar.
  ValueId tensor(std::string_view name);
  ValueId self() { return tensor("self"); }
  /// A tensor that must have this type, or a Python number that must fit it, and is rounded to it.
  ValueId as(std::string_view name, DType to);
  /// Either, converted, where PyTorch converts it too.
  ValueId converted(std::string_view name, DType to);
  /// The same, but a Python number stays in f32 beside a shorter float.
  ValueId unrounded(std::string_view name, DType to);
  /// Throws Undefined for a Python number that overflows this float type.
  void require_fits(std::string_view name, DType type);
  bool is_number(std::string_view name) const;
  /// kNone if it is not given.
  ValueId optional(std::string_view name) { return has(name) ? tensor(name) : kNone; }
  std::vector<ValueId> tensors(std::string_view name) const;
  /// It is a Python number, and known to be this one.
  bool equals(std::string_view name, double number) const;
  /// Each throws NotStatic unless it is known.
  double real(std::string_view name);
  int64_t integer(std::string_view name);
  bool flag(std::string_view name) { return integer(name) != 0; }
  Ints ints(std::string_view name);
  /// `count` integers, of which one may stand for all.
  Ints ints(std::string_view name, int64_t count);
  std::vector<double> reals(std::string_view name, int64_t count) const;
  std::string text(std::string_view name) const { return std::get<std::string>(attribute(name)); }
  DType dtype_or(DType fallback, std::string_view name = "dtype");
  /// A size or a list of sizes as an i64 list.
  ValueId sizes(std::string_view name);
  /// A dimension of `part`, from 0 on. A scalar counts as having one.
  int64_t axis(std::string_view name, ValueId part);
  Ints axes(std::string_view name, ValueId part);

  // What holds for every operator.
  void contest_types();
  void finish(const Results& results);

  // Type promotion.
  /// In which a tensor with dimensions outranks one without, and that a Python number.
  DType result_type(Names names);
  /// The same, where integers are computed as the default float.
  DType float_type(Names names);

  // Parts.
  OpCall& op() const { return parts_.op(); }
  Parts* operator->() { return &parts_; }
  ValueId operator()(std::string_view op, std::vector<ValueId> operands, Attributes attributes = {}) {
    return parts_(op, std::move(operands), std::move(attributes));
  }
  DType dtype(ValueId part) const { return parts_.dtype(part); }
  Dims dims(ValueId part) const { return parts_.dims(part); }
  int rank(ValueId part) const { return parts_.rank(part); }
  /// The elements of an integer part.
  Dims elements(ValueId part) const;
  ValueId cast(ValueId part, DType to);
  ValueId list(const Ints& values) { return parts_.list(values); }
  /// As PyTorch's kernels hold it: in f32 where `like` is a shorter float.
  ValueId number(double value, ValueId like);
  ValueId shape(ValueId part) { return parts_.shape(part, 0, rank(part)); }
  /// One dimension as an i64 scalar.
  ValueId size(ValueId part, int64_t axis) { return parts_("Gather", {shape(part), parts_.integer(axis)}); }
  ValueId reshape(ValueId part, std::vector<ValueId> pieces) {
    return parts_.reshape(part, std::move(pieces));
  }
  ValueId expand_as(ValueId part, ValueId like);
  ValueId move_axis(ValueId part, int64_t from, int64_t to);
  ValueId squeeze(ValueId part, const Ints& axes) {
    return axes.empty() ? part : parts_("Squeeze", {part, list(axes)});
  }
  /// A scalar becomes a list of one element.
  ValueId at_least_1d(ValueId part) { return rank(part) == 0 ? parts_.unsqueeze(part, {0}) : part; }
  ValueId concat(std::vector<ValueId> pieces, int64_t axis);
  /// `part` times the number `name`, unless that is 1.
  ValueId scaled(ValueId part, std::string_view name);

  // Arithmetic that also takes bools.
  ValueId add(ValueId a, ValueId b) { return parts_(dtype(a) == DType::Bool ? "Or" : "Add", {a, b}); }
  ValueId multiply(ValueId a, ValueId b) { return parts_(dtype(a) == DType::Bool ? "And" : "Mul", {a, b}); }
  /// Bools as u8, for operators that only take numbers.
  ValueId numeric(ValueId part) { return dtype(part) == DType::Bool ? cast(part, DType::U8) : part; }
  ValueId rsqrt(ValueId part) { return parts_("Reciprocal", {parts_("Sqrt", {part})}); }
  ValueId floor_divide(ValueId a, ValueId b);

 private:
  const Parameter& parameter(std::string_view name) const;
  /// Null if it is not given, or is an operand.
  const Attribute* given(std::string_view name) const;
  const Attribute& attribute(std::string_view name) const;
  ValueId scalar(double value, DType to);
  bool fits(std::string_view name, DType type);
  bool is_modelled(DType type) const;
  void contest_setting(const Parameter& own);

  Parts& parts_;
  const Operator& entry_;
};

}  // namespace passproof::aten
