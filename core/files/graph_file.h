// Graphs in files. The extension decides the format, and every error names the file.
#pragma once

#include "core/eval/dialect.h"
#include "core/support/files.h"
#include "core/text/text.h"

namespace passproof {

constexpr std::string_view kTextExtension = ".ppg";

/// By the extension; null if there is none.
const Dialect* dialect_reading(const Path& path);
const Dialect* dialect_writing(const Path& path);
/// ".onnx, .pt2".
std::string extensions_in_words(std::string_view Dialect::* extension);

/// Reads and validates a file of any dialect, or of the text form. What cannot be read is an InputError; what
/// can, but is no valid graph, is an InvalidGraph.
Document load_document(const Path& path);
inline Graph load_graph(const Path& path) { return load_document(path).graph; }

/// The doc strings and the metadata of `source` are kept, if that is a file of the same dialect.
void save_graph(const Graph& graph, const Path& path, const Path& source = {});

}  // namespace passproof
