#include "dialects/onnx/files/values.h"

#include <charconv>
#include <cstring>

#include "core/ir/narrow.h"
#include "core/support/error.h"
#include "core/support/limits.h"
#include "dialects/onnx/files/onnx.h"

namespace passproof {
namespace {

size_t read_size(const std::string& key, const std::string& text) {
  size_t number = 0;
  const char* end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data(), end, number);
  if (parsed.ec != std::errc() || parsed.ptr != end)
    throw InputError("external data has the {} '{}'", key, text);
  return number;
}

/// The typed fields are little-endian lists of numbers at least as wide as the element.
template <class Field>
std::string narrowed(const Field& field, size_t width) {
  std::string bytes(field.size() * width, '\0');
  for (int i = 0; i < field.size(); ++i) std::memcpy(&bytes[i * width], &field[i], width);
  return bytes;
}

std::string take_bytes(onnx::TensorProto& message, DType dtype) {
  if (message.has_raw_data()) return std::move(*message.mutable_raw_data());
  const size_t width = byte_width(dtype);
  switch (dtype) {
    case DType::F32:
      return narrowed(message.float_data(), width);
    case DType::F64:
      return narrowed(message.double_data(), width);
    case DType::I64:
      return narrowed(message.int64_data(), width);
    case DType::U32:
    case DType::U64:
      return narrowed(message.uint64_data(), width);
    default:
      return narrowed(message.int32_data(), width);
  }
}

/// Elements of fewer than 8 bits share bytes, except those of 6 bits in the typed field.
std::string take_codes(onnx::TensorProto& message, DType dtype, int64_t count) {
  const int bits = message.has_raw_data() || bit_width(dtype) != 6 ? bit_width(dtype) : 8;
  const std::string stream = take_bytes(message, dtype);
  if (const Wide needed = (Wide{count} * bits + 7) / 8; needed != std::ssize(stream))
    throw InputError("{} elements of {} need {} bytes of data, but have {}", count, to_string(dtype), needed,
                     stream.size());
  return unpacked(stream, bits, count);
}

Tensor take_data(onnx::TensorProto& message, ExternalData& external) {
  const DType dtype = dtype_numbered(message.data_type());
  limits().rank.enforce(message.dims_size());
  Shape shape(message.dims().begin(), message.dims().end());
  if (message.data_location() == onnx::TensorProto::EXTERNAL) {
    const Wide bits = Wide{element_count(shape)} * bit_width(dtype);
    const MappedFile bytes = external.find(
        message, is_computable(dtype) ? std::optional<size_t>(std::min<Wide>((bits + 7) / 8, INT64_MAX))
                                      : std::nullopt);
    const bool aligned =
        is_computable(dtype) && reinterpret_cast<uintptr_t>(bytes.data.get()) % byte_width(dtype) == 0;
    if (aligned && dtype != DType::Bool && bit_width(dtype) >= 8)
      return Tensor::from_bytes(dtype, std::move(shape), bytes.data, bytes.size);
    message.set_raw_data(bytes.data.get(), bytes.size);
  }
  if (is_computable(dtype)) {
    std::string bytes =
        bit_width(dtype) < 8 ? take_codes(message, dtype, element_count(shape)) : take_bytes(message, dtype);
    if (dtype == DType::Bool) std::ranges::replace_if(bytes, [](char byte) { return byte != 0; }, 1);
    return Tensor::from_bytes(dtype, std::move(shape), std::move(bytes));
  }
  message.clear_name();
  message.clear_doc_string();
  message.clear_external_data();
  message.clear_data_location();
  return Tensor::from_bytes(dtype, std::move(shape), message.SerializeAsString());
}

template <class Field>
auto as_vector(const Field& field) {
  return std::vector(field.begin(), field.end());
}

}  // namespace

const MappedFile& ExternalData::file_at(const std::string& location) {
  if (const auto found = files_.find(location); found != files_.end()) return found->second;
  if (model_.empty())
    throw InputError("external data '{}' cannot be read without the model's folder", location);
  std::error_code error;
  const Path folder = std::filesystem::canonical(model_.parent_path(), error);
  const Path path = std::filesystem::weakly_canonical(folder / location, error);
  const auto is_within = [&](const Path& file) {
    const Path relative = file.lexically_relative(folder);
    return !relative.empty() && *relative.begin() != "..";
  };
  // In a cache such as Hugging Face's, the model and its data are both links into one other folder.
  const bool is_beside_the_real_model =
      is_within((folder / location).lexically_normal()) &&
      path.parent_path() == std::filesystem::canonical(model_, error).parent_path();
  if (!is_within(path) && !is_beside_the_real_model) {
    throw InputError("external data '{}' lies outside the model's folder", location);
  }
  try {
    return files_[location] = map_file(path);
  } catch (const InputError& cause) {
    throw InputError("external data {}", cause.what());
  }
}

MappedFile ExternalData::find(const onnx::TensorProto& message, std::optional<size_t> length) {
  std::string location;
  size_t offset = 0;
  for (const onnx::StringStringEntryProto& entry : message.external_data()) {
    if (entry.key() == "location") location = entry.value();
    if (entry.key() == "offset") offset = read_size(entry.key(), entry.value());
    if (entry.key() == "length") length = read_size(entry.key(), entry.value());
  }
  const MappedFile& file = file_at(location);
  if (offset > file.size || length.value_or(0) > file.size - offset) {
    throw InputError("external data '{}' has only {} bytes", location, file.size);
  }
  return {{file.data, file.data.get() + offset}, length.value_or(file.size - offset)};
}

Tensor take_tensor(onnx::TensorProto& message, ExternalData& external) {
  const std::string name = message.name();
  try {
    return take_data(message, external);
  } catch (const Error& error) {
    throw InputError("tensor '{}': {}", name, error.what());
  }
}

Tensor take_sparse_tensor(onnx::SparseTensorProto& message, ExternalData& external) {
  const std::string name = message.values().name();
  const Tensor values = take_tensor(*message.mutable_values(), external);
  const Tensor indices = take_tensor(*message.mutable_indices(), external);
  try {
    limits().rank.enforce(message.dims_size());
    Tensor dense(values.dtype(), as_vector(message.dims()));
    // An index is either one position in the flattened tensor, or one coordinate for each axis.
    const Shape axes = indices.rank() == 1 ? Shape{dense.size()} : dense.shape();
    if (indices.dtype() != DType::I64 || indices.size() != values.size() * std::ssize(axes)) {
      throw InputError("its indices do not fit its values");
    }
    for (int64_t i = 0, next = 0; i < values.size(); ++i) {
      int64_t offset = 0;
      for (const int64_t size : axes) {
        const int64_t position = indices.index(next++);
        if (position < 0 || position >= size) throw InputError("index {} is out of range", position);
        offset = offset * size + position;
      }
      dense.copy(offset, values, i);
    }
    return dense;
  } catch (const Error& error) {
    throw InputError("sparse tensor '{}': {}", name, error.what());
  }
}

Attribute take_attribute(onnx::AttributeProto& message, ExternalData& external) {
  switch (message.type()) {
    case onnx::AttributeProto::INT:
      return message.i();
    case onnx::AttributeProto::FLOAT:
      return message.f();
    case onnx::AttributeProto::STRING:
      return message.s();
    case onnx::AttributeProto::TENSOR:
      return take_tensor(*message.mutable_t(), external);
    case onnx::AttributeProto::INTS:
      return as_vector(message.ints());
    case onnx::AttributeProto::FLOATS:
      return as_vector(message.floats());
    case onnx::AttributeProto::STRINGS:
      return as_vector(message.strings());
    case onnx::AttributeProto::GRAPHS:
      throw Unsupported("attribute '{}' is a list of graphs", message.name());
    default:
      return OpaqueAttribute{message.SerializeAsString()};
  }
}

std::optional<Type> type_from(const onnx::TypeProto& message) {
  const onnx::TypeProto& item = message.has_sequence_type() ? message.sequence_type().elem_type() : message;
  if (!item.has_tensor_type() || item.tensor_type().elem_type() == 0) return std::nullopt;
  Type type{dtype_numbered(item.tensor_type().elem_type()), std::nullopt, message.has_sequence_type()};
  if (!item.tensor_type().has_shape()) return type;
  limits().rank.enforce(item.tensor_type().shape().dim_size());
  Dims& dims = type.dims.emplace();
  for (const onnx::TensorShapeProto::Dimension& dim : item.tensor_type().shape().dim()) {
    // Some exporters write -1 or "?" for a size that they do not know.
    if (dim.has_dim_value() && dim.dim_value() < -1)
      throw InvalidGraph("a type has the dimension {}", dim.dim_value());
    if (dim.has_dim_value() && dim.dim_value() >= 0) {
      dims.emplace_back(dim.dim_value());
    } else {
      dims.push_back(dim.dim_param().empty() || dim.dim_param() == "?" ? Dim::unknown()
                                                                       : Dim::symbol(dim.dim_param()));
    }
  }
  return type;
}

void put_tensor(const Tensor& tensor, onnx::TensorProto& message) {
  if (!is_computable(tensor.dtype())) {
    if (!message.ParseFromString(std::string(tensor.bytes())))
      throw Unsupported("a tensor's data is damaged");
    return;
  }
  message.set_data_type(static_cast<int>(tensor.dtype()));
  message.mutable_dims()->Add(tensor.shape().begin(), tensor.shape().end());
  const int bits = bit_width(tensor.dtype());
  message.set_raw_data(bits < 8 ? packed(tensor.bytes(), bits) : std::string(tensor.bytes()));
}

void put_attribute(const std::string& name, const Attribute& attribute, onnx::AttributeProto& message) {
  using Message = onnx::AttributeProto;
  if (const auto* number = std::get_if<int64_t>(&attribute)) {
    message.set_type(Message::INT);
    message.set_i(*number);
  } else if (const auto* real = std::get_if<float>(&attribute)) {
    message.set_type(Message::FLOAT);
    message.set_f(*real);
  } else if (const auto* text = std::get_if<std::string>(&attribute)) {
    message.set_type(Message::STRING);
    message.set_s(*text);
  } else if (const auto* tensor = std::get_if<Tensor>(&attribute)) {
    message.set_type(Message::TENSOR);
    put_tensor(*tensor, *message.mutable_t());
  } else if (const auto* numbers = std::get_if<std::vector<int64_t>>(&attribute)) {
    message.set_type(Message::INTS);
    message.mutable_ints()->Add(numbers->begin(), numbers->end());
  } else if (const auto* reals = std::get_if<std::vector<float>>(&attribute)) {
    message.set_type(Message::FLOATS);
    message.mutable_floats()->Add(reals->begin(), reals->end());
  } else if (const auto* texts = std::get_if<std::vector<std::string>>(&attribute)) {
    message.set_type(Message::STRINGS);
    for (const std::string& item : *texts) message.add_strings(item);
  } else if (!message.ParseFromString(std::get<OpaqueAttribute>(attribute).bytes)) {
    throw Unsupported("attribute '{}' is damaged", name);
  }
  message.set_name(name);
}

void put_type(const Type& type, onnx::TypeProto& message) {
  onnx::TypeProto& item = type.is_sequence ? *message.mutable_sequence_type()->mutable_elem_type() : message;
  item.mutable_tensor_type()->set_elem_type(static_cast<int>(type.dtype));
  if (!type.dims) return;
  onnx::TensorShapeProto& shape = *item.mutable_tensor_type()->mutable_shape();
  for (const Dim& dim : *type.dims) {
    onnx::TensorShapeProto::Dimension& entry = *shape.add_dim();
    if (dim.is_constant()) entry.set_dim_value(dim.constant());
    if (!dim.symbol_name().empty()) entry.set_dim_param(dim.symbol_name());
  }
}

Tensor blank_tensor(DType dtype, const Shape& shape) {
  onnx::TensorProto message;
  message.set_data_type(static_cast<int>(dtype));
  message.mutable_dims()->Add(shape.begin(), shape.end());
  limits().tensor_bytes.enforce(element_count({element_count(shape), 32}));
  for (int64_t i = 0; i < element_count(shape); ++i) {
    if (message.data_type() == onnx::TensorProto::STRING) message.add_string_data();
    if (message.data_type() != onnx::TensorProto::STRING)
      message.mutable_raw_data()->append(message.data_type() == onnx::TensorProto::COMPLEX64 ? 8 : 16, '\0');
  }
  return Tensor::from_bytes(dtype, shape, message.SerializeAsString());
}

Tensor import_tensor(std::string_view bytes, std::string* name) {
  onnx::TensorProto message;
  if (bytes.size() > INT32_MAX || !message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    throw InputError("not an ONNX tensor");
  }
  if (name != nullptr) *name = message.name();
  ExternalData none({});
  return take_tensor(message, none);
}

std::string export_tensor(const Tensor& tensor, const std::string& name) {
  onnx::TensorProto message;
  put_tensor(tensor, message);
  message.set_name(name);
  return message.SerializeAsString();
}

}  // namespace passproof
