#pragma once

#include <map>
#include <string>
#include <variant>
#include <vector>

#include "core/ir/tensor.h"

namespace passproof {

/// A serialized ONNX attribute of a kind that only unknown operators have, such as a list of tensors.
struct OpaqueAttribute {
  std::string bytes;
  bool operator==(const OpaqueAttribute&) const = default;
};

using Attribute = std::variant<int64_t, float, std::string, Tensor, std::vector<int64_t>, std::vector<float>,
                               std::vector<std::string>, OpaqueAttribute>;

/// Sorted by name, so the order in a file never matters.
using Attributes = std::map<std::string, Attribute, std::less<>>;

/// Floats are compared by their bits: -0 is not 0, and a NaN equals itself.
bool identical(const Attribute& a, const Attribute& b);
bool identical(const Attributes& a, const Attributes& b);
size_t hash_attributes(const Attributes& attributes);

/// A double as an attribute: a float if its shortest spelling gives the number back, otherwise an f64.
Attribute float_attribute(double value);
/// The number that an attribute stands for, as a bool, an i64 or an f64 scalar.
Tensor number_of(const Attribute& attribute);

}  // namespace passproof
