#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "core/ir/dtype.h"

namespace passproof {

using Shape = std::vector<int64_t>;

/// Throws Undefined on a negative dimension or an overflow.
int64_t element_count(const Shape& shape);
std::string to_string(const Shape& shape);

/// A dense row-major tensor. Copies share their elements, so only the code that created a tensor writes
/// to it.
///
/// Elements are stored in their own type and handled in one of two *lanes*: `double` for floats, `Wide`
/// for integers and bool. Writing rounds or wraps to the element type.
class Tensor {
 public:
  /// No tensor; converts to false.
  Tensor() = default;
  /// Filled with zeros.
  Tensor(DType dtype, Shape shape);

  /// Shares `bytes`. For a type that is not computable they are carried without being read.
  static Tensor from_bytes(DType dtype, Shape shape, std::shared_ptr<const char> bytes, size_t size);
  static Tensor from_bytes(DType dtype, Shape shape, std::string bytes);
  static Tensor of(DType dtype, Shape shape, const std::vector<double>& values);
  static Tensor scalar(DType dtype, double value) { return of(dtype, {}, {value}); }
  /// A one-dimensional i64 tensor.
  static Tensor list(const std::vector<int64_t>& values);

  explicit operator bool() const { return dtype_ != DType::Unknown; }
  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  int rank() const { return static_cast<int>(shape_.size()); }
  int64_t size() const { return size_; }
  std::string_view bytes() const { return {data_.get(), byte_count_}; }
  char* mutable_bytes() { return const_cast<char*>(data_.get()); }

  /// Any element, as the nearest double.
  double real(int64_t at) const;
  /// An element of an integer or bool tensor.
  Wide integer(int64_t at) const;
  int64_t index(int64_t at) const { return static_cast<int64_t>(integer(at)); }
  std::vector<int64_t> indices() const;

  template <class Lane>
  Lane get(int64_t at) const {
    if constexpr (std::is_same_v<Lane, double>) {
      return real(at);
    } else {
      return integer(at);
    }
  }

  template <class Number>
  void set(int64_t at, Number value) {
    const std::conditional_t<std::is_floating_point_v<Number>, double, Wide> lane = value;
    store(at, 1, &lane);
  }

  /// Reads `count` elements, `stride` apart.
  void load(int64_t start, int64_t stride, int64_t count, double* out) const;
  void load(int64_t start, int64_t stride, int64_t count, Wide* out) const;
  /// A double stored as an integer is truncated; one that does not fit throws Undefined.
  void store(int64_t start, int64_t count, const double* values);
  void store(int64_t start, int64_t count, const Wide* values);
  /// Copies bits from a tensor of the same element type.
  void copy(int64_t at, const Tensor& source, int64_t source_at, int64_t count = 1);

  /// The same elements under another shape of equal size.
  Tensor reshaped(Shape shape) const;
  /// A copy with elements of its own, to write to.
  Tensor clone() const;
  /// Each element goes through a double.
  Tensor converted(DType dtype) const;

  /// Equal type, shape and bits.
  bool operator==(const Tensor& other) const;
  size_t hash() const;

 private:
  DType dtype_ = DType::Unknown;
  Shape shape_;
  int64_t size_ = 0;
  size_t byte_count_ = 0;
  std::shared_ptr<const char> data_;
};

struct TensorHash {
  size_t operator()(const Tensor& tensor) const { return tensor.hash(); }
};

/// The largest magnitude of an element; NaN if one is NaN, and 0 if there is none.
double peak(const Tensor& tensor);
/// It holds no infinity and no NaN.
bool is_finite(const Tensor& tensor);

/// The shortest text that reads back as the same element.
std::string element_text(const Tensor& tensor, int64_t at);
/// "f32[2] {1, 2}", cut after `most_elements`.
std::string to_string(const Tensor& tensor, int64_t most_elements = 16);

}  // namespace passproof
