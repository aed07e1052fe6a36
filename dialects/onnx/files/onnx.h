// ONNX import and export. An operator that passproof does not know survives both, as an opaque node.
#pragma once

#include <string>
#include <string_view>

#include "core/eval/dialect.h"
#include "core/ir/graph.h"
#include "core/ir/serialized.h"
#include "core/support/files.h"

namespace passproof {

/// `file` is where the bytes are from; without it, there may be no external data. Bytes that are no model are
/// an InputError; a dangling name or a cycle is an InvalidGraph. Local functions become Calls.
Graph import_onnx(std::string_view bytes, const Path& file = {});

/// The local functions of a model, as definitions for the calls in other models.
Definitions onnx_functions(std::string_view bytes);

/// The model keeps some of its tensors in other files.
bool has_external_data(std::string_view bytes);

/// Calls become local functions, and a Case a chain of Ifs. Throws Unsupported if ONNX cannot express the
/// graph: control edges, volatile results, variables and effects.
std::string export_onnx(const Graph& graph);

/// An exported model, with the doc strings and the metadata of the model that it was made from.
std::string with_annotations_of(std::string_view source, const std::string& model);

const Dialect& onnx_dialect();

}  // namespace passproof
