#include "core/ir/tensor.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <limits>

#include "core/ir/narrow.h"
#include "core/support/error.h"
#include "core/support/limits.h"
#include "core/support/strings.h"

namespace passproof {
namespace {

struct Half {
  uint16_t bits = 0;
  Half() = default;
  explicit Half(double value) : bits(std::bit_cast<uint16_t>(static_cast<_Float16>(value))) {}
  explicit operator double() const {
    if ((bits & 0x7C00) == 0x7C00) return static_cast<double>(std::bit_cast<_Float16>(bits));
    // The compiler's own conversion is a slow call. Moving the fields and correcting the bias is exact.
    return std::bit_cast<double>(uint64_t{bits & 0x8000U} << 48 | uint64_t{bits & 0x7FFFU} << 42) * 0x1p1008;
  }
};

struct BrainFloat {
  uint16_t bits = 0;
  BrainFloat() = default;
  explicit BrainFloat(double value)
      : bits(std::bit_cast<uint32_t>(static_cast<float>(round_to(DType::BF16, value))) >> 16) {}
  explicit operator double() const { return std::bit_cast<float>(uint32_t{bits} << 16); }
};

// A byte from a file need not be 0 or 1, so it is never read as a C++ bool.
struct Truth {
  uint8_t bits = 0;
  Truth() = default;
  explicit Truth(double value) : bits(value != 0 ? 1 : 0) {}
  explicit operator double() const { return bits != 0 ? 1 : 0; }
};

template <class Visit>
void with_storage(DType dtype, Visit visit) {
  switch (dtype) {
    case DType::F32:
      return visit(float{});
    case DType::F64:
      return visit(double{});
    case DType::F16:
      return visit(Half{});
    case DType::BF16:
      return visit(BrainFloat{});
    case DType::I8:
      return visit(int8_t{});
    case DType::I16:
      return visit(int16_t{});
    case DType::I32:
      return visit(int32_t{});
    case DType::I64:
      return visit(int64_t{});
    case DType::U8:
      return visit(uint8_t{});
    case DType::U16:
      return visit(uint16_t{});
    case DType::U32:
      return visit(uint32_t{});
    case DType::U64:
      return visit(uint64_t{});
    case DType::Bool:
      return visit(Truth{});
    default:
      throw Unsupported("elements of type {} cannot be computed on", to_string(dtype));
  }
}

template <class Lane, class Stored>
Lane lane_at(const char* data, int64_t at) {
  Stored element;
  std::memcpy(&element, data + at * sizeof(Stored), sizeof(Stored));
  if constexpr (std::is_integral_v<Stored>) {
    return static_cast<Lane>(+element);
  } else {
    return static_cast<Lane>(static_cast<double>(element));
  }
}

template <class Lane>
void load_lanes(DType dtype, const char* data, int64_t start, int64_t stride, int64_t count, Lane* out) {
  if (is_narrow(dtype)) {
    for (int64_t i = 0; i < count; ++i)
      out[i] = static_cast<Lane>(narrow_value(dtype, data[start + i * stride]));
    return;
  }
  with_storage(dtype, [=]<class Stored>(Stored) {
    // The two common strides get loops that the compiler can vectorize.
    if (stride == 0 && count > 0) {
      std::fill_n(out, count, lane_at<Lane, Stored>(data, start));
    } else if (stride == 1) {
      for (int64_t i = 0; i < count; ++i) out[i] = lane_at<Lane, Stored>(data, start + i);
    } else {
      for (int64_t i = 0; i < count; ++i) out[i] = lane_at<Lane, Stored>(data, start + i * stride);
    }
  });
}

Wide truncate_to(DType dtype, double value) {
  if (std::abs(value) < 0x1p65) {
    const auto whole = static_cast<Wide>(value);
    if (whole >= lowest_integer(dtype) && whole <= highest_integer(dtype)) return whole;
  }
  throw Undefined("{} does not fit in {}", value, to_string(dtype));
}

template <class Lane>
void store_lanes(DType dtype, char* data, int64_t start, int64_t count, const Lane* values) {
  for (int64_t i = 0; is_narrow(dtype) && i < count; ++i) {
    auto value = static_cast<double>(values[i]);
    if (is_integer(dtype))
      value = static_cast<uint8_t>(std::is_same_v<Lane, double> ? truncate_to(dtype, value)
                                                                : static_cast<Wide>(values[i]));
    data[start + i] = static_cast<char>(narrow_code(dtype, value));
  }
  if (is_narrow(dtype)) return;
  with_storage(dtype, [=]<class Stored>(Stored element) {
    for (int64_t i = 0; i < count; ++i) {
      if constexpr (std::is_integral_v<Stored> && std::is_same_v<Lane, double>) {
        element = static_cast<Stored>(truncate_to(dtype, values[i]));
      } else if constexpr (std::is_arithmetic_v<Stored>) {
        element = static_cast<Stored>(values[i]);
      } else {
        element = Stored(static_cast<double>(values[i]));
      }
      std::memcpy(data + (start + i) * sizeof(Stored), &element, sizeof(Stored));
    }
  });
}

/// Without their signs, the bits of floats are ordered as their magnitudes are, with NaN last.
template <class Word, class Stored>
double peak_by_bits(const Tensor& tensor) {
  const char* data = tensor.bytes().data();
  Word largest = 0;
  for (int64_t i = 0, count = tensor.size(); i < count; ++i)
    largest =
        std::max(largest, static_cast<Word>(lane_at<Word, Word>(data, i) & std::numeric_limits<Word>::max()));
  return static_cast<double>(std::bit_cast<Stored>(largest));
}

int64_t byte_count(DType dtype, int64_t elements) {
  int64_t bytes = 0;
  return __builtin_mul_overflow(elements, byte_width(dtype), &bytes) ? INT64_MAX : bytes;
}

std::shared_ptr<const char> zeroed_bytes(int64_t count) {
  // The limits on nodes and iterations bound what tensors this small can add up to.
  constexpr int64_t kUncounted = 1024;
  if (count <= kUncounted) {
    const auto words = std::make_shared<uint64_t[]>(count / 8 + 1);
    return {words, reinterpret_cast<const char*>(words.get())};
  }
  static std::atomic<int64_t> in_use = 0;
  limits().memory.enforce(in_use + count);
  void* block = std::calloc(count, 1);
  if (block == nullptr) throw Unsupported("there is no memory left for a tensor of {} bytes", count);
  in_use += count;
  return {static_cast<const char*>(block), [block, count](const char*) {
            in_use -= count;
            std::free(block);
          }};
}

}  // namespace

int64_t element_count(const Shape& shape) {
  // Zeros are set aside so that the strides of an empty tensor cannot overflow either.
  int64_t count = 1;
  bool empty = false;
  for (const int64_t dim : shape) {
    if (dim < 0) throw Undefined("the shape {} has a negative dimension", to_string(shape));
    empty = empty || dim == 0;
    if (dim != 0 && __builtin_mul_overflow(count, dim, &count)) {
      throw Undefined("the size of the shape {} overflows", to_string(shape));
    }
  }
  return empty ? 0 : count;
}

std::string to_string(const Shape& shape) { return fmt::format("[{}]", fmt::join(shape, ",")); }

Tensor::Tensor(DType dtype, Shape shape)
    : dtype_(dtype), shape_(std::move(shape)), size_(element_count(shape_)) {
  if (!is_computable(dtype)) throw Unsupported("elements of type {} cannot be computed on", to_string(dtype));
  const int64_t bytes = byte_count(dtype, size_);
  limits().tensor_bytes.enforce(bytes);
  byte_count_ = bytes;
  data_ = zeroed_bytes(bytes);
}

Tensor Tensor::from_bytes(DType dtype, Shape shape, std::shared_ptr<const char> bytes, size_t size) {
  Tensor tensor;
  tensor.dtype_ = dtype;
  tensor.size_ = element_count(shape);
  if (is_computable(dtype) && byte_count(dtype, tensor.size_) != static_cast<int64_t>(size)) {
    throw InputError("{}{} needs {} bytes of data, but has {}", to_string(dtype), to_string(shape),
                     byte_count(dtype, tensor.size_), size);
  }
  tensor.shape_ = std::move(shape);
  tensor.byte_count_ = size;
  tensor.data_ = std::move(bytes);
  return tensor;
}

Tensor Tensor::from_bytes(DType dtype, Shape shape, std::string bytes) {
  const auto owner = std::make_shared<const std::string>(std::move(bytes));
  return from_bytes(dtype, std::move(shape), {owner, owner->data()}, owner->size());
}

Tensor Tensor::of(DType dtype, Shape shape, const std::vector<double>& values) {
  Tensor tensor(dtype, std::move(shape));
  if (std::ssize(values) != tensor.size()) {
    throw InputError("the shape {} does not hold {} elements", to_string(tensor.shape()), values.size());
  }
  tensor.store(0, tensor.size(), values.data());
  return tensor;
}

Tensor Tensor::list(const std::vector<int64_t>& values) {
  Tensor tensor(DType::I64, {std::ssize(values)});
  for (int64_t i = 0; i < tensor.size(); ++i) tensor.set(i, values[i]);
  return tensor;
}

double Tensor::real(int64_t at) const {
  if (dtype_ == DType::F32) return lane_at<double, float>(data_.get(), at);
  double value = 0;
  load_lanes(dtype_, data_.get(), at, 0, 1, &value);
  return value;
}

Wide Tensor::integer(int64_t at) const {
  if (dtype_ == DType::I64) return lane_at<Wide, int64_t>(data_.get(), at);
  Wide value = 0;
  load_lanes(dtype_, data_.get(), at, 0, 1, &value);
  return value;
}

std::vector<int64_t> Tensor::indices() const {
  std::vector<int64_t> values(size_);
  for (int64_t i = 0; i < size_; ++i) values[i] = index(i);
  return values;
}

void Tensor::load(int64_t start, int64_t stride, int64_t count, double* out) const {
  load_lanes(dtype_, data_.get(), start, stride, count, out);
}

void Tensor::load(int64_t start, int64_t stride, int64_t count, Wide* out) const {
  load_lanes(dtype_, data_.get(), start, stride, count, out);
}

void Tensor::store(int64_t start, int64_t count, const double* values) {
  store_lanes(dtype_, mutable_bytes(), start, count, values);
}

void Tensor::store(int64_t start, int64_t count, const Wide* values) {
  store_lanes(dtype_, mutable_bytes(), start, count, values);
}

void Tensor::copy(int64_t at, const Tensor& source, int64_t source_at, int64_t count) {
  const int64_t width = byte_width(dtype_);
  std::memcpy(mutable_bytes() + at * width, source.data_.get() + source_at * width, count * width);
}

Tensor Tensor::reshaped(Shape shape) const {
  return from_bytes(dtype_, std::move(shape), data_, byte_count_);
}

Tensor Tensor::clone() const {
  Tensor result(dtype_, shape_);
  result.copy(0, *this, 0, size_);
  return result;
}

Tensor Tensor::converted(DType dtype) const {
  Tensor result(dtype, shape_);
  std::array<double, 256> block{};
  for (int64_t at = 0; at < size_; at += std::ssize(block)) {
    const int64_t count = std::min<int64_t>(std::ssize(block), size_ - at);
    load(at, 1, count, block.data());
    result.store(at, count, block.data());
  }
  return result;
}

bool Tensor::operator==(const Tensor& other) const {
  return dtype_ == other.dtype_ && shape_ == other.shape_ &&
         (data_ == other.data_ || bytes() == other.bytes());
}

size_t Tensor::hash() const {
  // A prefix tells weights apart, and keeps the cost independent of their size.
  return std::hash<std::string_view>()(bytes().substr(0, 1024)) * 31 + size_ * 7 +
         static_cast<size_t>(dtype_);
}

double peak(const Tensor& tensor) {
  // Weights are large, so the usual types have loops that vectorize.
  if (tensor.dtype() == DType::F32) return peak_by_bits<int32_t, float>(tensor);
  if (tensor.dtype() == DType::F16) return peak_by_bits<int16_t, Half>(tensor);
  if (tensor.dtype() == DType::BF16) return peak_by_bits<int16_t, BrainFloat>(tensor);
  double largest = 0;
  for (int64_t i = 0; i < tensor.size() && !std::isnan(largest); ++i)
    largest = std::max(std::abs(tensor.real(i)), largest);
  return largest;
}

bool is_finite(const Tensor& tensor) { return !is_float(tensor.dtype()) || std::isfinite(peak(tensor)); }

std::string element_text(const Tensor& tensor, int64_t at) {
  if (!is_float(tensor.dtype())) return fmt::format("{}", tensor.integer(at));
  const double value = tensor.real(at);
  if (std::isnan(value)) return "nan";
  if (tensor.dtype() == DType::F64) return fmt::format("{}", value);
  return fmt::format("{}", static_cast<float>(value));
}

std::string to_string(const Tensor& tensor, int64_t most_elements) {
  std::string text = to_string(tensor.dtype()) + to_string(tensor.shape()) + " {";
  const int64_t shown = is_computable(tensor.dtype()) ? std::min(tensor.size(), most_elements) : 0;
  for (int64_t i = 0; i < shown; ++i) text += (i > 0 ? ", " : "") + element_text(tensor, i);
  if (shown < tensor.size()) text += shown > 0 ? ", ..." : "...";
  return text + "}";
}

}  // namespace passproof
