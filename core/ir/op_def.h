// The definition of one operator. docs/architecture.md shows how to add one.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace passproof {

class OpCall;
class Parts;
struct Node;
struct Signature;

using Traits = uint32_t;
/// Observable beyond its results.
constexpr Traits kEffect = 1U << 0;
/// Each instance owns its storage.
constexpr Traits kState = 1U << 1;
/// Its float results carry rounding error.
constexpr Traits kRounds = 1U << 2;
/// Results are copies of elements of the operands that have the results' type.
constexpr Traits kMoves = 1U << 3;
/// The result has the first operand's elements, in their order.
constexpr Traits kKeepsOrder = 1U << 4;
/// Each result element depends on the corresponding broadcast elements only.
constexpr Traits kElementwise = 1U << 5;
/// Decides for itself what an undefined operand means.
constexpr Traits kLazy = 1U << 6;
/// Part of passproof's IR; ONNX has no such operator.
constexpr Traits kNative = 1U << 7;
/// Owns bodies.
constexpr Traits kBodies = 1U << 8;
/// Over the reals, finite operands and finite attributes give finite results, or none (as Log(0) does).
/// kRounds, kMoves and kKeepsOrder imply it, and for a composite it follows from the parts.
constexpr Traits kFinite = 1U << 9;
/// The largest or the smallest element: finite on finite operands, unless there are no elements.
constexpr Traits kExtreme = 1U << 10;
/// Its results are never infinite, whatever the operands are. They may be NaN.
constexpr Traits kBounded = 1U << 11;
/// It can tell a NaN or an infinity from a number.
constexpr Traits kWatchesNan = 1U << 12;
/// Its kernel may fail on the contents of its operands, although its shape rule states no constraint. An
/// elementwise operator does so only where its result is an integer.
constexpr Traits kChecksElements = 1U << 13;
/// An elementwise operator that rounds, and has a value at all reals.
constexpr Traits kTotal = 1U << 14;
/// Runtimes only approximate it, to within a few rounding errors of the number 1.
constexpr Traits kApproximated = 1U << 15;
/// Its float result jumps, and so tells a number from the next.
constexpr Traits kStep = 1U << 16;
/// Each result element is an element of one operand, whatever the others hold there.
constexpr Traits kChooses = 1U << 17;
/// Its results depend on an operand's element type, and not only on its numbers.
constexpr Traits kReadsType = 1U << 18;
/// Its attribute `axis` counts the axes of the first operand, from the end if it is negative.
constexpr Traits kCountsAxis = 1U << 19;
/// A composite that stands for a whole layer, which proofs over the reals replace by its parts.
constexpr Traits kFused = 1U << 20;
/// It works on the axes that it names, if any, and does the same at each position of the axes before them.
/// Axes are named by `axis`, `axes` or an operand marked `^`. Its other operands are integer settings, or
/// broadcast.
constexpr Traits kTrailing = 1U << 21;
/// It multiplies the matrices in the last two axes, and broadcasts the other axes.
constexpr Traits kMultipliesMatrices = 1U << 22;
/// It is contested on an operand without elements.
constexpr Traits kNeedsElements = 1U << 23;
/// The runtime does not check all its constraints, so a node that breaks one is contested, and need not fail.
constexpr Traits kUnchecked = 1U << 24;
/// Its schema allows attributes that it does not name. A node that has one is opaque.
constexpr Traits kAnyAttribute = 1U << 25;
/// What it computes from an element that is not finite is not finite.
constexpr Traits kKeepsPoles = 1U << 26;
/// It has the operands and the meaning of QuantizeLinear, or of DequantizeLinear.
constexpr Traits kQuantizes = 1U << 27;
constexpr Traits kDequantizes = 1U << 28;
/// Its results are not computed from constant operands, since no run can tell what they must be.
constexpr Traits kOpaque = 1U << 29;

struct OpDef {
  std::string_view name;

  /// "operands -> results", each a comma-separated list.
  ///
  /// An operand is `Set`, `T:Set` (which binds the type variable T) or `T`. A Set joins element types and
  /// the words any, num, float, int, signed (floats and signed integers), index (i32, i64) and narrow with
  /// `|`; `seq` is a sequence and `all` a tensor or a sequence. A result is a variable, an element type, or
  /// `_` if the shape rule decides. The suffixes are:
  ///
  /// - `?` optional, and `?@13+` the same, but only from opset 13 on
  /// - `*` repeated
  /// - `!` its contents affect a result's shape
  /// - `~` its contents do not affect any result's contents
  /// - `^` it holds axes
  std::string_view signature;

  /// Its named parameters, as space-separated `name:kind`, where the kind is a ParameterKind in lower case.
  /// Suffixes: `?` optional, `=value` a default, `@12-` or `@13+` only up to or from that opset. A leading
  /// `~` marks one that changes no value. With no kind it is an operand, and `signature` then lists only
  /// results.
  std::string_view attributes;

  /// Checks the constraints and sets the results' shapes. It runs before the kernel too, on concrete facts.
  void (*shape)(OpCall&) = nullptr;
  /// Computes the results.
  void (*run)(OpCall&) = nullptr;
  Traits traits = 0;
  /// The first opset whose meaning this definition gives. Earlier nodes are unknown operators.
  int since = 7;

  /// Defines a composite by other operators. If it has `run` too, that gives the same, and only proofs use
  /// this.
  void (*parts)(Parts&) = nullptr;
  /// Follows symbolic integer elements, when `run` cannot be used.
  void (*follow)(OpCall&) = nullptr;
  /// Whether this node is an unseeded random draw.
  bool (*draws)(const Node&) = nullptr;
  std::string_view domain;
  /// The last opset whose meaning this definition gives; 0 for the newest that passproof knows.
  int until = 0;
  /// For each element of the first result, how far a runtime's rounding inside the operator may move it.
  std::vector<double> (*slack)(OpCall&) = nullptr;

  /// The last opset in which a node's meaning changed; 0 if it never did. The definition sees no later one.
  int changed = 0;

  /// An attribute that asks for roundings inside the operator, which erasure leaves out.
  std::string_view rounding_switch;

  // Filled in by the registry.
  std::shared_ptr<const Signature> parsed;
  uint64_t id = 0;  ///< That of its handle.

  bool has(Traits any_of) const { return (traits & any_of) != 0; }
};

/// Null if passproof does not know what the operator means in that opset. The table is in core/eval.
const OpDef* find_op(std::string_view domain, std::string_view name, int opset);

}  // namespace passproof
