#pragma once

#include <optional>
#include <string>

#include "core/ir/dim.h"
#include "core/ir/tensor.h"

namespace passproof {

struct Type {
  DType dtype = DType::Unknown;
  std::optional<Dims> dims;  ///< Absent if the rank is unknown.
  bool is_sequence = false;  ///< A sequence of tensors, each of this dtype and these dims.
  /// Of a declared type without `dims`: those that follow `...`, the leading dimensions that inputs share.
  std::optional<Dims> last_dims;

  static Type of(const Tensor& tensor);

  /// The shape, if every dimension is a number.
  std::optional<Shape> static_shape() const;

  /// What a file can say of this type: each dimension that is neither a number nor a symbol is unknown.
  Type declarable() const;

  bool operator==(const Type&) const = default;
};

/// False only if no value can have both types.
bool may_be_equal(const Type& a, const Type& b);

/// A type that holds for a value of either type.
Type either_type(const Type& a, const Type& b);

std::string to_string(const Type& type);

}  // namespace passproof
