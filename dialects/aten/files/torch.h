// PyTorch's programs: read from the archives of torch.export.save, and written as Python.
#pragma once

#include <string>
#include <vector>

#include "core/eval/dialect.h"
#include "core/ir/graph.h"

namespace passproof {

/// Reads a .pt2 archive, and never unpickles. Parameters and buffers become constants, unless the program
/// writes to them: then they are inputs with initializers. Throws InputError.
Graph import_pt2(std::string_view bytes);

/// Python that defines the graph as a torch.nn.Module named Model, and needs `import torch`. Throws
/// Unsupported if the graph has an operator that is not PyTorch's.
std::string torch_module(const Graph& graph);
/// An expression that makes the tensor.
std::string torch_tensor(const Tensor& tensor);
/// Such as "torch.float32". Throws Unsupported if PyTorch has no such type.
std::string torch_dtype(DType dtype);

const Dialect& aten_dialect();

}  // namespace passproof
