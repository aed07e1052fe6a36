// Graphs in files. The extension decides the format, and every error names the file.
#pragma once

#include "core/formats/text/text.h"
#include "core/support/files.h"

namespace passproof {

/// Reads and validates a .onnx, .pt2 or .ppg file. What cannot be read is an InputError; what can, but is no
/// valid graph, is an InvalidGraph.
Document load_document(const Path& path);
inline Graph load_graph(const Path& path) { return load_document(path).graph; }

/// From one ONNX file to another, the doc strings and the metadata of `source` are kept.
void save_graph(const Graph& graph, const Path& path, const Path& source = {});

}  // namespace passproof
