// Tensors, types and attributes, to and from their ONNX messages.
#pragma once

#include <wire.pb.h>

#include <map>

#include "core/ir/attribute.h"
#include "core/ir/type.h"
#include "core/support/files.h"

namespace passproof {

/// The files beside a model that hold its weights. Each is mapped once, and tensors point into the mapping.
class ExternalData {
 public:
  explicit ExternalData(Path model) : model_(std::move(model)) {}

  /// `length` counts unless the message states one. Without either, the data goes on to the end of its file.
  MappedFile find(const onnx::TensorProto& message, std::optional<size_t> length);

 private:
  const MappedFile& file_at(const std::string& location);

  Path model_;
  std::map<std::string, MappedFile> files_;
};

/// These take the data out of their message, so that weights are never held twice.
Tensor take_tensor(onnx::TensorProto& message, ExternalData& external);
Tensor take_sparse_tensor(onnx::SparseTensorProto& message, ExternalData& external);
Attribute take_attribute(onnx::AttributeProto& message, ExternalData& external);
/// Nothing if the type is absent, or is neither a tensor nor a sequence of tensors.
std::optional<Type> type_from(const onnx::TypeProto& message);

void put_tensor(const Tensor& tensor, onnx::TensorProto& message);
void put_attribute(const std::string& name, const Attribute& attribute, onnx::AttributeProto& message);
void put_type(const Type& type, onnx::TypeProto& message);

}  // namespace passproof
