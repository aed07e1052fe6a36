#include "core/ir/type.h"

#include <algorithm>

namespace passproof {

Type Type::of(const Tensor& tensor) {
  return {tensor.dtype(), Dims(tensor.shape().begin(), tensor.shape().end())};
}

std::optional<Shape> Type::static_shape() const {
  if (!dims || is_sequence || !std::ranges::all_of(*dims, &Dim::is_constant)) return std::nullopt;
  Shape shape(dims->size());
  std::ranges::transform(*dims, shape.begin(), &Dim::constant);
  return shape;
}

Type Type::declarable() const {
  Type type = *this;
  if (!type.dims) return type;
  for (Dim& dim : *type.dims) {
    if (!dim.is_constant() && dim.symbol_name().empty()) dim = Dim::unknown();
  }
  return type;
}

bool may_be_equal(const Type& a, const Type& b) {
  if (a.dtype == DType::Unknown || b.dtype == DType::Unknown) return true;
  if (a.dtype != b.dtype || a.is_sequence != b.is_sequence) return false;
  if (!a.dims || !b.dims) return true;
  // Only numbers are compared, because a declared symbol need not be the one that inference uses.
  return std::ranges::equal(*a.dims, *b.dims, [](const Dim& x, const Dim& y) {
    return !x.is_constant() || !y.is_constant() || x == y;
  });
}

Type either_type(const Type& a, const Type& b) {
  if (a.dtype != b.dtype || a.is_sequence != b.is_sequence) return {};
  Type type{a.dtype, std::nullopt, a.is_sequence};
  if (!a.dims || !b.dims || a.dims->size() != b.dims->size()) return type;
  Dims& dims = type.dims.emplace(*a.dims);
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] != (*b.dims)[axis]) dims[axis] = Dim::unknown();
  }
  return type;
}

std::string to_string(const Type& type) {
  std::string dims = type.dims ? to_string(*type.dims) : "[*]";
  if (type.last_dims)
    dims = (type.last_dims->empty() ? "[..." : "[...,") + to_string(*type.last_dims).substr(1);
  return (type.is_sequence ? "seq " : "") + to_string(type.dtype) + dims;
}

}  // namespace passproof
