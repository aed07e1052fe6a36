#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/ir/type.h"

namespace passproof {

/// Why a value has no contents.
struct Absence {
  std::string message;
  bool unsupported = false;  ///< It may be defined, but passproof cannot compute it.
  bool contested = false;    ///< That is for a contested point, which other inputs may stay clear of.
  bool unspecified = false;  ///< A runtime gives a result, and may choose which.

  bool uninitialized = false;  ///< It is unspecified since it is read from memory that nothing has written.

  /// No other input would do better.
  bool is_final() const { return unsupported && !contested; }
};

/// What is known of one value. Inference and execution use the same record: in a run, everything is known.
/// A fact holds wherever the value is defined.
struct Fact {
  Type type;
  Tensor value;
  /// The elements of a small integer tensor that depends on symbolic dimensions.
  std::shared_ptr<const Dims> elements;
  /// The items of a sequence of known length.
  std::shared_ptr<const std::vector<Fact>> items;
  /// Set on a value that is never defined. It spreads to readers, so it only matters if it reaches an output.
  std::shared_ptr<const Absence> undefined;
  /// The producer has a constraint that could not be decided from the operands' facts.
  bool conditional = false;
  /// The producer is contested, so its definition says nothing that a proof may use.
  bool contested = false;
  /// ONNX's own shape inference gives the producer other sizes than its kernel does. See loading.h.
  bool misleads_loader = false;

  static Fact of(Tensor tensor) { return {Type::of(tensor), std::move(tensor)}; }

  bool is_known() const;
  bool is_undefined() const { return undefined != nullptr; }
  /// The elements of a small integer or bool tensor, whether numbers or expressions.
  std::optional<Dims> integers() const;
};

using Facts = std::vector<Fact>;

/// Integer tensors up to this size are followed symbolically.
constexpr int64_t kMostFollowedElements = 128;

/// What a volatile result holds: nothing.
Fact scratch_fact();

}  // namespace passproof
