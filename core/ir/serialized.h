// Tensors and types as ONNX serializes them. Samples, witnesses and the text form use that in every dialect.
// The code is with that of the other messages, in dialects/onnx/files.
#pragma once

#include "core/ir/tensor.h"

namespace passproof {

/// Of strings or complex numbers: each element is empty, or zero.
Tensor blank_tensor(DType dtype, const Shape& shape);

/// A serialized type in words, without its shapes. Empty bytes give an empty name.
std::string foreign_type_name(const std::string& bytes);

/// The .pb files of ONNX's test data.
Tensor import_tensor(std::string_view bytes, std::string* name = nullptr);
std::string export_tensor(const Tensor& tensor, const std::string& name);

}  // namespace passproof
