// What an operator's shape rule and kernel see: one node, applied to the facts of its operands.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/eval/contested.h"
#include "core/eval/evaluate.h"
#include "core/ir/op_def.h"
#include "core/support/error.h"

namespace passproof {

/// Thrown when a shape rule asks for something that only a run can tell. What it set until then stands.
struct NotStatic : std::exception {};

using Ints = std::vector<int64_t>;

/// Something that a node needs in order to be defined, and that its operands' facts left open.
struct Constraint {
  enum class Kind : uint8_t {
    Equal,       ///< a = b.
    AtLeast,     ///< a >= b.
    Broadcasts,  ///< a = b, or either is 1.
    Stretches,   ///< a = b, or a is 1.
    Indices,     ///< Each element of the second operand is a position along an axis of size a.
    Coordinate,  ///< The same, but only for the elements at position b of the last axis.
    NoClash,     ///< A scatter sends no two different updates to one element.
    Unstated,    ///< Only the kernel can tell.
  };
  Kind kind = Kind::Unstated;
  Dim a;
  Dim b;
  /// Without it the node is contested, and need not fail. So it may be required, but never assumed.
  bool is_contested = false;

  bool is_on_elements() const { return kind == Kind::Indices || kind == Kind::Coordinate; }
  bool is_on_sizes() const { return kind <= Kind::Stretches; }
};

class OpCall {
 public:
  /// An omitted operand is null.
  OpCall(const Node& node, std::vector<const Fact*> operands, Evaluation& evaluation)
      : node_(node),
        operands_(std::move(operands)),
        results_(node.data_result_count()),
        evaluation_(evaluation) {}

  const Node& node() const { return node_; }
  /// Only for a definition that says when it `changed`.
  int opset() const;
  Evaluation& evaluation() const { return evaluation_; }

  // Operands. Each accessor throws NotStatic if what it returns is not known.
  int operand_count() const { return static_cast<int>(operands_.size()); }
  bool has(int slot) const { return slot < operand_count() && operands_[slot] != nullptr; }
  const Fact& operand(int slot) const;
  std::vector<const Fact*>& operands() {
    seen_contents_ = ~uint64_t{0};
    return operands_;
  }
  const std::vector<const Fact*>& operands() const {
    seen_contents_ = ~uint64_t{0};
    return operands_;
  }
  const Type& type(int slot) const;
  DType dtype(int slot) const { return type(slot).dtype; }
  const Dims& dims(int slot) const;
  /// The same, for an operand that must have this rank.
  const Dims& dims(int slot, int required_rank) const;
  int rank(int slot) const { return static_cast<int>(dims(slot).size()); }
  const Tensor& in(int slot) const;
  /// The elements of a one-dimensional integer operand. Any that only a run can tell are unknowns.
  Dims list(int slot, int64_t least = INT64_MIN);
  /// The one element of an integer operand.
  Dim scalar(int slot, int64_t least = INT64_MIN);
  /// Throws Undefined if the operand has no element. Any but a scalar or a list of one is contested.
  void require_single(int slot);
  /// The same, where a list of one is contested too.
  void require_scalar(int slot);

  // Attributes, with the defaults of the definition.
  bool has(std::string_view attribute) const { return node_.attributes.contains(attribute); }
  /// Null if the node does not give it.
  template <class Kind>
  const Kind* given(std::string_view name) const {
    note_read(name);
    return node_.attribute<Kind>(name);
  }
  /// For a part that takes them over: all but those whose names begin with `left_out`.
  Attributes handed_on(std::string_view left_out = "passproof_") const;
  /// A composite must read whatever its node is given. This is also how it says that something is immaterial.
  void note_read(std::string_view attribute) const;
  void note_read(int slot) const { read_operands_ |= bit_of(slot); }
  static uint64_t bit_of(int slot) { return uint64_t{1} << std::min(slot, 63); }
  /// The operands whose contents have been asked for since the last call, and not merely their types.
  uint64_t take_seen_contents() { return std::exchange(seen_contents_, 0); }
  /// An operand, or an attribute that is not the default, which has not been read. Empty if there is none.
  std::string unread() const;
  int64_t integer(std::string_view name) const { return std::get<int64_t>(attribute(name)); }
  bool flag(std::string_view name) const;
  double real(std::string_view name) const { return std::get<float>(attribute(name)); }
  const std::string& text(std::string_view name) const { return std::get<std::string>(attribute(name)); }
  /// The position of a string attribute's value among `options`.
  int choice(std::string_view name, std::initializer_list<std::string_view> options) const;
  Ints ints(std::string_view name, Ints fallback = {}) const;
  /// A list that early opsets give as an attribute and later ones as an operand.
  std::optional<Ints> attribute_or_operand(std::string_view name, int slot) const;

  // Results.
  int result_count() const { return static_cast<int>(results_.size()); }
  Fact& result(int index) { return results_[index]; }
  Facts& results() { return results_; }
  const Facts& results() const { return results_; }
  /// Ignores an optional result that the node does not have.
  void set_dims(int index, Dims dims);
  void set_rank(int index, int64_t rank);
  /// Needs the result's shape to be set. Elements that are all numbers become its value.
  void set_elements(int index, Dims elements);
  /// The result's tensor, created full of zeros on first use.
  Tensor& out(int index = 0);
  void set(int index, Tensor tensor);

  // Constraints. One that fails throws Undefined; one that cannot be decided is noted.
  template <class... Args>
  static void require(bool holds, fmt::format_string<Args...> message, Args&&... args) {
    if (!holds) throw Undefined(message, std::forward<Args>(args)...);
  }
  /// Returns the more informative of the two.
  Dim require_equal(const Dim& a, const Dim& b, std::string_view what);
  void require_same_dims(const Dims& a, const Dims& b, std::string_view what);
  void require_at_least(const Dim& dim, int64_t least, std::string_view what);
  Dims broadcast(const Dims& a, const Dims& b);
  /// `from` may be stretched to `to`, but not the other way.
  void require_stretches(const Dims& from, const Dims& to, std::string_view what);
  void may_fail(Constraint constraint = {}) { constraints_.push_back(std::move(constraint)); }
  /// One of a composite's parts has a constraint of its own.
  void part_may_fail() { has_conditional_part_ = true; }
  bool is_conditional() const { return has_conditional_part_ || !constraints_.empty(); }
  const std::vector<Constraint>& constraints() const { return constraints_; }

  // What is contested.
  void contest(bool applies, const Contested& point) const;
  /// The same, where the results' sizes are contested too.
  void contest_sizes(bool applies, const Contested& point) const;
  /// The same, where the definition has no result to offer. Throws Unsupported.
  void leave_open(bool applies, const Contested& point) const;
  void contest_below(const Dim& size, const Dim& least, const Contested& point);
  void contest_unequal(const Dim& a, const Dim& b, const Contested& point);
  void contest_if_empty(int slot, const Contested& point);
  void contest_part(std::string reason) {
    contested_ = std::move(reason);
    are_sizes_contested_ = true;
  }
  /// Why it is; empty if it is not.
  const std::string& contested() const { return contested_; }
  bool are_sizes_contested() const { return are_sizes_contested_; }
  /// What an element holds that may be anything. Throws Unsupported outside a run.
  int unspecified(const Contested& point) const;
  /// ONNX's own shape inference gives other sizes, although the kernel computes what the definition says.
  void mislead_loader(bool applies) { misleads_loader_ = misleads_loader_ || applies; }
  bool misleads_loader() const { return misleads_loader_; }
  /// The runtime departs from the definition if this operand, a mask, hides a whole row by such a number.
  struct Mask {
    int slot;             ///< kNone if the definition itself brings that number in.
    bool minds_infinity;  ///< Besides the lowest float.
  };
  void beware_of(Mask mask) { masks_.push_back(mask); }
  const std::vector<Mask>& masks() const { return masks_; }

  /// The stream of this draw. Throws Unsupported unless the run allows draws.
  Random random();
  /// Accounts for work that the size of the results does not show.
  void spend(int64_t elements, int64_t steps_each) const;

 private:
  const Attribute& attribute(std::string_view name) const;

  const Node& node_;
  std::vector<const Fact*> operands_;
  Facts results_;
  Evaluation& evaluation_;
  std::vector<Constraint> constraints_;
  bool has_conditional_part_ = false;
  bool misleads_loader_ = false;
  std::vector<Mask> masks_;
  // Reading an argument may be what meets a contested point.
  mutable std::string contested_;
  mutable bool are_sizes_contested_ = false;
  // By position.
  mutable uint64_t seen_contents_ = 0;
  mutable uint64_t read_operands_ = 0;
  mutable uint64_t read_attributes_ = 0;
};

/// Throws InvalidGraph: for what is wrong with a node whatever its operands are.
template <class... Args>
void check(bool holds, fmt::format_string<Args...> message, Args&&... args) {
  if (!holds) throw InvalidGraph(message, std::forward<Args>(args)...);
}

/// Counts a negative axis from the end. Throws Undefined if it is out of range.
int normalize_axis(int64_t axis, int64_t rank);
/// The same for several, which must differ.
std::vector<int> normalize_axes(const Ints& axes, int64_t rank);
/// Counts a negative index from the end. Throws Undefined if it is out of range.
int64_t normalize_index(int64_t index, int64_t size);
/// Throws NotStatic unless `dim` is a number.
int64_t fixed(const Dim& dim);

/// Throws what `absence` records: Undefined or Unsupported.
[[noreturn]] void throw_absence(const std::shared_ptr<const Absence>& absence);

/// What the operator's traits and its shape rule say.
void apply_shape_rule(OpCall& op);
/// It has the trait, and is no part of another framework's operator.
bool is_unchecked(const Node& node);

/// The shape rule of an operator whose results are shaped like its first operand.
void same_shape(OpCall& op);

}  // namespace passproof
